// Activations that are written as arithmetic around a simpler function.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "converter/src/graph/passes/passes.h"
#include "converter/src/graph/passes/polynomial.h"

namespace weightmap::converter::lowering {
namespace {

using schema::UnaryFunction;

constexpr double kUnbounded = std::numeric_limits<double>::infinity();

/// Tries to read `result` as an activation of `x`, built around the Unary `core`.
class ActivationMatcher {
 public:
  ActivationMatcher(Rewriter& graph, ValueId result, const Rewriter::Operation& core, ValueId x)
      : graph_(graph),
        result_(result),
        core_(*core.kind.AsUnary()),
        x_(x),
        core_input_(core.inputs.front()),
        core_result_(core.outputs.front()),
        whole_(Polynomial::of(graph, result, x)),
        argument_(Polynomial::of(graph, core_input_, x)) {}

  ValueId match() {
    constexpr double kRootHalf = 1 / std::numbers::sqrt2;
    constexpr double kRootTwoOverPi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
    constexpr double kCubicWeight = 0.044715;
    const Polynomial cubic{{kRootTwoOverPi, {x_}}, {kRootTwoOverPi * kCubicWeight, {x_, x_, x_}}};
    const UnaryFunction function = core_.function;
    if (function == UnaryFunction::erf && argument_.matches({{kRootHalf, {x_}}}) && is_gated(0.5, 0.5)) {
      return emit(UnaryFunction::gelu);
    }
    if (function == UnaryFunction::erfc && argument_.matches({{-kRootHalf, {x_}}}) && is_gated(0.5, 0)) {
      return emit(UnaryFunction::gelu);
    }
    if (function == UnaryFunction::tanh) {
      if (argument_.matches(cubic) && is_gated(0.5, 0.5)) return emit(UnaryFunction::gelu_tanh);
      if (graph_.operand(core_input_, UnaryFunction::softplus) == x_ && is_gated(1, 0))
        return emit(UnaryFunction::mish);
    }
    if (function == UnaryFunction::sigmoid && is_gated(1, 0)) {
      if (core_input_ == x_) return emit(UnaryFunction::silu);
      if (argument_.matches(cubic + cubic)) return emit(UnaryFunction::gelu_tanh);
    }
    if (function == UnaryFunction::abs) return match_absolute();
    if (function == UnaryFunction::hard_sigmoid) return match_ramp(core_.alpha, core_.beta, 0, 1);
    if (function != UnaryFunction::clip) return kNoValue;
    return std::isfinite(core_.beta - core_.alpha) ? match_ramp(1, 0, core_.alpha, core_.beta) : match_two_rectifiers();
  }

 private:
  [[nodiscard]] bool is_gated(double scale, double offset) const {
    return whole_.matches({{scale, {x_, core_result_}}, {offset, {x_}}});
  }

  ValueId emit(UnaryFunction function, double alpha = 0, double beta = 0) {
    const bool fits = graph_.rank(x_) == graph_.rank(result_);
    return fits && std::isfinite(static_cast<float>(alpha)) ? graph_.emit_unary(x_, function, alpha, beta) : kNoValue;
  }

  /// The core is clip(`scale` * argument + `shift`, `low`, `high`).
  ValueId match_ramp(double scale, double shift, double low, double high) {
    // Further from 0, multiplying out would cancel two large numbers.
    constexpr double kLargestOffset = 4;
    const double slope = argument_.coefficient({x_});
    const double intercept = argument_.coefficient({});
    if (low >= high || slope == 0 || !argument_.matches({{slope, {x_}}, {intercept}})) return kNoValue;
    const double height = high - low;
    const double alpha = slope * scale / height;
    const double beta = (intercept * scale + shift - low) / height;
    if (!(std::abs(beta) <= kLargestOffset) || !std::isnormal(static_cast<float>(alpha))) return kNoValue;
    if (is_gated(1 / height, -low / height)) return emit(UnaryFunction::hard_silu, alpha, beta);
    const bool is_one_operation = result_ == core_result_ && core_input_ == x_;
    if (is_one_operation || !whole_.matches({{1 / height, {core_result_}}, {-low / height}})) return kNoValue;
    return emit(UnaryFunction::hard_sigmoid, alpha, beta);
  }

  /// The core is the negative part of `x`: relu(-x) or min(x, 0). The other term must be the positive part.
  ValueId match_two_rectifiers() {
    const bool negated = core_.alpha == 0 && core_.beta == kUnbounded && argument_.matches({{-1, {x_}}});
    const bool direct = core_.alpha == -kUnbounded && core_.beta == 0 && core_input_ == x_;
    const double weight = whole_.coefficient({core_result_});
    if ((!negated && !direct) || weight == 0) return kNoValue;
    for (const auto& term : whole_.terms()) {
      if (term.first.size() != 1 || graph_.operand(term.first.front(), UnaryFunction::clip) != x_) continue;
      const schema::UnaryT& positive = *graph_.producer(term.first.front())->kind.AsUnary();
      if (positive.alpha == 0 && positive.beta > 0 && whole_.matches({{1, term.first}, {weight, {core_result_}}})) {
        return emit(UnaryFunction::leaky_relu, negated ? -weight : weight, positive.beta);
      }
    }
    return kNoValue;
  }

  /// (1 + slope) / 2 * x + (1 - slope) / 2 * |x|
  ValueId match_absolute() {
    const double weight = whole_.coefficient({core_result_});
    if (core_input_ != x_ || weight <= 0 || weight > 0.5) return kNoValue;
    if (!whole_.matches({{1 - weight, {x_}}, {weight, {core_result_}}})) return kNoValue;
    return emit(UnaryFunction::leaky_relu, 1 - 2 * weight, kUnbounded);
  }

  Rewriter& graph_;
  ValueId result_;
  const schema::UnaryT& core_;
  ValueId x_;
  ValueId core_input_;
  ValueId core_result_;
  Polynomial whole_;
  Polynomial argument_;
};

/// What the input of an activation around `core` could be, the farthest first. Every path back leads to it.
std::vector<ValueId> possible_inputs(const Rewriter& graph, const Rewriter::Operation& core) {
  constexpr std::size_t kFarthest = 7;
  std::vector<ValueId> found{core.inputs.front()};
  if (const ValueId x = graph.operand(found.back(), UnaryFunction::softplus); x != kNoValue) return {found.back(), x};
  while (found.size() < kFarthest) {
    const Rewriter::Operation* source = graph.producer(found.back());
    if (source == nullptr || !is_arithmetic(graph, *source)) break;
    found.push_back(graph.is_constant(source->inputs.front()) ? source->inputs.back() : source->inputs.front());
  }
  std::reverse(found.begin(), found.end());
  return found;
}

/// max(x, slope * x)
ValueId leaky_maximum(Rewriter& graph, ValueId result, ValueId x, ValueId scaled) {
  const Polynomial product = Polynomial::of(graph, scaled, x);
  const double slope = product.coefficient({x});
  const bool fits = product.terms().size() == 1 && slope > 0 && slope < 1 && graph.rank(x) == graph.rank(result);
  return fits && graph.encloses(result, x) ? graph.emit_unary(x, UnaryFunction::leaky_relu, slope, kUnbounded)
                                           : kNoValue;
}

ValueId fused_activation(Rewriter& graph, const Rewriter::Operation& operation) {
  const ValueId result = operation.outputs.front();
  if (graph.is_int(result) || graph.is_constant(result) || graph.feeds_jump()) return kNoValue;
  if (const auto [a, b] = graph.operands(result, schema::BinaryFunction::maximum); a != kNoValue) {
    const ValueId leaky = leaky_maximum(graph, result, a, b);
    return leaky != kNoValue ? leaky : leaky_maximum(graph, result, b, a);
  }
  for (const Rewriter::Operation* core : functions_behind(graph, result)) {
    if (core != &operation && graph.readers(core->outputs.front()) != 1) continue;
    for (const ValueId x : possible_inputs(graph, *core)) {
      const ValueId fused = graph.encloses(result, x) ? ActivationMatcher(graph, result, *core, x).match() : kNoValue;
      if (fused != kNoValue) return fused;
    }
  }
  return kNoValue;
}

}  // namespace

void fuse_activations(MutableGraph& graph) { Rewriter::sweep(graph, fused_activation); }

}  // namespace weightmap::converter::lowering
