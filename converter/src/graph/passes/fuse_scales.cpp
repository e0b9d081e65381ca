// Arithmetic with a constant for each channel becomes a bias, a LayerNorm's weights, or one ScaleShift.
#include <algorithm>
#include <cmath>

#include "converter/src/graph/passes/passes.h"
#include "converter/src/graph/passes/polynomial.h"

namespace weightmap::converter::lowering {
namespace {

/// x * scale + shift, where either may be absent.
struct ChannelMap {
  ValueId x = kNoValue;
  ValueId scale = kNoValue;
  ValueId shift = kNoValue;
  /// It divides by the scale, or subtracts the shift.
  bool inverted = false;
  std::int64_t channels = 0;
  /// It has single numbers, for which Binary is faster than a ScaleShift that joins nothing.
  bool uniform = false;
};

std::optional<ChannelMap> channel_map(const Rewriter& graph, const Rewriter::Operation& operation) {
  using B = schema::BinaryFunction;
  ChannelMap map;
  if (operation.kind.type == schema::Kind::ScaleShift) {
    map = {operation.inputs[0], operation.inputs[1], operation.inputs[2]};
  } else if (const auto* binary = operation.kind.AsBinary(); binary != nullptr && is_arithmetic(graph, operation)) {
    map.inverted = binary->function == B::subtract || binary->function == B::divide;
    const std::size_t position = !map.inverted && graph.is_constant(operation.inputs[0]) ? 1 : 0;
    const ValueId constant = operation.inputs[1 - position];
    map.x = operation.inputs[position];
    (binary->function == B::add || binary->function == B::subtract ? map.shift : map.scale) = constant;
    map.uniform = graph.element_count(constant) == 1;
  }
  if (map.x == kNoValue || graph.rank(map.x) == 0) return std::nullopt;
  map.channels = graph.lengths(map.x).back().number().value_or(0);
  const auto fits = [&](ValueId constant) {
    if (constant == kNoValue) return true;
    if (!graph.is_constant(constant) || graph.rank(constant) > graph.rank(map.x)) return false;
    return map.uniform ||
           (graph.element_count(constant) == map.channels && graph.lengths(constant).back() == map.channels);
  };
  return map.channels > 0 && fits(map.scale) && fits(map.shift) ? std::optional(map) : std::nullopt;
}

using ChannelNumbers = std::optional<std::vector<double>>;

ChannelNumbers scales_of(Rewriter& graph, const ChannelMap& map) {
  if (map.scale == kNoValue) return std::vector(map.channels, 1.0);
  ChannelNumbers scales = graph.numbers(map.scale, map.channels);
  if (!scales || !map.inverted) return scales;
  for (double& scale : *scales) {
    scale = 1 / scale;
    if (!std::isnormal(static_cast<float>(scale))) return std::nullopt;
  }
  return scales;
}

ChannelNumbers shifts_of(Rewriter& graph, const ChannelMap& map) {
  if (map.shift == kNoValue) return std::vector(map.channels, 0.0);
  ChannelNumbers shifts = graph.numbers(map.shift, map.channels);
  if (shifts && map.inverted) std::ranges::transform(*shifts, shifts->begin(), std::negate<>());
  return shifts;
}

/// The scale or the shift as a vector, which is read in place if it can be. `kNoValue` if it cannot be had.
ValueId channel_vector(Rewriter& graph, const ChannelMap& map, ValueId ChannelMap::*part) {
  const ValueId constant = map.*part;
  if (constant != kNoValue && !map.inverted && graph.element_count(constant) == map.channels)
    return graph.flattened(constant);
  if (map.channels > kLargestCopiedConstant) return kNoValue;
  const ChannelNumbers numbers = part == &ChannelMap::scale ? scales_of(graph, map) : shifts_of(graph, map);
  return numbers ? graph.vector_of(*numbers) : kNoValue;
}

ValueId emit_scale_shift(Rewriter& graph, ValueId x, ValueId scale, ValueId shift) {
  if (scale == kNoValue || shift == kNoValue) return kNoValue;
  return graph.emit(kind_of(schema::ScaleShiftT()), {x, scale, shift}, graph.lengths(x));
}

/// Whether x * scale + shift * scale is as good as (x + shift) * scale. Subtracting a mean first is exact, whereas
/// afterward it leaves the rounding error of a product as large as the scaled mean.
bool may_regroup(double shift, double scale, bool x_is_rounded_sum) {
  constexpr double kLargestScaledMean = 8;
  constexpr double kLargestMean = 256;
  // A sum of products has an error of that size already.
  constexpr double kLargestScaledMeanOfSum = 1024;
  if (x_is_rounded_sum) return std::abs(shift * scale) <= kLargestScaledMeanOfSum;
  return std::abs(shift * scale) <= kLargestScaledMean && std::abs(shift) <= kLargestMean;
}

ValueId composed(Rewriter& graph, const ChannelMap& first, const ChannelMap& second) {
  if (first.shift == kNoValue && second.scale == kNoValue) {
    const ValueId scale = channel_vector(graph, first, &ChannelMap::scale);
    return emit_scale_shift(graph, first.x, scale, channel_vector(graph, second, &ChannelMap::shift));
  }
  if (first.channels > kLargestCopiedConstant) return kNoValue;
  ChannelNumbers scales = scales_of(graph, first);
  ChannelNumbers shifts = shifts_of(graph, first);
  const ChannelNumbers later_scales = scales_of(graph, second);
  const ChannelNumbers later_shifts = shifts_of(graph, second);
  if (!scales || !shifts || !later_scales || !later_shifts) return kNoValue;
  const Rewriter::Operation* source = graph.producer(first.x);
  for (std::size_t i = 0; i < scales->size(); ++i) {
    const double later_scale = (*later_scales)[i];
    if (!may_regroup((*shifts)[i], later_scale, source != nullptr && is_weighted_sum(*source))) return kNoValue;
    const double scale = (*scales)[i] *= later_scale;
    if (scale != 0 && !std::isnormal(static_cast<float>(scale))) return kNoValue;
    (*shifts)[i] = (*shifts)[i] * later_scale + (*later_shifts)[i];
  }
  const ValueId scale = graph.vector_of(*scales);
  return emit_scale_shift(graph, first.x, scale, graph.vector_of(*shifts));
}

ValueId into_layer_norm(Rewriter& graph, const Rewriter::Operation& norm, const ChannelMap& map) {
  const bool has_scale = optional_input(norm, 1) != kNoValue;
  if (optional_input(norm, 2) != kNoValue || (has_scale && map.scale != kNoValue)) return kNoValue;
  Rewriter::Operation weighted = norm;
  weighted.inputs.resize(3, kNoValue);
  for (const auto part : {&ChannelMap::scale, &ChannelMap::shift}) {
    if (map.*part == kNoValue) continue;
    const ValueId weight = weighted.inputs[part == &ChannelMap::scale ? 1 : 2] = channel_vector(graph, map, part);
    if (weight == kNoValue) return kNoValue;
  }
  return graph.emit(std::move(weighted), graph.lengths(map.x));
}

ValueId fused_scale(Rewriter& graph, const Rewriter::Operation& operation) {
  const auto map = channel_map(graph, operation);
  const Rewriter::Operation* source = map ? graph.sole_producer(map->x) : nullptr;
  if (!map || source == nullptr) return kNoValue;
  if (is_weighted_sum(*source) && map->scale == kNoValue && optional_input(*source, 2) == kNoValue) {
    const ValueId bias = channel_vector(graph, *map, &ChannelMap::shift);
    return bias == kNoValue ? kNoValue : graph.emit_with_input(*source, 2, bias);
  }
  if (graph.feeds_jump()) return kNoValue;
  if (source->kind.type == schema::Kind::LayerNorm) return into_layer_norm(graph, *source, *map);
  if (is_weighted_sum(*source)) {
    if (operation.kind.type == schema::Kind::ScaleShift) return kNoValue;
    const ValueId scale = channel_vector(graph, *map, &ChannelMap::scale);
    return emit_scale_shift(graph, map->x, scale, channel_vector(graph, *map, &ChannelMap::shift));
  }
  const auto first = channel_map(graph, *source);
  return first && !(first->uniform && map->uniform) ? composed(graph, *first, *map) : kNoValue;
}

}  // namespace

void fuse_scales(MutableGraph& graph) { Rewriter::sweep(graph, fused_scale); }

}  // namespace weightmap::converter::lowering
