// Converting each source once, when it is first asked for, and again when it changes. No request's thread waits.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "tools/cli/server/http/exchange.h"
#include "tools/cli/server/models/conversion_cache.h"
#include "tools/cli/server/models/converter_process.h"
#include "tools/cli/server/models/log.h"

namespace weightmap::server {

/// A request that waits for a conversion, and what starts it over.
struct Waiter {
  ExchangePtr exchange;
  std::function<void()> resume;
};

/// With both empty, it is under way.
struct Conversion {
  std::string container{};  ///< While a changed source is converted, or if that fails, the earlier one.
  std::string failure{};
};

/// Safe to use from any thread.
class Conversions {
 public:
  /// A source is looked at again after `poll`, and converted once it has not changed for that long.
  Conversions(std::string cache_folder, Clock::duration poll, std::size_t max_waiters, Log& log);
  ~Conversions();

  /// Starts the conversion if need be. Throws `ErrorCode::not_found` if the source is gone, and a `Refusal` if it has
  /// no such signature.
  Conversion find(const std::string& source, const std::string& signature);
  /// The containers that have been found for it so far.
  std::vector<std::string> containers_of(const std::string& source);
  /// Resumes the waiter, perhaps at once, when nothing is under way for the source.
  void wait(const std::string& source, Waiter waiter);
  /// For a container that was deleted or damaged. Returns whether the source will be converted again.
  bool discard(const std::string& source, const std::string& container, bool is_damaged);

  /// Removes what was made from sources that are gone.
  void sweep();
  void stop() { processes_.stop(); }

 private:
  struct Result {
    Conversion conversion;
    Clock::time_point expires = Clock::time_point::max();
  };

  struct Source {
    std::string path;
    std::uint64_t fingerprint = 0;
    Clock::time_point stamped_at = Clock::time_point::min();
    // These three hold for the fingerprint.
    std::optional<std::vector<std::string>> signatures{};
    std::map<std::string, Result> results{};  // By signature.
    bool was_damaged = false;
    std::map<std::string, std::string> earlier_containers{};
    std::optional<std::string> under_way{};  // A signature.
    std::vector<Waiter> waiters{};
  };
  using Lock = std::unique_lock<std::mutex>;

  /// Returns how long ago it changed.
  Clock::duration restamp(Source& source, Lock& lock);
  void convert(Source& source, const std::string& signature, Lock& lock);
  void run();

  const ConversionCache cache_;
  const Clock::duration poll_;
  const std::size_t max_waiters_;
  Log& log_;
  ConverterProcesses processes_;

  std::mutex mutex_;  // Guards all below, and every `Source` but its path.
  std::condition_variable queued_;
  std::map<std::string, std::shared_ptr<Source>> sources_;
  std::deque<std::shared_ptr<Source>> queue_;
  std::vector<std::thread> threads_;
  bool stopping_ = false;
};

}  // namespace weightmap::server
