#include "tools/cli/common/progress_bar.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "runtime/src/base/message.h"
#include "tools/cli/common/text.h"

namespace weightmap::cli {
namespace {

constexpr std::chrono::milliseconds kInterval{100};
constexpr std::size_t kBarWidth = 24;
constexpr std::size_t kLongestLabel = 28;  // So that the line fits 80 columns, and a carriage return redraws it all.
constexpr const char* kEraseLine = "\r\x1b[K";

}  // namespace

ProgressBar::ProgressBar(std::string_view label)
    : label_(printable(label)),
      next_draw_(std::chrono::steady_clock::now() + kInterval),
      on_terminal_(isatty(STDERR_FILENO) != 0) {
  if (label_.size() <= kLongestLabel) return;
  std::size_t start = label_.size() - kLongestLabel + 3;
  while ((label_[start] & 0xC0) == 0x80) ++start;
  label_.replace(0, start, "...");
}

ProgressBar::~ProgressBar() {
  if (drawn_) std::fputs(kEraseLine, stderr);
}

void ProgressBar::update(std::uint64_t done, std::uint64_t total) {
  if (!on_terminal_) return;
  const auto now = std::chrono::steady_clock::now();
  if (now < next_draw_) return;
  next_draw_ = now + kInterval;
  std::string state = " reading";
  if (total > 0) {
    const double fraction = std::min(1.0, static_cast<double>(done) / static_cast<double>(total));
    std::string bar(static_cast<std::size_t>(fraction * kBarWidth), '#');
    bar.resize(kBarWidth, '-');
    state = concat(" [", bar, "] ", static_cast<int>(fraction * 100), "% of ", size_text(total));
  }
  std::fputs(concat(kEraseLine, label_, state).c_str(), stderr);
  drawn_ = true;
}

}  // namespace weightmap::cli
