// Lowering one step of a loop on placeholders, to learn what any of its steps does.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "converter/src/frontends/tensorflow/loops/loop.h"

namespace weightmap::converter::lowering::tf {

struct Trial {
  /// The loop's variables. One that changes is a placeholder or a `TrialList` before the step.
  Results before;
  Results after;
  /// The ids of the placeholders that start at 0 and grow by 1, and so hold the number of the step.
  std::set<std::int32_t> counters;
  /// The loop runs while the number of the step is below each of these.
  std::vector<Value> bounds;
  std::int32_t first_id = 0;  ///< Of the values that the trial made.

  [[nodiscard]] bool is_counter(const Value& value) const { return counters.contains(value.id); }
  /// Whether a value is the same in every step, and may be used outside the trial.
  [[nodiscard]] bool is_outside(const Value& value) const { return value.constant || value.id < first_id; }
  /// Whether a variable has the same shape after each step, or its shape cannot be read.
  [[nodiscard]] bool keeps_shape(std::size_t variable) const;
  /// Opaque unless lengths alone decide it.
  [[nodiscard]] Length step_count() const;
};

/// Nothing unless the loop only counts up to a bound, and writes none of the model's variables. It leaves no effect.
std::optional<Trial> try_step(Context& context, Loop& loop);

}  // namespace weightmap::converter::lowering::tf
