// What the programs do about signals. The libraries install no handler.
#pragma once

#include <string_view>

namespace weightmap::cli {

/// A bus error, which is how a mapped file that shrank or failed shows, becomes a message and exit 1. SIGINT,
/// SIGTERM and SIGHUP remove a partial output and then take effect. Passing `ulimit -f` becomes a failed write.
void install_signal_handlers();

/// A signal handler that removes a partial output and lets the signal end the process.
void clean_up_and_die(int number);

/// Names the mapped file or files in the message of a bus error.
void blame_bus_errors_on(std::string_view files);

}  // namespace weightmap::cli
