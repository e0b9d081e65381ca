#include "converter/src/frontends/tensorflow/loops/activation.h"

#include <cmath>
#include <numbers>

#include "converter/src/operators/activations.h"

namespace weightmap::converter::lowering::tf {
namespace {

// Equal but for the rounding of constants to float32.
bool nearly(double a, double b) { return a == b || std::abs(a - b) <= 2e-7 * std::abs(b); }

std::optional<Activated> unary_of(const Columns& result) {
  const MutableGraph::Operation* operation = made_by(result.value, schema::Kind::Unary);
  if (operation == nullptr || operation->kind.AsUnary()->function == UnaryFunction::fill) return std::nullopt;
  const schema::UnaryT& table = *operation->kind.AsUnary();
  const Unary function{table.function, table.alpha, table.beta, table.gamma};
  return Activated{function,
                   Columns(result.value.graph->value_of(operation->inputs.front()), result.first, result.count)};
}

std::optional<Columns> argument_of(const Columns& result, const Unary& function) {
  const std::optional<Activated> found = unary_of(result);
  return found && same_function(found->function, function) ? std::optional(found->argument) : std::nullopt;
}

// For a function whose operands may come in either order.
std::optional<std::pair<Columns, double>> with_scalar(const Columns& result, BinaryFunction function) {
  for (const auto& [x, other] : either_way(result, function)) {
    if (const std::optional<double> number = scalar_in(other)) return std::pair(x, *number);
  }
  return std::nullopt;
}

// scale * x + shift
struct Line {
  explicit Line(Columns result) : x(std::move(result)) {
    constexpr int kMostOperations = 4;
    for (int steps = 0; steps < kMostOperations && look_behind(); ++steps) continue;
  }

  [[nodiscard]] bool is(double expected_scale, double expected_shift) const {
    return nearly(scale, expected_scale) && nearly(shift, expected_shift);
  }

  bool look_behind() {
    if (const auto sum = with_scalar(x, BinaryFunction::add)) return go_to(sum->first, 1, sum->second);
    if (const auto product = with_scalar(x, BinaryFunction::multiply)) return go_to(product->first, product->second, 0);
    if (const auto negated = argument_of(x, {UnaryFunction::negate})) return go_to(*negated, -1, 0);
    const std::optional<ColumnPair> quotient = operands_of(x, BinaryFunction::divide);
    const std::optional<double> divisor = quotient ? scalar_in((*quotient)[1]) : std::nullopt;
    return quotient && divisor && go_to((*quotient)[0], 1 / *divisor, 0);
  }

  // What was x is `factor * inner + term`.
  bool go_to(const Columns& inner, double factor, double term) {
    x = inner;
    shift += scale * term;
    scale *= factor;
    return true;
  }

  Columns x;
  double scale = 1;
  double shift = 0;
};

// Keras 2 has clip(0.2 x + 0.5, 0, 1), and Keras 3 relu6(x + 3) / 6.
std::optional<Activated> hard_sigmoid_of(const Line& result) {
  const std::optional<Activated> clipped = clip_of(result.x);
  if (!clipped || result.shift != 0 || clipped->function.alpha != 0) return std::nullopt;
  if (!nearly(result.scale * clipped->function.beta, 1)) return std::nullopt;
  const Line inner(clipped->argument);
  return Activated{{UnaryFunction::hard_sigmoid, result.scale * inner.scale, result.scale * inner.shift}, inner.x};
}

// `factor * x * (offset + gate(scale * x + shift))`
struct SelfGated {
  Unary function;
  Unary gate;
  double factor = 1;
  double offset = 0;
  double scale = 1;
  double shift = 0;
};

constexpr SelfGated kSelfGated[] = {
    {{UnaryFunction::silu}, {UnaryFunction::sigmoid}},
    {{UnaryFunction::gelu}, {UnaryFunction::erf}, 0.5, 1, 1 / std::numbers::sqrt2},
    {{UnaryFunction::gelu}, {UnaryFunction::erfc}, 0.5, 0, -1 / std::numbers::sqrt2},
    {{UnaryFunction::hard_silu, 1.0 / 6, 0.5}, kRelu6, 1.0 / 6, 0, 1, 3},
};

std::optional<Activated> self_gated_of(const Line& result) {
  for (const auto& [first, second] : either_way(result.x, BinaryFunction::multiply)) {
    const Line plain(first);
    const Line gated(second);
    if (result.shift != 0 || plain.shift != 0) continue;
    const double factor = result.scale * plain.scale * gated.scale;
    for (const SelfGated& form : kSelfGated) {
      const std::optional<Columns> argument = argument_of(gated.x, form.gate);
      if (!argument || !nearly(factor, form.factor) || !nearly(gated.shift, form.offset * gated.scale)) continue;
      const Line inner(*argument);
      if (inner.x == plain.x && inner.is(form.scale, form.shift)) return Activated{form.function, plain.x};
    }
    const std::optional<Columns> softened = argument_of(gated.x, {UnaryFunction::tanh});
    if (softened && factor == 1 && gated.shift == 0 && argument_of(*softened, {UnaryFunction::softplus}) == plain.x) {
      return Activated{{UnaryFunction::mish}, plain.x};
    }
  }
  return std::nullopt;
}

// -softplus(-x)
std::optional<Activated> log_sigmoid_of(const Line& result) {
  const std::optional<Columns> argument = argument_of(result.x, {UnaryFunction::softplus});
  if (!argument || !result.is(-1, 0) || !Line(*argument).is(-1, 0)) return std::nullopt;
  return Activated{{UnaryFunction::log_sigmoid}, Line(*argument).x};
}

}  // namespace

bool same_function(const Unary& a, const Unary& b) {
  return a.function == b.function && a.alpha == b.alpha && a.beta == b.beta && a.gamma == b.gamma;
}

std::optional<Activated> clip_of(const Columns& result) {
  if (std::optional<Activated> found = unary_of(result); found && found->function.function == UnaryFunction::clip) {
    return found;
  }
  const auto raised = with_scalar(result, BinaryFunction::maximum);
  const auto lowered = raised ? with_scalar(raised->first, BinaryFunction::minimum) : std::nullopt;
  if (!raised || !lowered || !(raised->second <= lowered->second)) return std::nullopt;
  return Activated{{UnaryFunction::clip, raised->second, lowered->second}, lowered->first};
}

Activated activation_of(const Columns& result) {
  const Line line(result);
  for (const auto form : {hard_sigmoid_of, self_gated_of, log_sigmoid_of}) {
    if (const std::optional<Activated> found = form(line)) return *found;
  }
  if (const std::optional<Activated> found = clip_of(result)) return *found;
  return unary_of(result).value_or(Activated{{}, result});
}

}  // namespace weightmap::converter::lowering::tf
