#include <algorithm>

#include "converter/src/graph/items.h"
#include "converter/src/graph/passes/passes.h"
#include "schema/operations.h"

namespace weightmap::converter::lowering {
namespace {

using Operation = MutableGraph::Operation;

bool is_text(const Operation& operation) {
  return schema::class_of(operation.kind.type) == schema::OperationClass::text;
}

bool passes_bits_on(const MutableGraph& graph, const Operation& operation, std::size_t input) {
  if (const schema::CastT* cast = operation.kind.AsCast()) return cast->wide;
  const bool computes = operation.kind.type == schema::Kind::Binary && graph.values[operation.outputs.front()].is_int;
  return computes || moves_cells(operation.kind.type, input);
}

/// For each value, whether its elements reach an operation to which all their bits matter.
std::vector<bool> find_ids(const MutableGraph& graph, const std::vector<std::int32_t>& readers) {
  std::vector<bool> ids(graph.values.size());
  for (auto operation = graph.operations.rbegin(); operation != graph.operations.rend(); ++operation) {
    if (!MutableGraph::is_live(*operation, readers)) continue;
    for (std::size_t i = 0; i < operation->inputs.size(); ++i) {
      const bool passes = ids[operation->outputs.front()] && passes_bits_on(graph, *operation, i);
      if (operation->inputs[i] >= 0 && (passes || is_text(*operation))) ids[operation->inputs[i]] = true;
    }
  }
  return ids;
}

}  // namespace

void choose_integer_widths(MutableGraph& graph) {
  const std::vector<std::int32_t> readers = graph.readers();
  const std::vector<bool> ids = find_ids(graph, readers);
  for (MutableGraph::Port& input : graph.inputs) {
    input.wide = ids[input.value] && (exceeds_int32(input.dtype) || input.dtype == DType::f64);
  }
  const bool has_longs = std::ranges::any_of(graph.operations, [&](const Operation& operation) {
    return is_text(operation) && MutableGraph::is_live(operation, readers);
  });
  std::vector<std::int32_t> replacements(graph.values.size(), -1);
  for (Operation& operation : graph.operations) {
    schema::CastT* cast = operation.kind.AsCast();
    if (cast == nullptr) continue;
    const std::int32_t input = operation.inputs.front();
    cast->wide = cast->wide && ids[operation.outputs.front()];
    if (!has_longs && cast->to_int && graph.values[input].is_int) replacements[operation.outputs.front()] = input;
  }
  graph.replace_uses(replacements);
}

}  // namespace weightmap::converter::lowering
