// A graph made ready for inputs of given shapes: a list of steps, and a place for every value.
#pragma once

#include <weightmap/model.h>

#include <vector>

#include "runtime/src/planner/step.h"

namespace weightmap::schema {
struct Graph;
}

namespace weightmap::executor {

struct Value {
  Shape shape;
  DType dtype = DType::f32;  ///< f32 or i32; f16 and bf16 for constants.
  Buffer buffer{};
  bool finite = false;  ///< Known to hold no infinity and no NaN.
};

struct Plan {
  struct Placement {
    Buffer buffer;
    std::size_t offset;
  };

  std::vector<Value> inputs;  ///< The caller points their buffers at its data.
  std::vector<Value> outputs;
  std::vector<Step> steps;
  std::vector<void*> buffers;  ///< Constants are filled in; the others are set before a run.
  std::vector<Placement> placements;
  std::size_t scratch_bytes = 0;
  std::vector<Shape> value_shapes;
  std::size_t state_count = 0;
  Cost cost = 0;
};

/// Checks every type and shape, and throws at the first misfit. Allocates nothing that grows with the shapes.
Plan make_plan(const Model& model, const schema::Graph& graph, std::span<const Shape> input_shapes, bool streaming);

}  // namespace weightmap::executor
