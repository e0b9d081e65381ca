#include "converter/src/frontends/tensorflow/evaluation/random.h"

#include "converter/src/frontends/tensorflow/rules.h"

namespace weightmap::converter::lowering::tf {
namespace {

struct Noise : Opaque {
  enum class Range { zero_to_one, one_to_two, always_one };  // Without the upper end.

  Noise(Range values, Lengths shape) : range(values), lengths(std::move(shape)) {}
  Range range;
  Lengths lengths;
};

const Noise* noise_in(const Operand& operand) {
  return operand.is_refused() ? dynamic_cast<const Noise*>(operand.refusal->known.get()) : nullptr;
}

Results uniform_numbers(NodeCall& call) {
  call.attributes.ignore({"seed", "seed2", "dtype"});
  Refusal refusal = refusal_of(call.node, why_unsupported(call.node.op));
  const Operand& lengths = call.operand(0);
  if (lengths.is_dense() && is_integer(lengths.value.dtype)) {
    if (const auto shape = call.graph().elements(lengths.value)) {
      refusal.known = std::make_shared<Noise>(Noise::Range::zero_to_one, *shape);
    }
  }
  return {std::move(refusal)};
}

std::optional<double> constant_scalar(NodeCall& call, std::size_t position) {
  if (position >= call.input_count()) return std::nullopt;
  const Operand& operand = call.operand(position);
  if (!operand.is_dense() || operand.complex || !operand.value.constant || operand.value.rank() != 0)
    return std::nullopt;
  return call.number(position);
}

// The range of the result of a node whose input at `position` is noise.
std::optional<Noise::Range> range_after(NodeCall& call, std::size_t position, Noise::Range range) {
  using enum Noise::Range;
  const std::string_view op = call.node.op;
  if (op == "Floor" && range != zero_to_one) return always_one;
  if (op == "Cast" && range == always_one) return always_one;
  const std::optional<double> other = constant_scalar(call, 1 - position);
  if (!other) return std::nullopt;
  const bool adds = op == "Add" || op == "AddV2";
  if ((adds && *other == 0) || (op == "Mul" && *other == 1)) return range;
  if (adds && *other == 1 && range == zero_to_one) return one_to_two;
  if (position != 0) return std::nullopt;
  if (op == "RealDiv" && *other == 1) return range;
  if (range == zero_to_one && ((op == "GreaterEqual" && *other <= 0) || (op == "Less" && *other >= 1))) {
    return always_one;
  }
  return std::nullopt;
}

// Whether broadcasting against `mask` is sure to leave the shape of `x` as it is.
bool is_spread_over(const Lengths& mask, const Value& x) {
  const Lengths lengths = lengths_of(x);
  return mask.size() <= lengths.size() &&
         std::equal(mask.rbegin(), mask.rend(), lengths.rbegin(), [](const Length& own, const Length& other) {
           return own.known() == 1 || own == other || (own.known() && own.known() == other.known());
         });
}

constexpr Rule kRandomRules[] = {
    {"RandomUniform", uniform_numbers, Rule::Takes::refusals},
    {"StatelessRandomUniform", uniform_numbers, Rule::Takes::refusals},
    {"StatelessRandomUniformV2", uniform_numbers, Rule::Takes::refusals},
};

}  // namespace

Rules random_rules() { return kRandomRules; }

std::optional<Operand> fold_dropout(NodeCall& call) {
  for (std::size_t position = 0; position < std::min<std::size_t>(call.input_count(), 2); ++position) {
    const Noise* noise = noise_in(call.operand(position));
    if (noise == nullptr) continue;
    if (const auto range = range_after(call, position, noise->range)) {
      return Refusal{.reason = call.operand(position).refusal->reason,
                     .known = std::make_shared<Noise>(*range, noise->lengths)};
    }
    const std::string_view op = call.node.op;
    const bool masks = op == "Mul" || (position == 0 && (op == "Select" || op == "SelectV2"));
    if (!masks || noise->range != Noise::Range::always_one) continue;
    const Operand kept = call.dense(1 - position);
    const bool others_fit = op == "Mul" || is_spread_over(lengths_of(call.input(2)), kept.value);
    if (!kept.complex && others_fit && is_spread_over(noise->lengths, kept.value)) return kept;
  }
  return std::nullopt;
}

}  // namespace weightmap::converter::lowering::tf
