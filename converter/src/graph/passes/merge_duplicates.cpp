#include <string>
#include <unordered_map>

#include "converter/src/graph/passes/passes.h"
#include "converter/src/graph/passes/rewriter.h"

namespace weightmap::converter::lowering {
namespace {

template <typename T>
void append_bytes(std::string& text, T value) {
  text.append(reinterpret_cast<const char*>(&value), sizeof value);
}

/// Equal for operations that must give equal results.
std::string identity_of(Rewriter& graph, const Rewriter::Operation& operation, flatbuffers::FlatBufferBuilder& buffer) {
  std::string key;
  append_bytes(key, operation.kind.type);
  append_bytes(key, narrow(std::ssize(operation.inputs)));
  for (const ValueId input : operation.inputs) {
    // TensorFlow has a node for each mention of a number.
    if (const auto number = graph.scalar(input)) {
      key += {graph.is_int(input) ? 'i' : 'f', static_cast<char>(graph.rank(input))};
      append_bytes(key, *number);
    } else {
      append_bytes(key += '%', input);
    }
  }
  for (const Length& length : operation.lengths) key += length.text() + ',';
  buffer.Clear();
  buffer.Finish(operation.kind.Pack(buffer));
  return (key += ':').append(reinterpret_cast<const char*>(buffer.GetBufferPointer()), buffer.GetSize());
}

}  // namespace

void merge_duplicates(MutableGraph& graph) {
  std::unordered_map<std::string, ValueId> results;
  flatbuffers::FlatBufferBuilder buffer;
  Rewriter::sweep(graph, [&](Rewriter& rewriter, const Rewriter::Operation& operation) {
    const auto [first, is_new] =
        results.try_emplace(identity_of(rewriter, operation, buffer), operation.outputs.front());
    return is_new ? kNoValue : first->second;
  });
}

}  // namespace weightmap::converter::lowering
