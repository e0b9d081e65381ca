// LayerNorm, RMSNorm and softmax, where they are written with reductions over the last axes.
#include <algorithm>
#include <cmath>

#include "converter/src/graph/passes/passes.h"
#include "converter/src/graph/passes/polynomial.h"

namespace weightmap::converter::lowering {
namespace {

using schema::BinaryFunction;
using schema::ReduceFunction;
using schema::UnaryFunction;

/// What `function` reduces to `value`, over just its last `axes` axes, which it keeps.
ValueId reduced_rows(const Rewriter& graph, ValueId value, ReduceFunction function, std::int64_t axes) {
  const Rewriter::Operation* operation = graph.producer(value);
  const schema::ReduceT* reduce = operation == nullptr ? nullptr : operation->kind.AsReduce();
  if (reduce == nullptr || reduce->function != function || !reduce->keep_axes) return kNoValue;
  const std::int64_t rank = graph.rank(value);
  return reduce->axes == narrow(count_from(rank - axes, rank)) ? operation->inputs.front() : kNoValue;
}

/// The mean square of the rows of `x`, about their `mean` if there is one.
struct Spread {
  ValueId x = kNoValue;
  ValueId mean = kNoValue;
  std::int64_t axes = 0;
};

/// Each way to read `variance`: that of a difference is also the plain mean square of that difference.
std::vector<Spread> spreads_behind(const Rewriter& graph, ValueId variance) {
  if (const ValueId unclipped = graph.operand(variance, UnaryFunction::clip); unclipped != kNoValue) {
    const schema::UnaryT& clip = *graph.producer(variance)->kind.AsUnary();
    if (clip.alpha == 0 && std::isinf(clip.beta) && clip.beta > 0) variance = unclipped;
  }
  const auto [mean_square, square_of_mean] = graph.operands(variance, BinaryFunction::subtract);
  const ValueId reduced = mean_square == kNoValue ? variance : mean_square;
  const Rewriter::Operation* reduction = graph.producer(reduced);
  if (reduction == nullptr || reduction->kind.type != schema::Kind::Reduce) return {};
  const std::int64_t axes = std::ssize(reduction->kind.AsReduce()->axes);
  const ValueId squares = reduced_rows(graph, reduced, ReduceFunction::mean, axes);
  const ValueId squared = graph.operand(squares, UnaryFunction::square);

  std::vector<Spread> found;
  const auto add_centred = [&](ValueId x, ValueId mean) {
    if (x != kNoValue && reduced_rows(graph, mean, ReduceFunction::mean, axes) == x) found.push_back({x, mean, axes});
  };
  if (mean_square != kNoValue) {
    add_centred(squared, graph.operand(square_of_mean, UnaryFunction::square));
    return found;
  }
  const auto [a, b] = squared == kNoValue ? graph.operands(squares, BinaryFunction::squared_difference)
                                          : graph.operands(squared, BinaryFunction::subtract);
  add_centred(a, b);
  add_centred(b, a);
  if (squared != kNoValue) found.push_back({squared, kNoValue, axes});
  return found;
}

/// Whether a constant has an element for each cell of a row, and adds no axis.
bool spans_row(const Rewriter& graph, ValueId constant, const Lengths& row, std::int64_t rank) {
  if (!graph.is_constant(constant) || graph.rank(constant) > rank) return false;
  const Lengths padded = joined(Lengths(rank - graph.rank(constant), 1), graph.lengths(constant));
  return padded == joined(Lengths(rank - row.size(), 1), row);
}

/// `inverse_deviation` is a factor as in `Polynomial`.
ValueId layer_norm_of(Rewriter& graph, ValueId result, const Spread& spread, ValueId inverse_deviation,
                      double epsilon) {
  const auto [x, mean, axes] = spread;
  const std::int64_t rank = graph.rank(x);
  if (rank != graph.rank(result) || !graph.encloses(result, x)) return kNoValue;
  const Lengths lengths = graph.lengths(x);
  const Lengths row(lengths.end() - axes, lengths.end());
  if (axes != 1 && (axes == 0 || !all_numbers(row) || !graph.may_add_reshape())) return kNoValue;

  const Polynomial whole = Polynomial::of(graph, result, x);
  ValueId scale = kNoValue;
  ValueId shift = kNoValue;
  for (const auto& term : whole.terms()) {
    for (const ValueId factor : term.first) {
      if (spans_row(graph, factor, row, rank)) (term.first.size() == 1 ? shift : scale) = factor;
    }
  }
  Polynomial expected{{1, {x, inverse_deviation}}};
  if (mean != kNoValue) expected = expected + Polynomial{{-1, {mean, inverse_deviation}}};
  if (scale != kNoValue) expected = expected * Polynomial{{1, {scale}}};
  if (shift != kNoValue) expected = expected + Polynomial{{1, {shift}}};
  if (!whole.matches(expected)) return kNoValue;

  const Lengths merged = joined(Lengths(lengths.begin(), lengths.end() - axes), {Factors(row).product()});
  std::vector<ValueId> inputs{axes == 1 ? x : graph.emit_reshape(x, merged)};
  for (const ValueId weight : {scale, shift}) inputs.push_back(weight == kNoValue ? weight : graph.flattened(weight));
  while (inputs.back() == kNoValue) inputs.pop_back();
  schema::LayerNormT table;
  table.epsilon = static_cast<float>(epsilon);
  table.center = mean != kNoValue;
  return graph.emit_reshape(graph.emit(kind_of(table), std::move(inputs), axes == 1 ? lengths : merged), lengths);
}

ValueId fused_layer_norm(Rewriter& graph, ValueId result) {
  for (const Rewriter::Operation* root : functions_behind(graph, result)) {
    const UnaryFunction function = root->kind.AsUnary()->function;
    if (function != UnaryFunction::rsqrt && function != UnaryFunction::sqrt) continue;
    auto [variance, added] = graph.operands(root->inputs.front(), BinaryFunction::add);
    if (graph.is_constant(variance)) std::swap(variance, added);
    const double epsilon = graph.scalar(added).value_or(0);
    if (!(epsilon > 0) || std::isinf(epsilon)) continue;
    const ValueId inverse = function == UnaryFunction::rsqrt ? root->outputs.front() : ~root->outputs.front();
    for (const Spread& spread : spreads_behind(graph, variance)) {
      if (const ValueId fused = layer_norm_of(graph, result, spread, inverse, epsilon); fused != kNoValue) return fused;
    }
  }
  return kNoValue;
}

/// Only with the largest element subtracted first. Without that, the formula overflows where Softmax does not.
ValueId fused_softmax(Rewriter& graph, ValueId result) {
  const auto [dividend, divisor] = graph.operands(result, BinaryFunction::divide);
  const auto [minuend, subtrahend] = graph.operands(result, BinaryFunction::subtract);
  const bool logarithm = dividend == kNoValue;
  const ValueId sum = logarithm ? graph.operand(subtrahend, UnaryFunction::log) : divisor;
  const ValueId powers = reduced_rows(graph, sum, ReduceFunction::sum, 1);
  const ValueId lowered = graph.operand(powers, UnaryFunction::exp);
  const auto [x, largest] = graph.operands(lowered, BinaryFunction::subtract);
  if (x == kNoValue || (logarithm ? minuend != lowered : dividend != powers) ||
      reduced_rows(graph, largest, ReduceFunction::maximum, 1) != x || !graph.encloses(result, x)) {
    return kNoValue;
  }
  schema::SoftmaxT table;
  table.logarithm = logarithm;
  return graph.emit(kind_of(table), {x}, graph.lengths(x));
}

}  // namespace

void fuse_normalizations(MutableGraph& graph) {
  Rewriter::sweep(graph, [](Rewriter& rewriter, const Rewriter::Operation& operation) {
    if (!is_arithmetic(rewriter, operation)) return kNoValue;
    const ValueId softmax = fused_softmax(rewriter, operation.outputs.front());
    return softmax != kNoValue ? softmax : fused_layer_norm(rewriter, operation.outputs.front());
  });
}

}  // namespace weightmap::converter::lowering
