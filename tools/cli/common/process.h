// Running other programs.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

namespace weightmap::cli {

/// The running program, with symbolic links resolved.
std::filesystem::path own_executable();

/// `weightmap-convert`, which holds everything that needs HDF5 and lies beside the running program.
std::filesystem::path converter_executable();

struct ProcessResult {
  int status = 0;  ///< The exit status, or 128 plus the signal that ended the process.
  std::string output;
};

/// Runs `arguments[0]`, a path, to its end and collects its standard output. Standard error is inherited.
ProcessResult run_process(const std::vector<std::string>& arguments);

/// Replaces this process with a program that lies beside it. `purpose`, such as "serve", is for the message if not.
[[noreturn]] void become(std::string_view program, std::string_view purpose, std::vector<std::string> arguments);
[[noreturn]] void become_converter(std::vector<std::string> arguments);

/// As `exec` and `posix_spawn` take them. They point into `arguments`.
std::vector<char*> argument_pointers(const std::vector<std::string>& arguments);

/// A pipe from a child. Both ends are closed on exec and on destruction.
class ChildPipe {
 public:
  ChildPipe();
  ChildPipe(const ChildPipe&) = delete;
  ChildPipe& operator=(const ChildPipe&) = delete;
  ~ChildPipe();

  [[nodiscard]] int write_end() const { return ends_[1]; }
  /// In the parent: reads all that `child` writes, and waits for it.
  ProcessResult collect(pid_t child);

 private:
  int ends_[2] = {-1, -1};
};

}  // namespace weightmap::cli
