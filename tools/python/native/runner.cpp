#include "tools/python/native/runner.h"

#include <stdexcept>

#include "tools/python/native/arrays.h"

namespace weightmap::python {

Runner::Runner(const Model& model, RunLimits limits, std::size_t batch_size, bool streaming)
    : predictor_(model, {.threads = limits.threads,
                         .streaming = streaming,
                         .batch_size = batch_size,
                         .max_scratch_bytes = limits.scratch_bytes,
                         .should_stop = [this] { return should_stop(); }}),
      batch_size_(batch_size) {}

nb::object Runner::run(nb::handle inputs, bool prepared) {
  expect_idle();
  const BorrowedInputs borrowed(inputs);
  if (!borrowed.usable() && !prepared) return nb::none();
  if (!borrowed.usable())
    throw nb::value_error("an input must be an array of real numbers or strings with at most 8 axes");
  try {
    return to_numpy(run_unlocked(borrowed.views()));
  } catch (const Error& error) {
    if (prepared || error.code() != ErrorCode::invalid_argument) throw;
    return nb::none();
  }
}

Outputs Runner::run_unlocked(std::span<const ArrayView> inputs) {
  const std::unique_ptr<bool, void (*)(bool*)> clears_running(&running_, [](bool* flag) { *flag = false; });
  running_ = true;
  ReleasedGil released;
  released_ = &released;
  next_signal_check_ = {};
  return predictor_.run(inputs);
}

void Runner::reset() {
  expect_idle();
  predictor_.reset();
}

PredictorState Runner::take_state() {
  expect_idle();
  return predictor_.take_state();
}

void Runner::put_state(const PredictorState& state) {
  expect_idle();
  predictor_.put_state(state);
}

bool Runner::should_stop() {
  constexpr std::chrono::milliseconds kInterval{50};  // Taking the GIL can mean waiting 5 ms for another thread.
  const auto now = std::chrono::steady_clock::now();
  if (now < next_signal_check_) return false;
  const bool first = next_signal_check_ == decltype(now){};
  next_signal_check_ = now + kInterval;
  return !first && released_->interrupted();
}

void Runner::expect_idle() const {
  if (running_) throw std::runtime_error("this predictor is running in another thread; give each thread its own");
}

nb::object RunnerPool::run(const Model& model, RunLimits limits, nb::handle inputs, std::size_t batch_size,
                           bool prepared) {
  std::unique_ptr<Runner> runner;
  if (!idle_.empty()) {
    runner = std::move(idle_.back());
    idle_.pop_back();
  }
  if (runner && runner->batch_size() == batch_size) {
    runner->reset();
  } else {
    runner = std::make_unique<Runner>(model, limits, batch_size, false);
  }
  nb::object result = runner->run(inputs, prepared);
  idle_.push_back(std::move(runner));
  return result;
}

}  // namespace weightmap::python
