// Running requests on worker threads, so that no model holds up another.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <ctime>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <string>
#include <thread>

#include "tools/cli/server/http/exchange.h"

namespace weightmap::server {

/// Each model has a queue, and the queues take turns. As many jobs compute at once as there are `threads`. A job that
/// waits for a disk, or has computed for long, gives its place to a spare worker. A page fault cannot announce itself,
/// so a monitor tells waiting by the worker's processor time.
class Dispatcher {
 public:
  struct Job {
    ExchangePtr exchange;
    std::function<void()> run;  ///< It must not throw. It is not called if the exchange is settled by then.
  };

  struct Load {
    std::size_t queued = 0;
    std::size_t running = 0;
  };

  Dispatcher(unsigned threads, std::size_t max_queued);
  /// Waits for the jobs that run, and drops the rest.
  ~Dispatcher();

  /// If too many wait, the last job of the longest queue is answered with 503.
  void submit(const std::string& model, Job job);
  [[nodiscard]] Load load() const;

 private:
  struct Lane {
    std::list<Job> jobs;
    unsigned running = 0;
    unsigned waiting = 0;  // Of those that run. More jobs of that model would only wait too.
  };
  using Lanes = std::map<std::string, Lane>;

  enum class Activity { idle, computing, waiting, overrunning };
  struct Worker {
    std::thread thread{};
    clockid_t clock{};
    Activity activity = Activity::idle;
    Lane* lane = nullptr;
    unsigned checks = 0;  // How often the monitor has seen its present job.
    Clock::duration processor_time{};
  };

  std::list<Lanes::iterator>::iterator next_turn();
  void rouse();
  void set_activity(Worker& worker, Activity activity);
  void tidy(Lanes::iterator lane);
  void work(Worker& worker);
  void monitor();
  void check(Worker& worker);
  std::list<Job> take_settled();

  const unsigned threads_;
  const std::size_t max_queued_;
  const std::size_t max_workers_;

  mutable std::mutex mutex_;
  std::condition_variable job_ready_;
  std::condition_variable backlog_;
  Lanes lanes_;
  std::list<Lanes::iterator> turns_;  // The lanes that have jobs.
  std::list<Worker> workers_;
  Load load_;
  unsigned computing_ = 0;
  unsigned quiet_checks_left_ = 0;  // The monitor sleeps at 0.
  bool stopping_ = false;
  std::thread monitor_;
};

}  // namespace weightmap::server
