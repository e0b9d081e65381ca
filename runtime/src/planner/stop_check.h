// Letting the caller end a long run.
#pragma once

#include <chrono>
#include <functional>

#include "runtime/src/base/message.h"
#include "runtime/src/planner/step.h"
#include "runtime/src/system/standard_floats.h"

namespace weightmap::executor {

/// `ask` and `after` throw `ErrorCode::cancelled` if the caller says to stop, and `deadline_exceeded` once that has
/// passed. Use them on the run's own thread, outside of tasks.
class StopCheck {
 public:
  using Clock = std::chrono::steady_clock;

  /// `should_stop` may be empty.
  StopCheck(const std::function<bool()>& should_stop, Clock::time_point deadline, sys::StandardFloats& floats)
      : should_stop_(should_stop), deadline_(deadline), floats_(floats) {}

  void check_deadline() const {
    if (deadline_ != Clock::time_point::max() && Clock::now() >= deadline_) {
      fail(ErrorCode::deadline_exceeded, "the prediction passed its deadline; allow more time, or give fewer examples");
    }
  }

  void ask() {
    unasked_ = 0;
    check_deadline();
    if (should_stop_ && floats_.call_back(should_stop_)) fail(ErrorCode::cancelled, "the prediction was stopped");
  }

  /// Calls another of the caller's functions, in the caller's floating-point environment.
  template <typename Function>
  void call_back(const Function& function) {
    floats_.call_back(function);
  }

  /// Asks once enough work has been done. Counting the work saves reading a clock.
  void after(Cost work) {
    constexpr Cost kBetweenQuestions = 2'000'000;
    constexpr Cost kOverhead = 100;
    unasked_ += work + kOverhead;
    if (unasked_ >= kBetweenQuestions) ask();
  }

 private:
  const std::function<bool()>& should_stop_;
  Clock::time_point deadline_;
  sys::StandardFloats& floats_;
  Cost unasked_ = 0;
};

}  // namespace weightmap::executor
