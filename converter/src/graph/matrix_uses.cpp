#include "converter/src/graph/matrix_uses.h"

#include <algorithm>

namespace weightmap::converter::lowering {
namespace {

constexpr TensorUse kNeedsFloats{.matrix_columns = -1};

/// Whether a Slice keeps whole rows that follow each other, and so moves no data.
bool keeps_whole_rows(const MutableGraph& graph, const MutableGraph::Operation& operation) {
  const Lengths& from = graph.values[operation.inputs.front()].lengths;
  const Lengths& to = graph.values[operation.outputs.front()].lengths;
  const auto is_same = [](const Length& a, const Length& b) { return a.number() && a.number() == b.number(); };
  return !from.empty() && std::equal(from.begin() + 1, from.end(), to.begin() + 1, to.end(), is_same) &&
         std::ranges::all_of(operation.kind.AsSlice()->intervals, [](const auto& each) { return each.step() == 1; });
}

TensorUse use_of_input(const MutableGraph& graph, const MutableGraph::Operation& operation, std::size_t position,
                       const std::vector<TensorUse>& uses) {
  using schema::Kind;
  const Kind kind = operation.kind.type;
  if (kind == Kind::Lengths || kind == Kind::Positions || (kind == Kind::Reshape && position > 0)) return {};
  if (position == 0 && (kind == Kind::Reshape || (kind == Kind::Slice && keeps_whole_rows(graph, operation)))) {
    return uses[operation.outputs.front()];
  }
  const Lengths& lengths = graph.values[operation.inputs[position]].lengths;
  const std::int64_t columns = lengths.size() < 2 ? -1 : lengths.back().number().value_or(-1);
  const bool is_depthwise = kind == Kind::Conv && operation.kind.AsConv()->groups > 1 && columns > 0 &&
                            lengths[lengths.size() - 2].number() == 1;
  if (is_depthwise) return kNeedsFloats;
  const bool is_table = kind == Kind::Gather && operation.kind.AsGather()->axis == 0 && position == 0;
  const bool is_transposed =
      kind == Kind::ConvTranspose || (kind == Kind::MatMul && operation.kind.AsMatMul()->transpose_b);
  if (is_table || (is_transposed && position == 1)) return {.matrix_columns = columns, .by_rows = true};
  const bool is_kernel = kind == Kind::Recurrent
                             ? position == 1 || position == 2 || position == 7 || position == 8
                             : position == 1 && (kind == Kind::Dense || kind == Kind::Conv || kind == Kind::MatMul);
  return is_kernel ? TensorUse{.matrix_columns = columns} : kNeedsFloats;
}

}  // namespace

std::vector<TensorUse> matrix_uses(const MutableGraph& graph) {
  std::vector<TensorUse> uses(graph.values.size());
  for (const MutableGraph::Port& port : graph.outputs) uses[port.value] = kNeedsFloats;
  for (auto operation = graph.operations.rbegin(); operation != graph.operations.rend(); ++operation) {
    for (std::size_t i = 0; i < operation->inputs.size(); ++i) {
      if (operation->inputs[i] < 0) continue;
      const TensorUse own = use_of_input(graph, *operation, i, uses);
      TensorUse& use = uses[operation->inputs[i]];
      if (own.matrix_columns == 0 || use.matrix_columns < 0) continue;
      use.matrix_columns = own.matrix_columns;
      use.by_rows = use.by_rows || own.by_rows;
    }
  }
  for (TensorUse& use : uses) use.matrix_columns = std::max<std::int64_t>(use.matrix_columns, 0);
  return uses;
}

}  // namespace weightmap::converter::lowering
