#include "tools/python/native/runner.h"

#include <chrono>
#include <deque>
#include <functional>
#include <stdexcept>

#include "tools/python/native/arrays.h"

namespace weightmap::python {
namespace {

using Clock = std::chrono::steady_clock;

// Lets Ctrl-C end a run.
class SignalWatch {
 public:
  explicit SignalWatch(ReleasedGil& released) : released_(released) {}

  bool operator()() {
    constexpr std::chrono::milliseconds kInterval{50};  // Taking the GIL can mean waiting 5 ms for another thread.
    const auto now = Clock::now();
    if (now < next_check_) return false;
    const bool first = next_check_ == Clock::time_point{};
    next_check_ = now + kInterval;
    return !first && released_.interrupted();
  }

 private:
  ReleasedGil& released_;
  Clock::time_point next_check_{};
};

// Tells Python of a run's progress, but not before it has proved long.
class ProgressReport {
 public:
  ProgressReport(ReleasedGil& released, nb::handle function) : released_(released), function_(function) {}

  void operator()(std::size_t done, std::size_t total) {
    if (Clock::now() < next_) return;
    released_.call(function_, done, total);
    next_ = Clock::now() + kInterval;
  }

 private:
  static constexpr std::chrono::milliseconds kInterval{100};

  ReleasedGil& released_;
  nb::handle function_;
  Clock::time_point next_ = Clock::now() + kInterval;
};

Clock::time_point deadline_after(std::optional<double> seconds) {
  constexpr double kAsGoodAsNever = 1e9;
  if (seconds && !(*seconds >= 0)) throw nb::value_error("timeout must be a number of seconds from 0, or None");
  if (!seconds || *seconds > kAsGoodAsNever) return Clock::time_point::max();
  return Clock::now() + std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(*seconds));
}

// `predict` takes the inputs and the `RunOptions`, and is called without the GIL.
template <typename Predict>
nb::object run_call(const RunCall& call, const Predict& predict) {
  const Clock::time_point deadline = deadline_after(call.timeout);
  const BorrowedInputs borrowed(call.inputs);
  if (!borrowed.usable() && !call.prepared) return nb::none();
  if (!borrowed.usable())
    throw nb::value_error("an input must be an array of real numbers or strings with at most 8 axes");
  const auto run_unlocked = [&] {
    ReleasedGil released;
    SignalWatch watch(released);
    RunOptions options{.deadline = deadline, .should_stop = std::ref(watch)};
    if (call.progress.is_valid() && !call.progress.is_none())
      options.progress = ProgressReport(released, call.progress);
    return predict(borrowed.views(), options);
  };
  try {
    const Outputs outputs = run_unlocked();
    if (PyErr_Occurred() != nullptr) throw nb::python_error();  // From the last report of progress.
    return to_numpy(outputs);
  } catch (const Error& error) {
    if (call.prepared || error.code() != ErrorCode::invalid_argument) throw;
    return nb::none();
  }
}

PredictOptions predict_options(RunLimits limits, std::size_t batch_size, bool streaming) {
  return {.threads = limits.threads,
          .streaming = streaming,
          .batch_size = batch_size,
          .max_scratch_bytes = limits.scratch_bytes};
}

}  // namespace

nb::object run_pooled(const PooledModel& model, RunLimits limits, std::size_t batch_size, const RunCall& call) {
  return run_call(call, [&](std::span<const ArrayView> inputs, const RunOptions& options) {
    return model.run(inputs, predict_options(limits, batch_size, false), options);
  });
}

nb::list observe_run(const Model& model, RunLimits limits, nb::handle inputs) {
  struct Observed {
    std::string layer;
    DType dtype;
    std::vector<std::int64_t> shape;
    std::vector<std::byte> bytes;
  };
  std::deque<Observed> observed;
  PredictOptions options = predict_options(limits, SIZE_MAX, false);
  options.observe = [&](std::string_view layer, const ArrayView& values) {
    observed.push_back({std::string(layer),
                        values.dtype(),
                        {values.shape().begin(), values.shape().end()},
                        {values.bytes().begin(), values.bytes().end()}});
  };
  run_call({inputs, true, std::nullopt}, [&](std::span<const ArrayView> views, const RunOptions& run_options) {
    return Predictor(model, options).run(views, run_options);
  });
  nb::list pairs;
  for (; !observed.empty(); observed.pop_front()) {
    const Observed& next = observed.front();
    pairs.append(nb::make_tuple(to_str(next.layer), copy_to_numpy(ArrayView(next.dtype, next.shape, next.bytes))));
  }
  return pairs;
}

Runner::Runner(const Model& model, RunLimits limits, std::size_t batch_size, bool streaming)
    : predictor_(model, predict_options(limits, batch_size, streaming)), batch_size_(batch_size) {}

nb::object Runner::run(const RunCall& call) {
  expect_idle();
  const std::unique_ptr<bool, void (*)(bool*)> clears_running(&running_, [](bool* flag) { *flag = false; });
  running_ = true;
  return run_call(call, [this](std::span<const ArrayView> inputs, const RunOptions& options) {
    return predictor_.run(inputs, options);
  });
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

void Runner::expect_idle() const {
  if (running_) throw std::runtime_error("this predictor is running in another thread; give each thread its own");
}

nb::object RunnerPool::run(const Model& model, RunLimits limits, std::size_t batch_size, const RunCall& call) {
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
  nb::object result = runner->run(call);
  idle_.push_back(std::move(runner));
  return result;
}

}  // namespace weightmap::python
