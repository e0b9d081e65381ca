// Reading a stranger's file in a process of its own, since libhdf5 can crash or spin on a damaged one.
#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <string>

namespace weightmap::cli {

/// Runs `job` in a forked child and returns its result, or rethrows what it threw as an `Error`. A crash, or
/// `time_limit` of processor time without a `heartbeat`, is an `Error` that names `source`; waiting for a slow disk
/// doesn't count. The job may print. Call it while the process has one thread.
std::string run_isolated(const std::filesystem::path& source, const std::function<std::string()>& job,
                         std::chrono::milliseconds time_limit = std::chrono::seconds(10));

/// Inside a job, restarts the watchdog's timer. It costs two quick system calls.
void heartbeat() noexcept;

}  // namespace weightmap::cli
