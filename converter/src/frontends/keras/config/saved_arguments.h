// The arguments of one call, from an entry of `inbound_nodes`.
#pragma once

#include <functional>
#include <map>

#include "converter/src/frontends/keras/config/architecture.h"
#include "converter/src/io/json/json.h"

namespace weightmap::converter::keras {

/// How a graph turns the config's (layer, node, output) triples into tensors.
struct Linker {
  std::function<bool(std::string_view)> has_layer;
  std::function<TensorRef(const json::Array& triple)> link;
};

/// Whether `value` is (layer, node, output), possibly followed by keyword arguments.
bool is_triple(const json::Value& value);

/// Fills `call.args` and `call.kwargs` in the form that `Call` describes.
void read_arguments(const json::Value& node, const Layer& layer, const Linker& linker, Call& call);

/// In the order in which Keras flattens a dict.
std::map<std::string_view, const json::Value*> sorted_members(const json::Value& object);

/// Nothing unless `value` is a list of integers and nulls.
std::optional<RecordedShape> read_shape(const json::Value& value);

}  // namespace weightmap::converter::keras
