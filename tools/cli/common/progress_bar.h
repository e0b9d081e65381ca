#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace weightmap::cli {

/// A bar on standard error, drawn only on a terminal and only once the work has proved long; erased at the end.
class ProgressBar {
 public:
  explicit ProgressBar(std::string_view label);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  /// In bytes; `total` is 0 while it is unknown. Cheap enough to call for every piece.
  void update(std::uint64_t done, std::uint64_t total);

 private:
  std::string label_;
  std::chrono::steady_clock::time_point next_draw_;
  bool on_terminal_;
  bool drawn_ = false;
};

}  // namespace weightmap::cli
