#pragma once

#include <weightmap/convert.h>

#include "runtime/src/base/message.h"
#include "runtime/src/system/standard_floats.h"

namespace weightmap::converter {

/// Passes progress on to the caller, and throws when the caller says to stop. Streams keep `keep_alive`, so this
/// must outlive the source. Every conversion starts with one, so it also keeps the caller's floating-point environment
/// out of the work.
class Progress {
 public:
  Progress(const ConvertProgress& callback, const std::filesystem::path& source)
      : callback_(callback), source_(source) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void report(std::uint64_t done, std::uint64_t total) {
    done_ = done;
    total_ = total;
    if (callback_ && !floats_.call_back([&] { return callback_(done, total); })) {
      fail(ErrorCode::cancelled, printable(source_.native()), ": cancelled");
    }
  }

  std::function<void()> keep_alive() {
    return [this] { report(done_, total_); };
  }

 private:
  sys::StandardFloats floats_;
  const ConvertProgress& callback_;
  const std::filesystem::path& source_;
  std::uint64_t done_ = 0;
  std::uint64_t total_ = 0;
};

}  // namespace weightmap::converter
