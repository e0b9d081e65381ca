// Running a program as a user would.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

#include "tests/support/files.h"

namespace weightmap::test {

struct ProgramResult {
  int status = 0;  ///< The exit status, or 128 plus the signal.
  std::string output;
  std::string errors;
};

struct ProgramOptions {
  std::filesystem::path folder;          ///< To start in.
  std::vector<std::string> environment;  ///< NAME=VALUE, added to the test's own.
};

/// A started program, killed on destruction unless it was waited for.
class RunningProgram {
 public:
  /// `arguments[0]` is a path, or is looked up in PATH.
  explicit RunningProgram(const std::vector<std::string>& arguments, const ProgramOptions& options = {});
  RunningProgram(const RunningProgram&) = delete;
  RunningProgram& operator=(const RunningProgram&) = delete;
  ~RunningProgram();

  [[nodiscard]] pid_t id() const { return id_; }
  ProgramResult wait();

 private:
  ScratchFolder streams_;
  pid_t id_ = 0;
};

ProgramResult run_program(const std::vector<std::string>& arguments, const ProgramOptions& options = {});

/// Runs this build's `weightmap`.
ProgramResult run_weightmap(std::vector<std::string> arguments, const ProgramOptions& options = {});

}  // namespace weightmap::test
