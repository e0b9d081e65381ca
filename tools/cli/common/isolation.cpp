#include "tools/cli/common/isolation.h"

#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>

#include "runtime/src/base/message.h"
#include "tools/cli/common/command.h"
#include "tools/cli/common/process.h"
#include "tools/cli/common/signals.h"

#ifdef __linux__
#include <sys/prctl.h>
#endif

namespace weightmap::cli {
namespace {

// The child's reply is this byte and the result, or an `ErrorCode` as a byte and the message.
constexpr char kSucceeded = 'S';

itimerval watchdog{};  // All zero outside a job.
pid_t parent = 0;

void prepare_child(std::chrono::milliseconds time_limit) {
#ifdef __linux__
  prctl(PR_SET_PDEATHSIG, SIGTERM);  // Killing the command must stop its work too.
#endif
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  for (const int number : {SIGSEGV, SIGABRT, SIGFPE, SIGILL, SIGPROF, SIGTERM}) std::signal(number, clean_up_and_die);
  watchdog.it_value.tv_sec = time_limit.count() / 1000;
  watchdog.it_value.tv_usec = time_limit.count() % 1000 * 1000;
  heartbeat();
}

[[noreturn]] void run_and_reply(const std::filesystem::path& source, const std::function<std::string()>& job,
                                int descriptor) {
  std::string reply;
  try {
    reply = kSucceeded + job();
    if (std::fflush(stdout) != 0) fail_system(errno, "standard output", "write");
  } catch (const Error& error) {
    reply = concat(static_cast<char>(error.code()), error.what());
  } catch (...) {
    const Error error = current_error();
    reply = concat(static_cast<char>(error.code()), printable(source.native()), ": ", error.what());
  }
  for (std::string_view rest = reply; !rest.empty();) {
    const ssize_t count = write(descriptor, rest.data(), rest.size());
    if (count < 0 && errno != EINTR) _exit(kExitFailure);
    if (count > 0) rest.remove_prefix(static_cast<std::size_t>(count));
  }
  _exit(0);  // Not exit: libhdf5 would tidy up, and may trip over a damaged file again.
}

[[noreturn]] void fail_child(const std::string& source, int status) {
  const int number = status - 128;
  if (number == SIGPIPE) std::raise(SIGPIPE);  // Nobody reads our output any more.
  if (number == SIGPROF) fail(ErrorCode::damaged, source, ": reading it made no progress; the file is damaged");
  if (number == SIGKILL) fail(ErrorCode::limit_exceeded, source, ": its reader was killed, perhaps for lack of memory");
  if (number == SIGINT || number == SIGTERM || number == SIGHUP) fail(ErrorCode::cancelled, source, ": interrupted");
  if (number > 0)
    fail(ErrorCode::damaged, source, ": its reader crashed (", strsignal(number), "); the file is damaged");
  fail(ErrorCode::io, source, ": its reader stopped with status ", status);
}

}  // namespace

std::string run_isolated(const std::filesystem::path& source, const std::function<std::string()>& job,
                         std::chrono::milliseconds time_limit) {
  ChildPipe pipe;
  if (std::fflush(stdout) != 0) fail_system(errno, "standard output", "write");  // Or the child would repeat it.
  const pid_t self = getpid();
  const pid_t child = fork();
  if (child < 0) fail_system(errno, source.native(), "start a process to read it");
  if (child == 0) {
    parent = self;
    prepare_child(time_limit);
    run_and_reply(source, job, pipe.write_end());
  }
  const ProcessResult result = pipe.collect(child);
  if (result.status != 0 || result.output.empty()) fail_child(printable(source.native()), result.status);
  if (result.output[0] != kSucceeded) throw Error(static_cast<ErrorCode>(result.output[0]), result.output.substr(1));
  return result.output.substr(1);
}

void heartbeat() noexcept {
  if (parent == 0) return;
  if (getppid() != parent) clean_up_and_die(SIGTERM);
  setitimer(ITIMER_PROF, &watchdog, nullptr);
}

}  // namespace weightmap::cli
