// How the serving signature of a SavedModel relates to its Keras model.
#pragma once

#include <set>
#include <string_view>
#include <utility>

#include "converter/src/frontends/tensorflow/program.h"

namespace weightmap::converter::lowering::tf {

/// Whether Keras made the signature, as a plain call of the model. One that the user passed to `save` may scale the
/// input, decode the output, or do anything else.
bool is_made_by_keras(const Program& program, const Signature& signature);

/// Whether the signature computes nothing outside this name scope. Keras opens one for each model and layer.
bool stays_within_scope(const Program& program, const Signature& signature, std::string_view scope);

/// Pairs of a name scope and an operation that occurs in it, at any depth.
using OperationsByScope = std::set<std::pair<std::string_view, std::string_view>>;

OperationsByScope operations_by_scope(const Program& program, const Signature& signature);

}  // namespace weightmap::converter::lowering::tf
