#include "tools/cli/server/dispatcher.h"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <iterator>
#include <system_error>
#include <utility>

namespace weightmap::server {
namespace {

constexpr std::chrono::milliseconds kCheckInterval{10};
// A worker that got less than this between two checks is waiting.
constexpr std::chrono::microseconds kLeastProgress{200};
constexpr unsigned kChecksUntilOverrun = 25;
// Under steady load the monitor stays awake, since waking it would cost each request a system call.
constexpr unsigned kChecksUntilSleep = 100;
// Each may keep a model in use past the budget, so they are few.
constexpr unsigned kLeastSpareWorkers = 8;

}  // namespace

Dispatcher::Dispatcher(unsigned threads, std::size_t max_queued)
    : threads_(threads),
      max_queued_(max_queued),
      max_workers_(std::size_t{threads} + std::max(threads, kLeastSpareWorkers)),
      monitor_([this] { monitor(); }) {}

Dispatcher::~Dispatcher() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  job_ready_.notify_all();
  backlog_.notify_all();
  monitor_.join();
  for (Worker& worker : workers_) worker.thread.join();
}

void Dispatcher::submit(const std::string& model, Job job) {
  std::list<Job> refused;
  {
    const std::lock_guard lock(mutex_);
    const auto lane = lanes_.try_emplace(model).first;
    lane->second.jobs.push_back(std::move(job));
    if (lane->second.jobs.size() == 1) turns_.push_back(lane);
    if (++load_.queued > max_queued_) {
      Lanes::iterator longest = lane;
      for (const Lanes::iterator other : turns_) {
        if (other->second.jobs.size() > longest->second.jobs.size()) longest = other;
      }
      refused.splice(refused.end(), longest->second.jobs, std::prev(longest->second.jobs.end()));
      --load_.queued;
      if (longest->second.jobs.empty()) turns_.remove(longest);
      tidy(longest);
    }
    rouse();
  }
  for (const Job& last : refused) {
    last.exchange->answer(
        error_response(Status::unavailable, "as many requests wait as --max-queue allows; try again later"));
  }
}

Dispatcher::Load Dispatcher::load() const {
  const std::lock_guard lock(mutex_);
  return load_;
}

std::list<Dispatcher::Lanes::iterator>::iterator Dispatcher::next_turn() {
  if (computing_ >= threads_) return turns_.end();
  return std::find_if(turns_.begin(), turns_.end(), [this](Lanes::iterator lane) {
    return lane->second.running < threads_ && lane->second.waiting == 0;
  });
}

// Finds a worker for the next job. If none may start, the monitor must look for a reason.
void Dispatcher::rouse() {
  if (load_.queued == 0 || stopping_) return;
  if (next_turn() != turns_.end()) {
    if (load_.running < workers_.size()) return job_ready_.notify_one();
    if (workers_.size() < max_workers_) {
      Worker& worker = workers_.emplace_back();
      try {
        worker.thread = std::thread([this, &worker] { work(worker); });
        ::pthread_getcpuclockid(worker.thread.native_handle(), &worker.clock);
        return;
      } catch (const std::system_error&) {
        workers_.pop_back();  // The monitor tries again.
      }
    }
  }
  if (std::exchange(quiet_checks_left_, kChecksUntilSleep) == 0) backlog_.notify_one();
}

void Dispatcher::set_activity(Worker& worker, Activity activity) {
  if (worker.activity == Activity::computing) --computing_;
  if (worker.activity == Activity::waiting) --worker.lane->waiting;
  worker.activity = activity;
  if (activity == Activity::computing) ++computing_;
  if (activity == Activity::waiting) ++worker.lane->waiting;
}

void Dispatcher::tidy(Lanes::iterator lane) {
  if (lane->second.jobs.empty() && lane->second.running == 0) lanes_.erase(lane);
}

void Dispatcher::work(Worker& worker) {
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    const auto turn = next_turn();
    if (turn == turns_.end()) {
      rouse();
      job_ready_.wait(lock);
      continue;
    }
    const Lanes::iterator lane = *turn;
    std::list<Job>& jobs = lane->second.jobs;
    std::list<Job> taken;
    taken.splice(taken.end(), jobs, jobs.begin());
    jobs.empty() ? static_cast<void>(turns_.erase(turn)) : turns_.splice(turns_.end(), turns_, turn);
    --load_.queued;
    ++load_.running;
    ++lane->second.running;
    worker.lane = &lane->second;
    worker.checks = 0;
    set_activity(worker, Activity::computing);
    rouse();

    lock.unlock();
    if (!taken.front().exchange->is_settled()) taken.front().run();
    taken.clear();
    lock.lock();

    set_activity(worker, Activity::idle);
    --load_.running;
    --lane->second.running;
    tidy(lane);
  }
}

void Dispatcher::monitor() {
  std::unique_lock lock(mutex_);
  while (true) {
    backlog_.wait(lock, [this] { return stopping_ || quiet_checks_left_ > 0; });
    if (stopping_) return;
    for (Worker& worker : workers_) check(worker);
    std::list<Job> settled = take_settled();
    rouse();
    lock.unlock();
    settled.clear();
    std::this_thread::sleep_for(kCheckInterval);
    lock.lock();
    --quiet_checks_left_;
  }
}

void Dispatcher::check(Worker& worker) {
  if (worker.activity == Activity::idle) return;
  timespec used{};
  ::clock_gettime(worker.clock, &used);
  const Clock::duration total = std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
  const Clock::duration progress = total - std::exchange(worker.processor_time, total);
  if (worker.checks++ == 0) return;
  const Activity busy = worker.checks > kChecksUntilOverrun ? Activity::overrunning : Activity::computing;
  set_activity(worker, progress < kLeastProgress ? Activity::waiting : busy);
}

// Requests that have passed their deadline or lost their client, which a stalled model would keep for good.
std::list<Dispatcher::Job> Dispatcher::take_settled() {
  std::list<Job> settled;
  for (auto turn = turns_.begin(); turn != turns_.end();) {
    const Lanes::iterator lane = *turn;
    std::list<Job>& jobs = lane->second.jobs;
    for (auto next = jobs.begin(); next != jobs.end();) {
      const auto job = next++;
      if (job->exchange->is_settled()) settled.splice(settled.end(), jobs, job);
    }
    turn = jobs.empty() ? turns_.erase(turn) : std::next(turn);
    tidy(lane);
  }
  load_.queued -= settled.size();
  return settled;
}

}  // namespace weightmap::server
