#include "tools/cli/server/models/conversions.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <utility>

#include "runtime/src/system/file.h"
#include "tools/cli/common/command.h"
#include "tools/cli/common/text.h"
#include "tools/cli/server/models/layout.h"
#include "tools/cli/server/protocol/tensorflow_serving.h"

namespace weightmap::server {
namespace {

constexpr std::size_t kConversionsAtOnce = 3;
constexpr std::chrono::seconds kBeforeAnotherTry{10};

// Runs `work`, which may wait for the disk, without the lock.
template <typename Work>
auto without_lock(std::unique_lock<std::mutex>& lock, const Work& work) {
  lock.unlock();
  const std::unique_ptr<std::unique_lock<std::mutex>, void (*)(std::unique_lock<std::mutex>*)> relocks(
      &lock, [](std::unique_lock<std::mutex>* released) { released->lock(); });
  return work();
}

// The converter's --signature for a request's, which is "" for a source without any. A SavedModel is never left to
// the converter's default, which is the Keras model inside it.
std::optional<std::string> signature_to_convert(const std::vector<std::string>& signatures, const std::string& wanted) {
  if (std::find(signatures.begin(), signatures.end(), wanted) != signatures.end()) return wanted;
  if (wanted != kDefaultSignature || signatures.size() > 1) return std::nullopt;
  return signatures.empty() ? "" : signatures[0];
}

}  // namespace

Conversions::Conversions(std::string cache_folder, Clock::duration poll, std::size_t max_waiters, Log& log)
    : cache_(std::move(cache_folder)), poll_(poll), max_waiters_(max_waiters), log_(log) {}

Conversions::~Conversions() {
  stop();
  {
    const Lock lock(mutex_);
    stopping_ = true;
  }
  queued_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

Clock::duration Conversions::restamp(Source& source, Lock& lock) {
  const Clock::time_point now = Clock::now();
  const std::optional<SourceStamp> stamp = without_lock(lock, [&] { return stamp_source(source.path); });
  if (!stamp) fail(ErrorCode::not_found, printable(source.path), ": it is gone");
  if (now >= source.stamped_at) {
    source.stamped_at = now;
    if (std::exchange(source.fingerprint, stamp->fingerprint) != stamp->fingerprint) {
      for (const auto& [signature, result] : source.results) {
        if (!result.conversion.container.empty()) source.earlier_containers[signature] = result.conversion.container;
      }
      source.results.clear();
      source.signatures.reset();
      source.was_damaged = false;
    }
  }
  return std::chrono::system_clock::now().time_since_epoch() - std::chrono::nanoseconds(stamp->changed_ns);
}

Conversion Conversions::find(const std::string& path, const std::string& signature) {
  Lock lock(mutex_);
  std::shared_ptr<Source>& known = sources_[path];
  if (!known) known = std::make_shared<Source>(Source{path});
  const std::shared_ptr<Source> source = known;
  if (source->stamped_at <= Clock::now() - poll_) restamp(*source, lock);
  if (source->signatures && !signature_to_convert(*source->signatures, signature)) {
    bad_request("Serving signature name: ", quote(signature), " not found in signature def; the model has ",
                source->signatures->empty() ? std::string(kDefaultSignature) : cli::join(*source->signatures, ", "));
  }
  std::erase_if(source->results, [now = Clock::now()](const auto& entry) { return entry.second.expires <= now; });
  if (!source->results.contains(signature) && !source->under_way) {
    const std::uint64_t fingerprint = source->fingerprint;
    const std::string cached = cache_.path_of(path, fingerprint, signature);
    const bool is_cached = without_lock(lock, [&] { return sys::file_status(cached).has_value(); });
    if (is_cached && fingerprint == source->fingerprint && !source->under_way) source->results[signature] = {{cached}};
  }

  // A failure before the signatures are known is kept under the empty name, and holds for all.
  auto result = source->results.find(signature);
  if (result == source->results.end()) result = source->results.find("");
  Conversion conversion = result != source->results.end() ? result->second.conversion : Conversion();
  if (result == source->results.end() && !source->under_way) {
    if (threads_.size() < kConversionsAtOnce) threads_.emplace_back([this] { run(); });
    queue_.push_back(source);
    source->under_way = signature;
    queued_.notify_one();
  }
  const auto earlier = source->earlier_containers.find(signature);
  if (conversion.container.empty() && earlier != source->earlier_containers.end()) conversion = {earlier->second};
  return conversion;
}

std::vector<std::string> Conversions::containers_of(const std::string& path) {
  std::vector<std::string> containers;
  const Lock lock(mutex_);
  const auto found = sources_.find(path);
  if (found == sources_.end()) return containers;
  for (const auto& [signature, result] : found->second->results) {
    if (!result.conversion.container.empty()) containers.push_back(result.conversion.container);
  }
  for (const auto& [signature, container] : found->second->earlier_containers) containers.push_back(container);
  return containers;
}

void Conversions::wait(const std::string& path, Waiter waiter) {
  Lock lock(mutex_);
  if (const auto found = sources_.find(path); found != sources_.end() && found->second->under_way) {
    std::vector<Waiter>& waiters = found->second->waiters;
    std::erase_if(waiters, [](const Waiter& earlier) { return earlier.exchange->is_settled(); });
    if (waiters.size() >= max_waiters_) {
      refuse(Status::unavailable, "as many requests as --max-queue allows wait for this model's conversion");
    }
    return waiters.push_back(std::move(waiter));
  }
  lock.unlock();
  waiter.resume();
}

bool Conversions::discard(const std::string& path, const std::string& container, bool is_damaged) {
  Lock lock(mutex_);
  const auto found = sources_.find(path);
  if (found == sources_.end()) return true;
  const std::shared_ptr<Source> source = found->second;
  // If the second is damaged too, a third would be.
  if (is_damaged && std::exchange(source->was_damaged, true)) return false;
  if (is_damaged) without_lock(lock, [&] { ::unlink(container.c_str()); });
  std::erase_if(source->results, [&](const auto& entry) { return entry.second.conversion.container == container; });
  std::erase_if(source->earlier_containers, [&](const auto& entry) { return entry.second == container; });
  return true;
}

void Conversions::sweep() {
  Lock lock(mutex_);
  const std::map<std::string, std::shared_ptr<Source>> known = sources_;
  for (const auto& entry : known) {
    const std::string& path = entry.first;
    const auto is_gone = [&] { return ::access(path.c_str(), F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR); };
    if (!without_lock(lock, is_gone) || entry.second->under_way) continue;
    sources_.erase(path);
    without_lock(lock, [&] { cache_.remove(path); });
  }
}

// If the source changes meanwhile, nothing is recorded, and the next request starts again.
void Conversions::convert(Source& source, const std::string& signature, Lock& lock) {
  // A folder that is still being copied may convert without an error, but with half a vocabulary.
  const Clock::duration age = restamp(source, lock);
  const std::uint64_t fingerprint = source.fingerprint;
  const auto is_unchanged = [&] { return restamp(source, lock), source.fingerprint == fingerprint; };
  if (age < poll_) {
    without_lock(lock, [&] { std::this_thread::sleep_for(poll_ - std::max(age, Clock::duration())); });
    if (!is_unchanged()) return;
  }
  const std::string output = cache_.path_of(source.path, fingerprint, signature);
  std::optional<std::vector<std::string>> signatures = source.signatures;
  const Result result = without_lock(lock, [&]() -> Result {
    try {
      if (!signatures)
        signatures = sys::file_status(source.path) ? std::vector<std::string>() : processes_.signatures_of(source.path);
      const std::optional<std::string> chosen = signature_to_convert(*signatures, signature);
      if (!chosen) return {};
      cache_.prepare(source.path);
      processes_.convert(source.path, *chosen, output);
      return {{output}};
    } catch (...) {
      const Error error = cli::current_error();
      return {{.failure = error.what()},
              error.code() == ErrorCode::damaged ? Clock::time_point::max() : Clock::now() + kBeforeAnotherTry};
    }
  });
  if (!is_unchanged()) return without_lock(lock, [&] { ::unlink(output.c_str()); });
  source.signatures = signatures;
  if (!result.conversion.failure.empty()) {
    log_.write("rejected", {{"file", source.path}, {"reason", result.conversion.failure}});
    source.results[signatures ? signature : ""] = result;
  } else if (!result.conversion.container.empty()) {
    log_.write("converted", {{"file", source.path}, {"signature", signature}, {"into", output}});
    source.results[signature] = result;
    source.earlier_containers.clear();
    without_lock(lock, [&] { cache_.keep_only(source.path, fingerprint); });
  }
}

void Conversions::run() {
  Lock lock(mutex_);
  while (true) {
    queued_.wait(lock, [this] { return stopping_ || !queue_.empty(); });
    if (stopping_) return;
    const std::shared_ptr<Source> source = std::move(queue_.front());
    queue_.pop_front();
    try {
      convert(*source, std::string(*source->under_way), lock);
    } catch (const std::exception&) {
      source->stamped_at = Clock::time_point::min();  // It is gone or unreadable, as the next request will find.
    }
    source->under_way.reset();
    std::vector<Waiter> waiters = std::exchange(source->waiters, {});
    without_lock(lock, [&] {
      for (const Waiter& waiter : waiters) waiter.resume();
      waiters.clear();
    });
  }
}

}  // namespace weightmap::server
