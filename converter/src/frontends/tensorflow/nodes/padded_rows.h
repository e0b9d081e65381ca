// Making a dense tensor of a ragged or sparse one.
#pragma once

#include <optional>

#include "converter/src/frontends/tensorflow/evaluation/node_call.h"

namespace weightmap::converter::lowering::tf {

/// The result of an If that pads a matrix with zeros or cuts it, whichever gives its rows a certain length. So does
/// TextVectorization up to TensorFlow 2.5.
std::optional<Value> fold_pad_or_cut(const NodeCall& call, const Function& pads, const Function& cuts);

}  // namespace weightmap::converter::lowering::tf
