// All that a predictor carries from run to run, and how that leaves and enters it.
#pragma once

#include <weightmap/model.h>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "runtime/src/planner/step.h"

namespace weightmap::executor {

/// What a `PredictorState` holds.
struct SavedState {
  struct Part {
    std::vector<float> values;
    Shape shape;
  };

  // These two decide which parts there are, and what they mean.
  std::uint64_t content_hash = 0;
  bool streaming = false;
  std::vector<Part> parts;
};

class CarriedStates {
 public:
  /// The model must outlive this.
  CarriedStates(const Model& model, bool streaming) : model_(model), streaming_(streaming) {}

  /// Before a run whose plan has `count` states.
  void prepare(std::size_t count);
  [[nodiscard]] std::span<CarriedState> all() { return states_; }
  /// After a run that succeeded.
  void commit() noexcept;
  void reset() noexcept;
  [[nodiscard]] std::size_t memory_bytes() const noexcept;

  // These exchange buffers, so that a steady round of put, run and take allocates nothing. A null state is the start
  // of a stream. One that is refused stays with the caller.
  std::unique_ptr<SavedState> take();
  void put(std::unique_ptr<SavedState>& saved);
  void put_copy(const SavedState* saved);

 private:
  void check_origin(const SavedState& saved) const;
  void exchange(SavedState& saved) noexcept;

  const Model& model_;
  bool streaming_;
  std::vector<CarriedState> states_;
  std::unique_ptr<SavedState> spare_;  // What the last `put` emptied, for the next `take` to fill.
};

}  // namespace weightmap::executor
