// The sequences and masks of which a loop's step reads one position.
#pragma once

#include <optional>

#include "converter/src/frontends/tensorflow/loops/trial.h"

namespace weightmap::converter::lowering::tf {

struct Sequence {
  Value steps;            ///< With the batch first, and then the steps.
  bool reversed = false;  ///< The loop reads them last to first.

  [[nodiscard]] Value in_order_of_reading() const;
};

/// For a value that has the batch first apart from `step_axis`. It takes back the transposition and the reversal
/// by which a graph prepares a sequence for a loop.
Sequence as_sequence(Value whole, std::int64_t step_axis);

/// The sequence of which `item` is the current step.
std::optional<Sequence> sequence_behind(const Trial& trial, const Value& item);

/// For each example and step, whether the step is real.
struct StepMask {
  /// Truth values, or without a `step_axis` the number of real steps of each example.
  Value source;
  std::optional<std::int64_t> step_axis;

  /// [batch, steps]
  [[nodiscard]] Sequence sequence(const Length& steps) const;
  bool operator==(const StepMask& other) const { return source.id == other.source.id && step_axis == other.step_axis; }
};

/// A choice between two matrices, row by row.
struct MaskedChoice {
  StepMask mask;
  Value if_real;
  Value if_masked;
};

std::optional<MaskedChoice> masked_choice_in(const Trial& trial, const Value& result);

/// How a loop's number of steps relates to the length of its sequences.
struct LoopExtent {
  /// If set, the loop may stop early, but only once it is past each of these lengths.
  std::optional<StepMask> stops_after;
};

/// Nothing if the loop is not known to run over exactly `steps`.
std::optional<LoopExtent> extent_of(const Trial& trial, const Length& steps);

}  // namespace weightmap::converter::lowering::tf
