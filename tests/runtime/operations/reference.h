// Shorthand for running one small graph.
#pragma once

#include "tests/support/catch.h"
#include "tests/support/graph_builder.h"

namespace weightmap::test {

using Floats = std::vector<float>;
using Ints = std::vector<std::int32_t>;

inline std::vector<float> counting(const Lengths& shape) {
  Floats values = noise(shape);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i);
  return values;
}

/// Runs a model of one input whole, then two examples at a time. Both must agree; returns whether the second was cut.
inline bool splits(const Model& model, const Lengths& shape) {
  const Floats x = noise(shape);
  const Outputs whole = Predictor(model, {.batch_size = static_cast<std::size_t>(shape[0])}).run({{x, shape}});
  bool cut = false;
  const Outputs pieces =
      Predictor(model, {.batch_size = 2, .should_stop = [&] { return !(cut = true); }}).run({{x, shape}});
  CHECK(shape_of(pieces[0]) == shape_of(whole[0]));
  CHECK(relative_error(values_of(pieces[0]), values_of(whole[0])) < 1e-6);
  return cut;
}

}  // namespace weightmap::test
