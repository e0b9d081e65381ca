// The planner lets a bias, a scale and an activation join a Dense or a convolution only if they follow it directly.
#include <algorithm>
#include <cmath>

#include "converter/src/graph/passes/passes.h"
#include "converter/src/graph/passes/polynomial.h"

namespace weightmap::converter::lowering {
namespace {

constexpr std::size_t kLongestHoist = 6;
constexpr int kLongestEpilogue = 5;

/// Which input is no constant, for a ScaleShift or arithmetic that has just one such.
std::optional<std::size_t> only_varying_input(const Rewriter& graph, const Rewriter::Operation& operation) {
  const schema::Kind kind = operation.kind.type;
  if (kind != schema::Kind::ScaleShift && (kind != schema::Kind::Binary || !is_arithmetic(graph, operation)))
    return std::nullopt;
  const auto varies = [&](ValueId input) { return !graph.is_constant(input); };
  if (std::ranges::count_if(operation.inputs, varies) != 1) return std::nullopt;
  const std::size_t position = std::ranges::find_if(operation.inputs, varies) - operation.inputs.begin();
  return kind == schema::Kind::Binary || position == 0 ? std::optional(position) : std::nullopt;
}

/// The operation whose epilogue gives `value`, if that has no activation yet.
const Rewriter::Operation* open_epilogue(const Rewriter& graph, ValueId value) {
  for (int step = 0; step < kLongestEpilogue; ++step) {
    const Rewriter::Operation* operation = graph.sole_producer(value);
    if (operation == nullptr || is_weighted_sum(*operation) || operation->kind.type == schema::Kind::LayerNorm)
      return operation;
    const auto position = only_varying_input(graph, *operation);
    if (!position) break;
    value = operation->inputs[*position];
  }
  return nullptr;
}

/// Moves one operation on single cells ahead of the rearrangements before it.
class Hoister {
 public:
  Hoister(Rewriter& graph, const Rewriter::Operation& operation, std::size_t position)
      : graph_(graph), operation_(operation), x_(operation.inputs[position]) {
    const auto [factor_a, factor_b] = graph.operands(operation.outputs.front(), schema::BinaryFunction::multiply);
    const ValueId divisor = graph.operands(operation.outputs.front(), schema::BinaryFunction::divide).second;
    const double factor = graph.scalar(factor_a == kNoValue ? divisor
                                       : position == 0      ? factor_b
                                                            : factor_a)
                              .value_or(0);
    constexpr double kFarthestFromOne = 1024;  // Further could overflow or underflow inside a product.
    scales_ = !graph.feeds_jump() && std::abs(factor) <= kFarthestFromOne && std::abs(factor) >= 1 / kFarthestFromOne;
  }

  ValueId hoist() {
    const ValueId source = find_source(x_);
    if (source == kNoValue) return kNoValue;
    Rewriter::Operation early = operation_;
    for (ValueId& input : early.inputs) input = input == x_ ? source : graph_.flattened(input);
    ValueId value = graph_.emit(std::move(early), graph_.lengths(source));
    for (auto step = path_.rbegin(); step != path_.rend(); ++step)
      value = graph_.emit_with_input(*step->first, step->second, value);
    return value;
  }

 private:
  /// Leaves the way there in `path_`.
  ValueId find_source(ValueId value) {
    using schema::Kind;
    if (const Rewriter::Operation* owner = open_epilogue(graph_, value)) {
      return !path_.empty() && pays(*owner) && constants_fit(value) ? value : kNoValue;
    }
    const Rewriter::Operation* step = graph_.sole_producer(value);
    if (step == nullptr || path_.size() == kLongestHoist) return kNoValue;
    const Kind kind = step->kind.type;
    // A factor of attention's scores can be one of its queries or keys instead.
    const bool is_product = kind == Kind::MatMul && scales_;
    if (!is_product && kind != Kind::Reshape && kind != Kind::Transpose && kind != Kind::Slice) return kNoValue;
    for (std::size_t input = 0; input < (is_product ? 2 : 1); ++input) {
      path_.emplace_back(step, input);
      if (const ValueId source = find_source(step->inputs[input]); source != kNoValue) return source;
      path_.pop_back();
    }
    return kNoValue;
  }

  /// Ahead of a crop it also works on the cells that are then dropped, so those must be few.
  [[nodiscard]] bool pays(const Rewriter::Operation& owner) const {
    if (owner.kind.type == schema::Kind::LayerNorm && operation_.kind.type == schema::Kind::Unary) return false;
    double kept = 1;
    for (const auto& [step, input] : path_) {
      if (step->kind.type != schema::Kind::Slice) continue;
      const Lengths& whole = graph_.lengths(step->inputs.front());
      const Lengths& part = graph_.lengths(step->outputs.front());
      for (std::size_t axis = 0; axis < whole.size(); ++axis) {
        if (whole[axis].known() && part[axis].known()) {
          kept *= static_cast<double>(part[axis].fixed()) / static_cast<double>(whole[axis].fixed());
        } else if (whole[axis] != part[axis] && owner.kind.type != schema::Kind::ConvTranspose) {
          return false;
        }
      }
    }
    return kept >= 0.5;
  }

  /// Each constant must be one number, or repeat with the channels of `source`.
  [[nodiscard]] bool constants_fit(ValueId source) const {
    const Length& channels = graph_.lengths(source).back();
    const Lengths& own = graph_.lengths(x_);
    return std::ranges::all_of(operation_.inputs, [&](ValueId input) {
      if (input == x_) return true;
      if (graph_.rank(input) > graph_.rank(x_)) return false;
      const std::int64_t count = graph_.element_count(input);
      if (count == 1 && operation_.kind.type == schema::Kind::Binary) return true;
      const Lengths& lengths = graph_.lengths(input);
      const auto first = std::ranges::find_if(lengths, [](const Length& length) { return length != 1; });
      return channels == count && std::equal(first, lengths.end(), own.end() - (lengths.end() - first)) &&
             keeps_channels(channels);
    });
  }

  [[nodiscard]] bool keeps_channels(const Length& channels) const {
    return std::ranges::all_of(path_, [&](const auto& entry) {
      const Rewriter::Operation& step = *entry.first;
      const schema::SliceT* slice = step.kind.AsSlice();
      if (slice == nullptr) return step.kind.type == schema::Kind::Reshape;
      return slice->intervals.back().step() == 1 && graph_.lengths(step.inputs.front()).back() == channels &&
             graph_.lengths(step.outputs.front()).back() == channels;
    });
  }

  Rewriter& graph_;
  const Rewriter::Operation& operation_;
  ValueId x_;
  bool scales_ = false;
  std::vector<std::pair<const Rewriter::Operation*, std::size_t>> path_;
};

}  // namespace

void hoist_epilogues(MutableGraph& graph) {
  Rewriter::sweep(graph, [](Rewriter& rewriter, const Rewriter::Operation& operation) {
    const schema::UnaryT* unary = operation.kind.AsUnary();
    const bool activates = unary != nullptr && unary->function != schema::UnaryFunction::fill;
    const auto position = activates ? std::optional<std::size_t>(0) : only_varying_input(rewriter, operation);
    return position ? Hoister(rewriter, operation, *position).hoist() : kNoValue;
  });
}

}  // namespace weightmap::converter::lowering
