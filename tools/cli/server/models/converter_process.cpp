#include "tools/cli/server/models/converter_process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <string_view>
#include <utility>

#include "runtime/src/base/message.h"
#include "tools/cli/common/process.h"

extern char** environ;

namespace weightmap::server {
namespace {

pid_t spawn_converter(const std::vector<std::string>& arguments, int output) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);  // Its JSON has the errors too.
#if defined(__GLIBC__) && __GLIBC__ * 100 + __GLIBC_MINOR__ >= 234
  // A socket or pipe that another thread has just made is not yet marked to close on exec.
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
#endif
  pid_t child = 0;
  const int error =
      posix_spawn(&child, arguments[0].c_str(), &actions, nullptr, cli::argument_pointers(arguments).data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail_system(error, arguments[0], "run");
  constexpr int kNiceness = 10;  // Requests come first.
  ::setpriority(PRIO_PROCESS, static_cast<id_t>(child), kNiceness);
  return child;
}

void throw_reported_error(const converter::json::Value& result) {
  if (!result.contains("error")) return;
  const std::string_view code = result["error"]["code"].text();
  const bool lasts = code == "damaged" || code == "unsupported" || code == "invalid_argument";
  fail(lasts ? ErrorCode::damaged : ErrorCode::io, result["error"]["message"].text());
}

}  // namespace

converter::json::Value ConverterProcesses::run(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), cli::converter_executable());
  cli::ChildPipe pipe;
  std::unique_lock lock(mutex_);
  if (stopped_) fail(ErrorCode::io, "the server is stopping");
  const pid_t child = spawn_converter(arguments, pipe.write_end());
  running_.insert(child);
  lock.unlock();
  const cli::ProcessResult result = pipe.collect(child);
  lock.lock();
  running_.erase(child);
  lock.unlock();
  if (result.output.empty()) {
    fail(ErrorCode::io, printable(arguments.back()), ": the converter stopped with status ", result.status);
  }
  converter::json::Value printed = converter::json::parse(result.output, "the converter's output");
  throw_reported_error(printed);
  return printed;
}

std::vector<std::string> ConverterProcesses::signatures_of(const std::string& source) {
  const converter::json::Value printed = run({"inspect", "--json", "--", source});
  std::vector<std::string> names;
  if (!printed["signatures"].is_array()) return names;
  for (const auto& signature : printed["signatures"].as_array()) names.emplace_back(signature["name"].text());
  return names;
}

void ConverterProcesses::convert(const std::string& source, const std::string& signature, const std::string& output) {
  std::vector<std::string> arguments = {"convert", "--json", "--require-graph", "--output=" + output, "--", source};
  if (!signature.empty()) arguments.insert(arguments.begin() + 1, "--signature=" + signature);
  throw_reported_error(run(std::move(arguments)).at("results").as_array().at(0));
}

void ConverterProcesses::stop() {
  const std::lock_guard lock(mutex_);
  stopped_ = true;
  for (const pid_t child : running_) ::kill(child, SIGTERM);
}

}  // namespace weightmap::server
