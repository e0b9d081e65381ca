// The names of each kind of saved operator. One name can mean different things in two dialects, as `Select` and `Mod`
// do, so each has a table of its own, and a name that it does not list is refused.
#pragma once

#include <span>
#include <string_view>

#include "converter/src/frontends/keras/calls/operator_call.h"

namespace weightmap::converter::lowering {

struct NamedAdapter {
  std::string_view name;
  KerasTensors (*lower)(OperatorCall&);
};
using Dialect = std::span<const NamedAdapter>;

constexpr bool has_distinct_names(Dialect dialect) {
  for (std::size_t i = 0; i < dialect.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      if (dialect[i].name == dialect[j].name) return false;
    }
  }
  return true;
}

/// TFOpLambda and SlicingOpLambda. Those of `tf.math`, `tf.nn` and `tf.linalg` go without their module.
Dialect tensorflow_functions();
/// TensorFlowOpLayer.
Dialect tensorflow_nodes();
/// The classes of `keras.ops`.
Dialect keras_operations();
/// The functions of `keras.backend`, for definitions.
Dialect keras_backend_functions();

}  // namespace weightmap::converter::lowering
