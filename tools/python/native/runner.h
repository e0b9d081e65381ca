// Predictors as Python calls them. They are guarded by the GIL and have no mutex, which a fork could leave locked.
#pragma once

#include <weightmap/pooled_model.h>
#include <weightmap/predictor.h>

#include <memory>
#include <optional>
#include <vector>

#include "tools/python/native/interpreter.h"

namespace weightmap::python {

/// What all predictions of a model may use.
struct RunLimits {
  unsigned threads;
  std::size_t scratch_bytes;
};

/// One try at a prediction. The first passes the user's inputs as they are, and gets None if they don't fit. The caller
/// then converts them in Python and tries again with `prepared`, where a misfit is an error.
struct RunCall {
  nb::handle inputs;
  bool prepared;
  std::optional<double> timeout;  ///< In seconds.
  nb::handle progress{};          ///< Unless null or None, it is called now and then with the examples done and in all.
};

/// Runs on the pool's idle predictors, without the GIL.
nb::object run_pooled(const PooledModel& model, RunLimits limits, std::size_t batch_size, const RunCall& call);

/// A list of (layer, array), for each operation that gives numbers. `inputs` are prepared.
nb::list observe_run(const Model& model, RunLimits limits, nb::handle inputs);

/// One predictor and its state.
class Runner {
 public:
  Runner(const Model& model, RunLimits limits, std::size_t batch_size, bool streaming);
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;

  /// Runs without the GIL.
  nb::object run(const RunCall& call);
  void reset();
  PredictorState take_state();
  void put_state(const PredictorState& state);

  [[nodiscard]] std::size_t batch_size() const { return batch_size_; }

 private:
  void expect_idle() const;

  Predictor predictor_;
  std::size_t batch_size_;
  bool running_ = false;
};

/// Serves calls that carry no state, from any number of threads, with as many runners as overlap.
class RunnerPool {
 public:
  nb::object run(const Model& model, RunLimits limits, std::size_t batch_size, const RunCall& call);

 private:
  std::vector<std::unique_ptr<Runner>> idle_;
};

}  // namespace weightmap::python
