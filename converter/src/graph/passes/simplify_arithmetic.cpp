// Rules that look at one operation and its operands.
#include <algorithm>
#include <cmath>
#include <limits>

#include "converter/src/graph/passes/passes.h"
#include "converter/src/graph/passes/rewriter.h"

namespace weightmap::converter::lowering {
namespace {

using schema::BinaryFunction;
using schema::UnaryFunction;

/// A clip of `x`. With `only_merged`, nothing unless it joins a clip that gives `x`.
ValueId clipped(Rewriter& graph, ValueId x, float low, float high, bool only_merged) {
  const ValueId inner_input = graph.operand(x, UnaryFunction::clip);
  if (inner_input != kNoValue) {
    const schema::UnaryT& inner = *graph.producer(x)->kind.AsUnary();
    if (inner.alpha <= inner.beta && low <= high) {
      if (low <= inner.alpha && inner.beta <= high) return x;
      if (graph.readers(x) == 1) {
        return graph.emit_unary(inner_input, UnaryFunction::clip, std::clamp(inner.alpha, low, high),
                                std::clamp(inner.beta, low, high));
      }
    }
  }
  return only_merged ? kNoValue : graph.emit_unary(x, UnaryFunction::clip, low, high);
}

ValueId reciprocal_of(Rewriter& graph, ValueId x, bool only_merged) {
  const ValueId radicand = graph.operand(x, UnaryFunction::sqrt);
  if (radicand != kNoValue && graph.readers(x) == 1) return graph.emit_unary(radicand, UnaryFunction::rsqrt);
  return only_merged ? kNoValue : graph.emit_unary(x, UnaryFunction::reciprocal);
}

ValueId simpler_power(Rewriter& graph, ValueId x, double exponent) {
  if (exponent == 1) return x;
  if (exponent == 2) return graph.emit_unary(x, UnaryFunction::square);
  if (graph.feeds_jump()) return kNoValue;
  if (exponent == 0.5) return graph.emit_unary(x, UnaryFunction::sqrt);
  if (exponent == -0.5) return graph.emit_unary(x, UnaryFunction::rsqrt);
  if (exponent == -1) return reciprocal_of(graph, x, false);
  if (exponent != 3) return kNoValue;
  const ValueId square = graph.emit_unary(x, UnaryFunction::square);
  return graph.emit_binary(BinaryFunction::multiply, square, x, graph.lengths(x));
}

ValueId simpler_with_number(Rewriter& graph, BinaryFunction function, ValueId x, double number, bool number_first) {
  constexpr float kNoBound = std::numeric_limits<float>::infinity();
  const bool adds = function == BinaryFunction::add || (function == BinaryFunction::subtract && !number_first);
  const bool scales = function == BinaryFunction::multiply || (function == BinaryFunction::divide && !number_first);
  if ((adds && number == 0) || (scales && number == 1)) return x;
  if (graph.is_int(x) || std::isnan(number)) return kNoValue;
  if (function == BinaryFunction::minimum) return clipped(graph, x, -kNoBound, static_cast<float>(number), false);
  if (function == BinaryFunction::maximum) return clipped(graph, x, static_cast<float>(number), kNoBound, false);
  if (function == BinaryFunction::divide && number == 1) return reciprocal_of(graph, x, false);
  return function == BinaryFunction::power && !number_first ? simpler_power(graph, x, number) : kNoValue;
}

ValueId simpler_binary(Rewriter& graph, const Rewriter::Operation& operation, BinaryFunction function) {
  const ValueId a = operation.inputs[0];
  const ValueId b = operation.inputs[1];
  if (function == BinaryFunction::multiply && a == b && !graph.is_int(a))
    return graph.emit_unary(a, UnaryFunction::square);
  if (const auto number = graph.scalar(b); number && graph.rank(b) <= graph.rank(a)) {
    return simpler_with_number(graph, function, a, *number, false);
  }
  const auto number = graph.scalar(a);
  return number && graph.rank(a) <= graph.rank(b) ? simpler_with_number(graph, function, b, *number, true) : kNoValue;
}

/// Keras 3 counts negative ids from the end itself: where(ids < 0, ids + rows, ids).
ValueId wrapping_gather(Rewriter& graph, const Rewriter::Operation& operation, const schema::GatherT& gather) {
  const ValueId wrapped = operation.inputs[1];
  const Rewriter::Operation* select = graph.producer(wrapped);
  if (gather.wrap_negative || select == nullptr || select->kind.type != schema::Kind::Select) return kNoValue;
  const ValueId ids = select->inputs[2];
  const auto [compared, zero] = graph.operands(select->inputs[0], BinaryFunction::less);
  const auto [raised, rows] = graph.operands(select->inputs[1], BinaryFunction::add);
  const auto count = graph.lengths(operation.inputs[0])[gather.axis].number();
  if (compared != ids || raised != ids || !graph.is_int(ids) || graph.rank(ids) != graph.rank(wrapped) || !count ||
      graph.scalar(zero) != 0 || graph.scalar(rows) != static_cast<double>(*count)) {
    return kNoValue;
  }
  Rewriter::Operation wrapping = operation;
  wrapping.kind.AsGather()->wrap_negative = true;
  wrapping.inputs[1] = ids;
  return graph.emit(std::move(wrapping), graph.lengths(operation.outputs.front()));
}

/// A reshape that puts back the axes that a reduction dropped.
ValueId reduction_with_axes(Rewriter& graph, const Rewriter::Operation& reshape) {
  const Rewriter::Operation* source = graph.sole_producer(reshape.inputs.front());
  const schema::ReduceT* reduce = source == nullptr ? nullptr : source->kind.AsReduce();
  if (reduce == nullptr || reduce->axes.empty()) return kNoValue;
  Lengths kept = graph.lengths(source->inputs.front());
  for (const std::int32_t axis : reduce->axes) kept[axis] = 1;
  if (kept != graph.lengths(reshape.outputs.front())) return kNoValue;
  Rewriter::Operation keeping = *source;
  keeping.kind.AsReduce()->keep_axes = true;
  return graph.emit(std::move(keeping), std::move(kept));
}

/// Softmax ignores a number that is added to all cells, as HuggingFace's models add 1e-9. A large one would round
/// away their differences, so it stays.
ValueId softmax_without_offset(Rewriter& graph, const Rewriter::Operation& softmax) {
  const ValueId sum = softmax.inputs.front();
  const auto [x, offset] = graph.operands(sum, BinaryFunction::add);
  const auto number = graph.scalar(offset);
  const bool is_idle = number && std::abs(*number) <= 1 && graph.rank(x) == graph.rank(sum);
  return is_idle ? graph.emit_with_input(softmax, 0, x) : kNoValue;
}

/// Keras 3 gives counts as integers, which the next layer makes floats again.
ValueId counts_without_casts(Rewriter& graph, const Rewriter::Operation& cast) {
  const Rewriter::Operation* before = graph.producer(cast.inputs.front());
  if (cast.kind.AsCast()->to_int || before == nullptr || before->kind.type != schema::Kind::Cast) return kNoValue;
  const Rewriter::Operation* count = graph.producer(before->inputs.front());
  const bool whole = count != nullptr && count->kind.type == schema::Kind::Count && count->inputs.size() == 1;
  return whole ? before->inputs.front() : kNoValue;
}

ValueId simpler_operation(Rewriter& graph, const Rewriter::Operation& operation) {
  if (const auto* binary = operation.kind.AsBinary()) return simpler_binary(graph, operation, binary->function);
  if (const auto* gather = operation.kind.AsGather()) return wrapping_gather(graph, operation, *gather);
  if (operation.kind.type == schema::Kind::Reshape) return reduction_with_axes(graph, operation);
  if (operation.kind.type == schema::Kind::Softmax) return softmax_without_offset(graph, operation);
  if (operation.kind.type == schema::Kind::Cast) return counts_without_casts(graph, operation);
  const schema::UnaryT* unary = operation.kind.AsUnary();
  if (unary == nullptr) return kNoValue;
  const ValueId x = operation.inputs.front();
  if (unary->function == UnaryFunction::clip) return clipped(graph, x, unary->alpha, unary->beta, true);
  if (unary->function == UnaryFunction::reciprocal) return reciprocal_of(graph, x, true);
  return unary->function == UnaryFunction::negate ? graph.operand(x, UnaryFunction::negate) : kNoValue;
}

}  // namespace

void simplify_arithmetic(MutableGraph& graph) { Rewriter::sweep(graph, simpler_operation); }

}  // namespace weightmap::converter::lowering
