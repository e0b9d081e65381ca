// The inputs of a model: those of the graph for the outermost one, and the caller's tensors for a nested one.
#pragma once

#include <string>
#include <vector>

#include "converter/src/frontends/keras/layers/layer_call.h"

namespace weightmap::converter::lowering {

/// Keras checks the batch size only of a stateful model, but an operator may count on it.
bool needs_declared_batch(const keras::Architecture& architecture);

/// Makes an InputLayer an input of the graph. Unless `keep_batch`, it takes any batch size.
Value declare_input(ModelContext& context, const keras::ModelPort& port, const keras::Layer& input, bool keep_batch);

/// What a nested model's call passes in, with an entry for each of `keras::Graph::inputs`.
struct NestedInputs {
  std::vector<KerasTensor*> outer;  ///< The caller's tensors.
  KerasTensors inner;               ///< The same as the model's layers see them, and with the masks that they get.
};

/// Reads the inputs and the `mask` of a call that is not blocked.
NestedInputs enter_nested_model(ModelContext& context, const keras::Graph& model, CallArguments& arguments);

}  // namespace weightmap::converter::lowering
