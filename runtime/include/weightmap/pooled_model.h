#pragma once

#include <weightmap/array.h>
#include <weightmap/graph.h>
#include <weightmap/lifetime.h>
#include <weightmap/model.h>
#include <weightmap/predictor.h>
#include <weightmap/predictor_state.h>

#include <memory>
#include <span>
#include <utility>

namespace weightmap {

class PoolCore;
class ServedFile;

/// A model of a `ModelPool`, in use while any copy lives. It runs on the pool's idle predictors, so a request with
/// known shapes checks and plans nothing. Cheap to copy, safe to share between threads, and it may outlive the pool.
class PooledModel {
 public:
  /// Stands for a model's content, as a stream needs between its chunks. It keeps the file mapped, but not in use.
  class Version {
    friend class ModelPool;
    friend class PooledModel;
    explicit Version(std::shared_ptr<ServedFile> file) noexcept : file_(std::move(file)) {}

    std::shared_ptr<ServedFile> file_;
  };

  [[nodiscard]] const Model& model() const noexcept WEIGHTMAP_LIFETIMEBOUND { return model_; }
  [[nodiscard]] Version version() const noexcept { return Version(file_); }
  /// As `describe_graph`, but computed once.
  [[nodiscard]] const GraphInfo& graph() const WEIGHTMAP_LIFETIMEBOUND;

  /// As `Predictor::run` from the initial state. `options.profile` and `options.observe` are ignored.
  Outputs run(std::span<const ArrayView> inputs, const PredictOptions& options = {},
              const RunOptions& limits = {}) const;
  /// Goes on from `state` and updates it. A failed run leaves it as it was.
  Outputs run(PredictorState& state, std::span<const ArrayView> inputs, const PredictOptions& options = {},
              const RunOptions& limits = {}) const;

 private:
  friend class ModelPool;
  /// Takes over one of the file's users.
  PooledModel(const std::shared_ptr<PoolCore>& pool, std::shared_ptr<ServedFile> file);
  Outputs run_from(PredictorState* state, std::span<const ArrayView> inputs, const PredictOptions& options,
                   const RunOptions& limits) const;

  PoolCore* pool_;  // `model_` keeps it alive.
  std::shared_ptr<ServedFile> file_;
  Model model_;
};

}  // namespace weightmap
