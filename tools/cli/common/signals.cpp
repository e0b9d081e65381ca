#include "tools/cli/common/signals.h"

#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>

#include "converter/src/io/pending_file.h"
#include "runtime/src/base/message.h"
#include "tools/cli/common/command.h"

namespace weightmap::cli {
namespace {

std::array<char, 1024> bus_message;
std::size_t bus_message_size = 0;

void on_bus_error(int /*signal*/) {
  static std::atomic_flag reported;
  while (reported.test_and_set()) pause();  // Several threads may fault at once.
  converter::remove_pending_file();
  [[maybe_unused]] const auto written = write(STDERR_FILENO, bus_message.data(), bus_message_size);
  _exit(kExitFailure);
}

}  // namespace

void clean_up_and_die(int number) {
  converter::remove_pending_file();
  std::signal(number, SIG_DFL);
  std::raise(number);
}

void install_signal_handlers() {
  blame_bus_errors_on("a mapped container");
  std::signal(SIGBUS, on_bus_error);
  std::signal(SIGXFSZ, SIG_IGN);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(number, clean_up_and_die) == SIG_IGN) std::signal(number, SIG_IGN);  // As under nohup.
  }
}

void blame_bus_errors_on(std::string_view files) {
  const std::string message =
      concat("weightmap: error: ", printable(files).substr(0, bus_message.size() / 2),
             ": the file shrank or became unreadable while in use; replace a container by renaming, not by copying\n");
  bus_message_size = message.copy(bus_message.data(), bus_message.size());
}

}  // namespace weightmap::cli
