// A container's graph, after the checks that need no input shapes.
#pragma once

#include <weightmap/graph.h>
#include <weightmap/model.h>

#include <span>
#include <string_view>

#include "runtime/src/base/dtype_traits.h"
#include "schema/operations.h"

namespace weightmap::graph {

/// Returns the graph once it is known to be a sound FlatBuffer of known operations, in which each operation has
/// its inputs and every value is defined once, before it is used. The planner checks types and shapes.
const schema::Graph& checked_graph(const Model& model);
/// The same for a graph outside a container, whose constants may name `tensor_count` tensors. `path` is for messages.
const schema::Graph& checked_graph(std::span<const std::byte> bytes, std::string_view path, std::size_t tensor_count);

/// An absent vector is empty.
template <typename T>
std::span<const T> span_of(const flatbuffers::Vector<T>* vector) {
  return vector == nullptr ? std::span<const T>() : std::span<const T>(vector->data(), vector->size());
}

inline std::string_view text_of(const flatbuffers::String* text) { return {text->c_str(), text->size()}; }

/// "Conv", "Dense", ...; the function's name for elementwise operations.
const char* kind_name(const schema::Operation& operation);

/// For a message about a bad value: "layer 'embedding' (Gather), fed by input 'words'".
std::string describe_failing(const schema::Graph& graph, std::uint32_t operation);

inline DType dtype_of(const schema::Port& port) { return static_cast<DType>(port.dtype()); }

std::vector<Port> describe_ports(const flatbuffers::Vector<flatbuffers::Offset<schema::Port>>& ports);

}  // namespace weightmap::graph
