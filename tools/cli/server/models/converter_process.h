// Running `weightmap-convert`, which a damaged source may crash.
#pragma once

#include <sys/types.h>

#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "converter/src/io/json/json.h"

namespace weightmap::server {

/// Safe to use from any thread. A failure is an `Error` with the converter's message: `damaged` if the same source
/// would fail again, and `io` if the cause may pass.
class ConverterProcesses {
 public:
  /// The names of a SavedModel's signatures.
  std::vector<std::string> signatures_of(const std::string& source);
  /// `signature` may be empty. A source that cannot predict fails.
  void convert(const std::string& source, const std::string& signature, const std::string& output);
  /// Ends those that run, and fails all later calls.
  void stop();

 private:
  converter::json::Value run(std::vector<std::string> arguments);

  std::mutex mutex_;
  std::set<pid_t> running_;
  bool stopped_ = false;
};

}  // namespace weightmap::server
