#pragma once

#include <stdexcept>
#include <string>

namespace weightmap {

/// Later releases may add codes.
enum class ErrorCode {
  not_found,          ///< No such file, tensor or model.
  permission_denied,  ///< The system refused access to a file.
  io,                 ///< Reading or writing failed.
  damaged,            ///< The file is cut off, fails a checksum or contradicts itself.
  unsupported,        ///< A sound file or request that this release cannot handle.
  invalid_argument,   ///< The caller's input or option is wrong.
  limit_exceeded,     ///< Past a documented limit, or out of memory.
  cancelled,          ///< The caller asked to stop.
};

/// Every failure. The message names the file, the tensor or layer, what was expected and what was found.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  [[nodiscard]] ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace weightmap
