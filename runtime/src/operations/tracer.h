// Follows one axis of the inputs, the batch or time, through a planned graph. It stops at the first operation that
// mixes the axis's cells or whose meaning depends on its length, and in any doubt.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "runtime/src/planner/plan.h"
#include "schema/operations.h"

namespace weightmap::executor {

/// How a value relates to the followed axis.
struct Trace {
  enum State : std::uint8_t {
    absent,
    present,
    /// An RNN's last output, or computed from it. Once all chunks are in, it is that of the whole sequence.
    summarised,
    /// Its shape has the axis, but its elements change when the axis is cut, so only its shape may be read.
    shape_only,
    /// From `Lengths`, with elements that change when the axis is cut. It may only be a planned input.
    varying_lengths,
  };

  State state = absent;
  int axis = 0;
  /// A reshape can merge the followed axis with its neighbours. This many cells of `axis` make one of its own.
  Index inner = 1;
  /// Causal padding makes a chunk longer: this many of its last cells are also the first of the next chunk.
  Index overlap = 0;

  [[nodiscard]] bool has_axis() const { return state == present || state == shape_only; }
  [[nodiscard]] Trace on_axis(int other) const { return {state, other, inner, overlap}; }
  bool operator==(const Trace&) const = default;
};

/// The trace of an operation's outputs, or nothing if the operation needs the whole axis.
using Followed = std::optional<Trace>;

inline Followed follow_if(bool condition, const Trace& trace) { return condition ? Followed(trace) : std::nullopt; }

/// A length, and how it changes with that of the followed axis.
struct TracedLength {
  enum Growth : std::uint8_t {
    fixed,
    proportional,  ///< The same whole multiple of the followed length, whatever that is.
    shifted,       ///< Such a multiple plus `offset`.
    other,
  };

  Index value = 0;
  Growth growth = fixed;
  Index offset = 0;
};

class Tracer {
 public:
  /// Follows `input_axis` of the inputs that are marked in `followed`. Axis 1 is time. It may be cut only at
  /// multiples of `period` cells, which count as one cell of the followed axis.
  Tracer(const schema::Graph& graph, const Plan& plan, int input_axis, const std::vector<bool>& followed,
         Index period = 1);

  /// The first operation that needs the whole axis, if any.
  const schema::Operation* find_obstacle();
  /// After that: why it does, if its rule said.
  [[nodiscard]] const std::string& reason() const { return reason_; }
  /// Or, if there is none: whether a value's axis 0 is just the followed axis.
  [[nodiscard]] bool leads(std::int32_t value) const;
  [[nodiscard]] const Histories& histories() const { return histories_; }
  /// The largest number that divides every value's `inner`. The period may be that many times too long.
  [[nodiscard]] Index common_inner() const;

  // The rest is for an operation's rule, `follow`. A rule is asked only if some input depends on the followed axis,
  // or if the operation may keep state. Its data inputs are then absent, present or summarised, but not both of the
  // last two.

  [[nodiscard]] const schema::Operation& operation() const { return *operation_; }
  [[nodiscard]] bool in_time() const { return in_time_; }
  /// That of the followed axis in this plan.
  [[nodiscard]] Index length() const { return length_; }
  [[nodiscard]] std::size_t input_count() const { return operation_->inputs()->size(); }
  [[nodiscard]] bool has_input(std::size_t input) const;
  /// Absent for an input that is left out.
  [[nodiscard]] Trace trace(std::size_t input) const;
  [[nodiscard]] const Shape& shape(std::size_t input) const;
  [[nodiscard]] const Shape& output_shape() const;

  /// Whether an input's `axis`, which may be negative, holds the followed axis.
  [[nodiscard]] bool is_followed(std::size_t input, Index axis) const;
  /// Whether time is followed, and the input's axis holds the steps in order, merged with no axis outside them.
  [[nodiscard]] bool has_steps(std::size_t input) const;
  [[nodiscard]] TracedLength axis_length(std::size_t input, Index axis) const;
  /// The elements of a planned input.
  [[nodiscard]] const std::vector<TracedLength>& planned(std::size_t input) const;

  /// The first input's trace, if `condition` holds and no other input depends on the followed axis.
  [[nodiscard]] Followed first_input_if(bool condition) const;
  /// For inputs that are broadcast together: those that have the axis must agree on its place, and the others must
  /// be repeated along it.
  [[nodiscard]] Followed broadcast() const;

  /// Stops here, with a reason for the user, such as "its padding is not causal".
  Followed needs_whole(std::string reason);
  /// Has a stream put that many earlier cells in front of the first input, which `has_steps`.
  void keep_history(Index cells) { histories_[position_] = {trace(0).axis, cells, trace(0).overlap}; }
  /// Gives one output another trace than the one that the rule returns.
  void set_output(std::size_t position, const Trace& trace) { exceptions_.emplace_back(position, trace); }
  /// For `Lengths`: the elements of its output.
  void set_planned(std::vector<TracedLength> elements);

 private:
  [[nodiscard]] const schema::Operation* unreadable_input() const;
  Followed follow_current();
  [[nodiscard]] bool accounts_for_overlap(const Trace& result) const;
  const schema::Operation* find_obstacle_at_outputs();

  const schema::Graph& graph_;
  const Plan& plan_;
  bool in_time_;
  Index length_ = 0;
  std::vector<Trace> traces_;
  /// For each value whose elements must not be read, the operation that made it.
  std::unordered_map<std::int32_t, const schema::Operation*> unreadable_;
  std::unordered_map<std::int32_t, std::vector<TracedLength>> planned_;
  std::vector<std::pair<std::size_t, Trace>> exceptions_;
  Histories histories_;
  std::string reason_;
  std::uint32_t position_ = 0;
  const schema::Operation* operation_ = nullptr;
};

}  // namespace weightmap::executor
