#include "tools/cli/common/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <utility>

#include "runtime/src/base/message.h"

#ifdef __APPLE__
#include <mach-o/dyld.h>
#endif

extern char** environ;

namespace weightmap::cli {

std::vector<char*> argument_pointers(const std::vector<std::string>& arguments) {
  std::vector<char*> pointers;
  pointers.reserve(arguments.size() + 1);
  for (const std::string& argument : arguments) pointers.push_back(const_cast<char*>(argument.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::filesystem::path own_executable() {
#ifdef __APPLE__
  std::array<char, 4096> path{};
  auto size = static_cast<std::uint32_t>(path.size());
  if (_NSGetExecutablePath(path.data(), &size) != 0) fail(ErrorCode::io, "cannot find the running program");
  return std::filesystem::canonical(path.data());
#else
  return std::filesystem::read_symlink("/proc/self/exe");
#endif
}

std::filesystem::path converter_executable() { return own_executable().replace_filename("weightmap-convert"); }

ProcessResult run_process(const std::vector<std::string>& arguments) {
  ChildPipe pipe;
  const std::vector<char*> pointers = argument_pointers(arguments);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, pipe.write_end(), STDOUT_FILENO);
  pid_t child = 0;
  const int error = posix_spawn(&child, pointers[0], &actions, nullptr, pointers.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail_system(error, arguments[0], "run");
  return pipe.collect(child);
}

void become(std::string_view program, std::string_view purpose, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), own_executable().replace_filename(program));
  execv(arguments[0].c_str(), argument_pointers(arguments).data());
  fail_system(errno, arguments[0], concat("run this program, which weightmap needs beside it to ", purpose));
}

void become_converter(std::vector<std::string> arguments) {
  become("weightmap-convert", "read sources", std::move(arguments));
}

ChildPipe::ChildPipe() {
  std::signal(SIGCHLD, SIG_DFL);  // An ignored SIGCHLD is inherited, and makes waitpid fail.
  if (pipe(ends_) != 0) fail_system(errno, "a pipe", "create");
  for (const int end : ends_) fcntl(end, F_SETFD, FD_CLOEXEC);
}

ChildPipe::~ChildPipe() {
  for (const int end : ends_) {
    if (end >= 0) close(end);
  }
}

ProcessResult ChildPipe::collect(pid_t child) {
  close(std::exchange(ends_[1], -1));
  ProcessResult result;
  std::array<char, 16384> buffer{};
  while (const ssize_t count = read(ends_[0], buffer.data(), buffer.size())) {
    if (count < 0 && errno != EINTR) fail_system(errno, "a child process", "read from");
    if (count > 0) result.output.append(buffer.data(), static_cast<std::size_t>(count));
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) fail_system(errno, "a child process", "wait for");
  }
  result.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  return result;
}

}  // namespace weightmap::cli
