// A graph made ready for inputs of given shapes: a list of steps, and a place for every value.
#pragma once

#include <weightmap/predictor.h>

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "runtime/src/planner/step.h"

namespace weightmap::executor {

/// What the cells of a value stand for, if they are handles into the `Arena`. No operation makes a handle of a number.
enum class Handles : std::uint8_t { none, longs, strings, long_rows, string_rows };

constexpr bool are_rows(Handles handles) { return handles == Handles::long_rows || handles == Handles::string_rows; }
constexpr bool are_text(Handles handles) { return handles == Handles::strings || handles == Handles::string_rows; }

/// What a plan knows of the operations that `schema::measures_rows`, and who watches it.
struct Staging {
  /// The longest row that each of them gets, in their order.
  std::span<const Index> longest_rows{};
  /// If set, the plan ends before this one, and its only output is that operation's rows.
  std::optional<std::uint32_t> last{};
  /// If set, it gets a step after each operation. It must outlive the plan.
  const decltype(PredictOptions::observe)* observer = nullptr;
};

struct PlannedValue {
  Shape shape;
  DType dtype = DType::f32;  ///< f32 or i32; for a constant, also that of another `kernels::Encoding`.
  Buffer buffer{};
  bool finite = false;              ///< Known to hold no infinity and no NaN.
  Handles handles = Handles::none;  ///< If there are any, `dtype` is i32.

  [[nodiscard]] PlannedValue with_shape(const Shape& other) const { return {other, dtype, buffer, finite, handles}; }
  /// How kernels read it. They can move an int as the bits of a float.
  [[nodiscard]] kernels::Encoding encoding() const {
    return kernels::find_encoding(dtype).value_or(kernels::Encoding::f32);
  }
};

/// The causal padding of an operation's first input, which a stream fills with earlier steps.
struct History {
  int axis = 0;
  Index cells = 0;
  Index overlap = 0;  ///< The input's `Trace::overlap`.
};
/// By the position of the operation.
using Histories = std::map<std::uint32_t, History>;

struct Plan {
  struct Placement {
    Buffer buffer;
    std::size_t offset;
  };

  std::vector<PlannedValue> inputs;  ///< The caller points their buffers at its data.
  std::vector<PlannedValue> outputs;
  std::vector<Step> steps;
  std::vector<void*> buffers;  ///< Constants are filled in; the others are set before a run.
  /// What the buffers of 8-bit constants point to.
  std::vector<std::unique_ptr<kernels::QuantizedMatrix>> quantized;
  std::vector<Placement> placements;
  std::size_t scratch_bytes = 0;
  /// Positions of the outputs whose buffers are exactly what the caller gets, and so may lie in the caller's results.
  std::vector<std::size_t> direct_outputs;
  /// Those buffers come last in the scratch memory. This is its size without them.
  std::size_t working_bytes = 0;
  std::vector<Shape> value_shapes;
  std::size_t state_count = 0;
  Cost cost = 0;
  /// Whether several threads may run the steps at once, each with buffers of its own. They have no arena then.
  bool runs_may_overlap = true;

  void*& address(Buffer buffer) { return buffers[static_cast<std::size_t>(buffer)]; }
  /// Points the scratch buffers among `addresses`, which are `buffers` or a copy, into a block: one of `scratch_bytes`
  /// for all, and one of `working_bytes` for all but the direct outputs.
  void place_scratch(std::span<void*> addresses, std::byte* block, bool with_direct_outputs) const {
    const std::size_t count = placements.size() - (with_direct_outputs ? 0 : direct_outputs.size());
    for (const auto& [buffer, offset] : std::span(placements).first(count)) {
      addresses[static_cast<std::size_t>(buffer)] = block + offset;
    }
  }
};

}  // namespace weightmap::executor
