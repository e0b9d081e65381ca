#include "converter/src/frontends/keras/layers/addition.h"

#include <algorithm>

#include "converter/src/graph/refusal.h"
#include "converter/src/operators/arithmetic.h"
#include "converter/src/operators/layout.h"

namespace weightmap::converter::lowering {

std::optional<std::int64_t> misplaced_bias_axis(keras::Quirks& quirks, const Shape& x, const Shape& addend) {
  const auto is_long = [](std::int64_t length) { return length != 1; };
  if (x.size() < 2 || addend.size() > x.size() || std::ranges::count_if(addend, is_long) != 1) return std::nullopt;
  const auto length = std::ranges::find_if(addend, is_long);
  if (*length == kUnknown || (x.back() != *length && x[1] != *length)) return std::nullopt;
  const std::int64_t guessed_axis = x.back() == *length ? std::ssize(x) - 1 : 1;
  const std::int64_t broadcast_axis = std::ssize(x) - (addend.end() - length);
  if (guessed_axis == broadcast_axis || !quirks.has(keras::quirk::add_guesses_bias_axis)) return std::nullopt;
  if (quirks.has(keras::quirk::backend_is_unknown)) {
    refuse("it adds ", shape_text(addend), " to ", shape_text(x), ", which Keras does along axis ", guessed_axis,
           " on TensorFlow and along axis ", broadcast_axis, " on the other backends: add 'backend' to the top level ",
           "of the config's JSON, and pass that as --architecture");
  }
  return guessed_axis;
}

Value keras_add(keras::Quirks& quirks, const Value& x, const Value& addend) {
  const std::optional<std::int64_t> axis = misplaced_bias_axis(quirks, x.shape, addend.shape);
  if (!axis) return x + addend;
  Lengths lengths(x.rank() - *axis, 1);
  lengths.front() = x.shape[*axis];
  return x + reshape(addend, lengths);
}

}  // namespace weightmap::converter::lowering
