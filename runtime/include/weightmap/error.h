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
  deadline_exceeded,  ///< A run was not over by its deadline.
};

/// What must change for a failed call to succeed. A service chooses its status by this.
enum class Fault {
  input,   ///< The caller's arrays, names or options.
  model,   ///< The file: it is damaged, or cannot do what was asked.
  limit,   ///< A limit on memory, size or time, or the caller's wish to stop.
  system,  ///< The disk, or the permissions.
};

/// Every failure. The message names the file, the tensor or layer, what was expected and what was found.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : Error(code, message, usual_fault(code)) {}
  Error(ErrorCode code, const std::string& message, Fault fault)
      : std::runtime_error(message), code_(code), fault_(fault) {}

  [[nodiscard]] ErrorCode code() const noexcept { return code_; }
  /// It follows from the code, except that a chunk which does not fit its stream is `unsupported`, but the input's
  /// fault.
  [[nodiscard]] Fault fault() const noexcept { return fault_; }

 private:
  static constexpr Fault usual_fault(ErrorCode code) noexcept {
    if (code == ErrorCode::not_found || code == ErrorCode::invalid_argument) return Fault::input;
    if (code == ErrorCode::damaged || code == ErrorCode::unsupported) return Fault::model;
    if (code == ErrorCode::permission_denied || code == ErrorCode::io) return Fault::system;
    return Fault::limit;
  }

  ErrorCode code_;
  Fault fault_;
};

}  // namespace weightmap
