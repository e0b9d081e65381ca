#include "tools/cli/server/models/log.h"

#include <array>
#include <cstdio>
#include <ctime>
#include <functional>

#include "runtime/src/base/message.h"

namespace weightmap::server {
namespace {

std::string log_line(std::string_view event, Log::Fields fields) {
  std::string line(event);
  for (const auto& [key, value] : fields) {
    line += concat(' ', key, "=\"");
    for (const char letter : printable(value)) {
      if (letter == '"' || letter == '\\') line += '\\';
      line += letter;
    }
    line += '"';
  }
  return line;
}

std::string with_time(std::string_view line) {
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME, &now);
  std::tm parts{};
  ::gmtime_r(&now.tv_sec, &parts);
  std::array<char, 32> seconds{};
  std::strftime(seconds.data(), seconds.size(), "%FT%T", &parts);
  return concat(seconds.data(), '.', std::to_string(1000 + now.tv_nsec / 1'000'000).substr(1), "Z ", line, '\n');
}

}  // namespace

Log::Log() : thread_([this] { run(); }) {}

Log::~Log() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void Log::write(std::string_view event, Fields fields) { add(log_line(event, fields)); }

void Log::write_rarely(std::string_view event, Fields fields) {
  constexpr std::size_t kMostRemembered = 4096;
  const std::string line = log_line(event, fields);
  {
    const std::lock_guard lock(mutex_);
    const auto now = std::chrono::steady_clock::now();
    if (now - recent_since_ > std::chrono::minutes(1) || recent_.size() >= kMostRemembered) {
      recent_.clear();
      recent_since_ = now;
    }
    if (!recent_.insert(std::hash<std::string>()(line)).second) return;
  }
  add(line);
}

void Log::add(const std::string& line) {
  constexpr std::size_t kMostUnwritten = std::size_t{1} << 20;
  const std::string stamped = with_time(line);
  const std::lock_guard lock(mutex_);
  if (unwritten_.size() >= kMostUnwritten) {
    ++dropped_lines_;
    return;
  }
  unwritten_ += stamped;
  if (!writing_) changed_.notify_all();
}

void Log::flush() {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, std::chrono::seconds(1), [this] { return unwritten_.empty() && !writing_; });
}

void Log::run() {
  constexpr std::chrono::milliseconds kGathering{10};  // So that a burst of lines wakes this thread once.
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return stopping_ || !unwritten_.empty(); });
    if (unwritten_.empty()) return;
    std::string text = std::exchange(unwritten_, {});
    if (dropped_lines_ > 0) text += with_time(concat("dropped lines=\"", std::exchange(dropped_lines_, 0), '"'));
    writing_ = true;
    lock.unlock();
    std::fwrite(text.data(), 1, text.size(), stderr);
    std::this_thread::sleep_for(kGathering);
    lock.lock();
    writing_ = false;
    changed_.notify_all();
  }
}

}  // namespace weightmap::server
