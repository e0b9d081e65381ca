// The server's log: a line of TIME EVENT KEY="VALUE"... on standard error for each event.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <initializer_list>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <unordered_set>
#include <utility>

namespace weightmap::server {

/// Safe to use from any thread. A thread of its own writes, so a pipe that nobody reads costs lines, not requests.
class Log {
 public:
  using Fields = std::initializer_list<std::pair<std::string_view, std::string_view>>;

  Log();
  ~Log();

  void write(std::string_view event, Fields fields);
  /// For what each request may meet again: the same line is written once a minute at most.
  void write_rarely(std::string_view event, Fields fields);
  /// Waits up to a second for all lines to be written.
  void flush();

 private:
  void add(const std::string& line);
  void run();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::string unwritten_;
  std::size_t dropped_lines_ = 0;
  bool writing_ = false;
  bool stopping_ = false;
  std::unordered_set<std::size_t> recent_;  // Hashes of lines.
  std::chrono::steady_clock::time_point recent_since_;
  std::thread thread_;
};

}  // namespace weightmap::server
