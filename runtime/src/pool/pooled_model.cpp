#include <weightmap/pooled_model.h>

#include <optional>

#include "runtime/src/container/container.h"
#include "runtime/src/pool/pool_core.h"

namespace weightmap {
namespace {

// `serving` is safe to read, and stays, while the version has a user.
Model model_in_use(const std::shared_ptr<PoolCore>& pool, const std::shared_ptr<ServedFile>& version) {
  const auto release = [pool, version](const Container*) { pool->give_back(*version); };
  return Container::model_of({&container_of(*version->serving), release});
}

// Its model is not one in use, so that it does not keep itself from eviction.
KeptPredictor make_kept_predictor(const Model& serving, const PredictOptions& options) {
  return {Predictor(serving, {.streaming = options.streaming,
                              .batch_size = options.batch_size,
                              .max_scratch_bytes = options.max_scratch_bytes}),
          options.streaming, options.batch_size, options.max_scratch_bytes};
}

}  // namespace

PooledModel::PooledModel(const std::shared_ptr<PoolCore>& pool, std::shared_ptr<ServedFile> file)
    : pool_(pool.get()), file_(std::move(file)), model_(model_in_use(pool, file_)) {}

const GraphInfo& PooledModel::graph() const { return pool_->graph_of(*file_); }

Outputs PooledModel::run(std::span<const ArrayView> inputs, const PredictOptions& options,
                         const RunOptions& limits) const {
  return run_from(nullptr, inputs, options, limits);
}

Outputs PooledModel::run(PredictorState& state, std::span<const ArrayView> inputs, const PredictOptions& options,
                         const RunOptions& limits) const {
  return run_from(&state, inputs, options, limits);
}

Outputs PooledModel::run_from(PredictorState* state, std::span<const ArrayView> inputs, const PredictOptions& options,
                              const RunOptions& limits) const {
  RunOptions merged = limits;
  if (!merged.should_stop) merged.should_stop = options.should_stop;
  if (merged.threads == 0) merged.threads = options.threads;

  KeptPredictors borrowed = pool_->borrow(*file_, options);
  // A new predictor is kept only once it has succeeded, since its first chunk settles which inputs are sequences.
  bool worth_keeping = !borrowed.empty();
  if (borrowed.empty()) borrowed.push_back(make_kept_predictor(*file_->serving, options));
  const OnExit give_back{[&] {
    if (worth_keeping) pool_->keep(*file_, std::move(borrowed));
  }};
  Predictor& predictor = borrowed.front().predictor;
  std::optional<Outputs> outputs;
  try {
    state != nullptr ? predictor.put_state(*state) : predictor.reset();
    outputs = predictor.run(inputs, merged);
  } catch (const Error&) {
    file_->check_intact(model_, pool_->paging());  // Spoiled weights can make a right input seem wrong.
    throw;
  }
  file_->check_intact(model_, pool_->paging());
  if (state != nullptr) *state = predictor.take_state();
  worth_keeping = true;
  return *std::move(outputs);
}

}  // namespace weightmap
