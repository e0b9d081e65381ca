// Letting the caller end a long run.
#pragma once

#include <functional>

#include "runtime/src/base/message.h"
#include "runtime/src/planner/step.h"
#include "runtime/src/system/standard_floats.h"

namespace weightmap::executor {

/// Both functions throw `ErrorCode::cancelled` if the caller says to stop. Use them on the run's own thread, outside
/// of tasks.
class StopCheck {
 public:
  /// `should_stop` may be empty.
  StopCheck(const std::function<bool()>& should_stop, sys::StandardFloats& floats)
      : should_stop_(should_stop), floats_(floats) {}

  void ask() {
    unasked_ = 0;
    if (should_stop_ && floats_.call_back(should_stop_)) fail(ErrorCode::cancelled, "the prediction was stopped");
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
  sys::StandardFloats& floats_;
  Cost unasked_ = 0;
};

}  // namespace weightmap::executor
