// The tensors that a layer is called on, and their masks.
#pragma once

#include <list>
#include <optional>
#include <vector>

#include "converter/src/frontends/keras/config/quirks.h"
#include "converter/src/frontends/keras/layers/call_arguments.h"
#include "converter/src/graph/builder.h"

namespace weightmap::converter::lowering {

/// Whether the layer's dtype is a floating-point type or policy, or is not stated.
bool computes_in_float(const keras::Layer& layer);

/// A layer gets this from `LayerCall::finish_options`.
class LayerInputs {
 public:
  LayerInputs(const keras::Layer& layer, CallArguments& arguments, GraphBuilder& graph, keras::Quirks& quirks)
      : layer_(layer), arguments_(arguments), graph_(graph), quirks_(quirks) {}

  /// At least one.
  std::vector<KerasTensor*> all();
  KerasTensor& only();
  /// The only input, cast to a float.
  Value only_float();
  /// The result of a layer that does nothing but make its only input a float.
  KerasTensor unchanged();

  /// The tensors in any argument of the call, where an array that the config holds counts as one too.
  std::vector<KerasTensor*> tensors_in(const Operand& operand);
  /// The first of those; refuses an argument that has none.
  KerasTensor& first_in(const Operand& operand);

  /// The mask that the layer applies to input `position`: the call's `mask` argument, or else the tensor's own.
  std::optional<Value> mask(std::size_t position = 0);
  /// The mask of the first input that a layer hands on to its output, which need not be the one that it applies.
  std::optional<Value> mask_to_pass_on();

 private:
  std::optional<Value> own_mask(std::size_t position);

  const keras::Layer& layer_;
  CallArguments& arguments_;
  GraphBuilder& graph_;
  keras::Quirks& quirks_;
  std::list<KerasTensor> arrays_;  ///< Constants of the config that were handed out as tensors.
};

}  // namespace weightmap::converter::lowering
