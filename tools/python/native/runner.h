// Predictors as Python calls them. The GIL guards all that is here, so no lock can be left held by a fork.
#pragma once

#include <weightmap/predictor.h>

#include <chrono>
#include <memory>
#include <vector>

#include "tools/python/native/interpreter.h"

namespace weightmap::python {

/// One predictor and its RNN state.
class Runner {
 public:
  Runner(const Model& model, unsigned threads, std::size_t batch_size, bool streaming);
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;

  /// Runs without the GIL. Unless `prepared`, inputs that don't fit as they are give None rather than an error:
  /// the caller then converts them in Python, a cost that the usual call is spared.
  nb::object run(nb::handle inputs, bool prepared);
  void reset();

  [[nodiscard]] std::size_t batch_size() const { return batch_size_; }

 private:
  Outputs run_unlocked(std::span<const ArrayView> inputs);
  bool should_stop();
  void expect_idle() const;

  Predictor predictor_;
  std::size_t batch_size_;
  ReleasedGil* released_ = nullptr;
  bool running_ = false;
  std::chrono::steady_clock::time_point next_signal_check_;
};

/// Serves calls that carry no state, from any number of threads, with as many runners as overlap.
class RunnerPool {
 public:
  nb::object run(const Model& model, unsigned threads, nb::handle inputs, std::size_t batch_size, bool prepared);

 private:
  std::vector<std::unique_ptr<Runner>> idle_;
};

}  // namespace weightmap::python
