// Dense lets a bias and an activation join it. MatMul can read its second matrix transposed.
#include <algorithm>

#include "converter/src/graph/passes/passes.h"
#include "converter/src/graph/passes/rewriter.h"

namespace weightmap::converter::lowering {
namespace {

/// What a Transpose of just the last two axes makes `value` from.
ValueId untransposed_matrices(const Rewriter& graph, ValueId value) {
  const Rewriter::Operation* operation = graph.producer(value);
  if (operation == nullptr || operation->kind.type != schema::Kind::Transpose || graph.rank(value) < 2) return kNoValue;
  std::vector<std::int32_t> order = operation->kind.AsTranspose()->order;
  std::swap(order.back(), order[order.size() - 2]);
  return std::ranges::is_sorted(order) ? operation->inputs.front() : kNoValue;
}

ValueId emit_transposed_matrices(Rewriter& graph, ValueId x) {
  schema::TransposeT table;
  table.order = narrow(count_from(0, graph.rank(x)));
  Lengths lengths = graph.lengths(x);
  std::swap(table.order.back(), table.order[lengths.size() - 2]);
  std::swap(lengths.back(), lengths[lengths.size() - 2]);
  return graph.emit(kind_of(std::move(table)), {x}, std::move(lengths));
}

ValueId emit_matmul(Rewriter& graph, ValueId a, ValueId b, bool transposed, Lengths result) {
  schema::MatMulT table;
  table.transpose_b = transposed;
  return graph.emit(kind_of(table), {a, b}, std::move(result));
}

ValueId better_matmul(Rewriter& graph, const Rewriter::Operation& operation) {
  const ValueId a = operation.inputs[0];
  ValueId b = operation.inputs[1];
  bool transposed = operation.kind.AsMatMul()->transpose_b;
  const Lengths result = graph.lengths(operation.outputs.front());
  const ValueId source = untransposed_matrices(graph, b);
  if (source != kNoValue && (transposed || graph.readers(b) == 1 || graph.is_constant(b))) {
    b = source;
    transposed = !transposed;
  }
  const Lengths matrix(graph.lengths(b).end() - 2, graph.lengths(b).end());
  const std::int64_t count = graph.element_count(b);
  const bool is_one_matrix = graph.is_constant(b) && graph.rank(b) <= graph.rank(a) && matrix[0] * matrix[1] == count;
  if (!is_one_matrix || (transposed && count > kLargestCopiedConstant)) {
    return b == operation.inputs[1] ? kNoValue : emit_matmul(graph, a, b, transposed, result);
  }
  ValueId kernel = graph.rank(b) == 2 ? b : graph.emit_reshape(b, matrix);
  if (transposed) kernel = emit_transposed_matrices(graph, kernel);
  return graph.emit(kind_of(schema::DenseT()), {a, kernel}, result);
}

/// As where a language model scores its words with its own embeddings.
ValueId dense_in_place(Rewriter& graph, const Rewriter::Operation& operation) {
  const ValueId x = operation.inputs[0];
  const ValueId weight = untransposed_matrices(graph, operation.inputs[1]);
  if (weight == kNoValue || graph.element_count(weight) <= kLargestCopiedConstant || graph.rank(x) < 2) return kNoValue;
  const Lengths result = graph.lengths(operation.outputs.front());
  const ValueId product = emit_matmul(graph, x, weight, true, result);
  const ValueId bias = optional_input(operation, 2);
  return bias == kNoValue ? product : graph.emit_binary(schema::BinaryFunction::add, product, bias, result);
}

/// The transpose of a b' is b a'. Keras's attention multiplies keys by queries, and then turns the scores round.
ValueId swapped_product(Rewriter& graph, ValueId result, bool could_stream) {
  const Rewriter::Operation* product = graph.sole_producer(untransposed_matrices(graph, result));
  if (product == nullptr || product->kind.type != schema::Kind::MatMul) return kNoValue;
  ValueId b = product->inputs[1];
  const bool transposed = product->kind.AsMatMul()->transpose_b;
  const Rewriter::Operation* before = graph.sole_producer(b);
  if (!transposed && (before == nullptr || before->kind.type != schema::Kind::Transpose)) return kNoValue;
  const Lengths lengths = graph.lengths(result);
  // A stream can run along the rows of the first matrix alone, but not along those of the second.
  const bool rows_may_stream =
      could_stream && !lengths.back().number() && lengths.back() != lengths[lengths.size() - 2];
  if (rows_may_stream || graph.is_constant(b)) return kNoValue;
  if (!transposed) b = emit_transposed_matrices(graph, b);  // `cancel_transposes` joins it with the one before.
  Rewriter::Operation swapped = *product;
  swapped.inputs = {b, product->inputs[0]};
  swapped.kind.AsMatMul()->transpose_b = true;
  const ValueId direct = graph.emit(std::move(swapped), lengths);
  const ValueId better = better_matmul(graph, *graph.producer(direct));
  return better == kNoValue ? direct : better;
}

}  // namespace

void choose_products(MutableGraph& graph) {
  const bool could_stream = graph.could_stream();
  Rewriter::sweep(graph, [&](Rewriter& rewriter, const Rewriter::Operation& operation) {
    if (operation.kind.type == schema::Kind::Transpose)
      return swapped_product(rewriter, operation.outputs.front(), could_stream);
    if (operation.kind.type == schema::Kind::MatMul) return better_matmul(rewriter, operation);
    return operation.kind.type == schema::Kind::Dense ? dense_in_place(rewriter, operation) : kNoValue;
  });
}

}  // namespace weightmap::converter::lowering
