#include "converter/src/frontends/keras/layers/normalization.h"

#include <algorithm>
#include <cmath>

#include "converter/src/frontends/keras/layers/layer_classes.h"
#include "converter/src/graph/derived.h"
#include "converter/src/operators/layout.h"
#include "converter/src/operators/network.h"

namespace weightmap::converter::lowering {
namespace {

constexpr double kLeastFusedEpsilon = 1.001e-5;  // What cuDNN used to require.
constexpr double kBackendEpsilon = 1e-7;

/// The lengths of `axes`, which are sorted.
Shape lengths_at(const Value& x, const Integers& axes) {
  Shape shape;
  for (const std::int64_t axis : axes) shape.push_back(x.shape[axis]);
  return shape;
}

std::optional<Value> flat(const std::optional<Value>& parameter) {
  return parameter ? std::optional(merge_axes(*parameter, 0, parameter->rank())) : std::nullopt;
}

void upgrade_batch_normalization(keras::Layer& layer, const keras::Release& /*release*/) {
  const json::Value axis = layer.options["axis"];
  if (axis.is_array() && axis.as_array().size() == 1) layer.options.set("axis", axis.as_array().front());
}

void batch_normalization_weights(WeightList& list) {
  scale_and_shift_weights(list);
  list.add("moving_mean").trainable = false;
  list.add("moving_variance").trainable = false;
  if (list.flag("renorm", false)) {
    list.defer("moving_stddev renorm_mean renorm_stddev renorm_mean_weight renorm_stddev_weight");
  }
}

/// Whether a BatchNormalization calls a `fused_batch_norm` that raises a smaller epsilon to `kLeastFusedEpsilon`.
bool fuses_with_least_epsilon(const LayerCall& call, const Value& x, const Integers& saved_axes) {
  if (saved_axes.size() != 1 || call.layer.dtype == "float64" || !call.has(quirk::fused_norm_raises_epsilon))
    return false;
  if (x.rank() != 4 && (x.rank() != 5 || !call.has(quirk::batch_norm_fuses_volumes))) return false;
  if (saved_axes.front() < 0 && !call.has(quirk::batch_norm_fuses_negative_axis)) return false;
  const std::int64_t axis = x.axis(saved_axes.front());
  return axis == x.rank() - 1 || (axis == 1 && call.has(quirk::batch_norm_fuses_channels_first));
}

KerasTensors batch_normalization(LayerCall& call) {
  const Integers saved_axes = call.options.integers("axis", {-1});
  const double saved_epsilon = call.options.number("epsilon", kDefaultEpsilon);
  const bool scales = call.options.flag("scale", true);
  const bool centers = call.options.flag("center", true);
  const bool renormalises = call.options.flag("renorm");  // Only in training.
  const bool may_fuse =
      call.options.take("fused") != false && !renormalises && call.layer.saved_class_name != "SyncBatchNormalization";
  call.options.ignore({"momentum", "synchronized", "renorm_clipping", "renorm_momentum"});
  call.options.expect_off({"virtual_batch_size", "adjustment"});
  const Value x = call.finish_options().only_float();
  const Integers axes = x.axes(saved_axes);
  const bool raises_epsilon =
      saved_epsilon < kLeastFusedEpsilon && may_fuse && fuses_with_least_epsilon(call, x, saved_axes);
  const double epsilon = raises_epsilon ? kLeastFusedEpsilon : saved_epsilon;
  Shape shape = lengths_at(x, axes);
  if (axes.size() > 1) {
    shape.assign(x.shape.size(), 1);
    for (const std::int64_t axis : axes) shape[axis] = x.shape[axis];
  }
  std::vector sources{call.source("moving_variance", shape)};
  shape = sources.front().shape;
  sources.push_back(call.source("moving_mean", shape));
  if (scales) sources.push_back(call.source("gamma", shape));
  if (centers) sources.push_back(call.source("beta", shape));
  const auto scale_of = [=](std::span<const double> row) {
    return (scales ? row[2] : 1) / std::sqrt(row[0] + epsilon);
  };
  const auto shift_of = [=](std::span<const double> row) {
    return (centers ? row.back() : 0) - row[1] * scale_of(row);
  };
  const Value scale = call.derive("scale", computed(sources, {element_count(shape)}, scale_of));
  const Value shift = call.derive("shift", computed(sources, {element_count(shape)}, shift_of));
  return {along_axes(x, axes, [&](const Value& rows) { return scale_shift(rows, scale, shift); })};
}

void layer_normalization_weights(WeightList& list) {
  scale_and_shift_weights(list);
  // Early Keras 3 did not save `rms_scaling`, which removes a weight.
  for (keras::Weight& weight : list.layer.weights) weight.may_be_absent = true;
}

KerasTensors layer_normalization(LayerCall& call) {
  const Integers saved_axes = call.options.integers("axis", {-1});
  const double epsilon = call.options.number("epsilon", kDefaultEpsilon);
  const bool only_scales = call.options.flag("rms_scaling");
  const bool scales = call.options.flag("scale", true) || only_scales;
  const bool centers = call.options.flag("center", true) && !only_scales;
  const Value x = call.finish_options().only_float();
  const Integers axes = x.axes(saved_axes);
  // Releases differ in how they order a weight's axes if the option does not.
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (x.axis(saved_axes[i]) != axes[i]) call.options.refuse_option("axis");
  }
  const auto gamma = flat(call.weight_if(scales, "gamma", lengths_at(x, axes)));
  const auto beta = flat(call.weight_if(centers, "beta", lengths_at(x, axes)));
  return {along_axes(x, axes, [&](const Value& rows) {
    if (!only_scales) return layer_norm(rows, gamma, beta, epsilon, true);
    // Despite its name, the option divides by the standard deviation.
    return rows * unary(variance(rows, {-1}, KeepDims::yes) + epsilon, UnaryFunction::rsqrt) * gamma.value();
  })};
}

void rms_normalization_weights(WeightList& list) { list.add("scale"); }

KerasTensors rms_normalization(LayerCall& call) {
  const Integers saved_axes = call.options.integers("axis", {-1});
  const double epsilon = call.options.number("epsilon", 1e-6);
  const Value x = call.finish_options().only_float();
  const Integers axes = x.axes(saved_axes);
  const Value scale = call.weight("scale", lengths_at(x, axes));
  const bool trailing = axes == count_from(x.rank() - std::ssize(axes), x.rank());
  const Value y = along_axes(x, axes, [&](const Value& rows) {
    return layer_norm(rows, trailing ? flat(scale) : std::nullopt, {}, epsilon, false);
  });
  return {trailing ? y : y * scale};  // Keras broadcasts the scale from the last axis, whichever it normalises.
}

KerasTensors unit_normalization(LayerCall& call) {
  const Integers axes = call.options.integers("axis", {-1});
  return {unit_length(call.finish_options().only_float(), axes,
                      call.has(quirk::unit_norm_has_smaller_epsilon) ? 1e-12 : 1e-6)};
}

double deviation_of(double variance) { return std::max(std::sqrt(variance), kBackendEpsilon); }

/// A statistic from the options, which Keras broadcasts to the kept axes.
Value given_statistic(LayerCall& call, const Numbers& numbers, const Value& x, const Integers& axes) {
  if (numbers.elements.size() == 1) return call.graph.scalar(numbers.elements.front());
  const Shape shape = lengths_at(x, axes);
  if (element_count(shape) == std::ssize(numbers.elements)) {
    return spread_over(call.graph.literal(numbers.elements, shape), x, axes);
  }
  if (broadcast(as_lengths(shape), as_lengths(numbers.shape)) != as_lengths(shape))
    refuse("its statistics do not fit shape ", shape_text(x.shape));
  const Shape aligned = joined(Shape(shape.size() - numbers.shape.size(), 1), numbers.shape);
  return spread_over(call.graph.literal(numbers.elements, aligned), x, axes);
}

void normalization_weights(WeightList& list) {
  if (!list.option("mean").is_null()) return;
  for (const std::string_view role : {"mean", "variance", "count"}) list.add(role).trainable = false;
}

KerasTensors normalization(LayerCall& call) {
  const Integers saved_axes = call.options.integers("axis", {});
  const bool inverts = call.options.flag("invert");
  const json::Value& given_mean = call.options.take("mean");
  const json::Value& given_variance = call.options.take("variance");
  call.ignore_weight("count");
  Value x = call.finish_options().only_float();
  if (x.rank() == 1 && call.has(quirk::normalization_expands_vectors)) x = expand(x, 1);
  const Integers axes = x.axes(saved_axes);
  Value mean;
  Value deviation;
  if (given_mean.is_null()) {
    const Shape shape = lengths_at(x, axes);
    const SourceTensor& variances = call.source("variance", shape);
    const auto root = [](std::span<const double> row) { return deviation_of(row[0]); };
    mean = spread_over(call.weight("mean", shape), x, axes);
    deviation = spread_over(call.derive("deviation", computed({variances}, variances.shape, root)), x, axes);
  } else {
    Numbers deviations(given_variance);
    for (double& each : deviations.elements) each = deviation_of(each);
    mean = given_statistic(call, Numbers(given_mean), x, axes);
    deviation = given_statistic(call, deviations, x, axes);
  }
  return {inverts ? x * deviation + mean : (x - mean) / deviation};
}

}  // namespace

Value spread_over(const Value& parameter, const Value& x, const Integers& axes) {
  if (axes.empty()) return parameter;
  Lengths lengths(x.rank() - axes.front(), 1);
  for (std::size_t i = 0; i < axes.size(); ++i) lengths[axes[i] - axes.front()] = parameter.shape[i];
  return reshape(parameter, lengths);
}

void scale_and_shift_weights(WeightList& list) {
  const bool root_mean_square = list.flag("rms_scaling", false);
  if (list.flag("scale", true) || root_mean_square) list.add("gamma");
  if (list.flag("center", true) && !root_mean_square) list.add("beta");
}

LayerClasses normalization_classes() {
  return {
      {.names = {"BatchNormalization"},
       .weights = batch_normalization_weights,
       .lower = batch_normalization,
       .keeps_mask = quirk::always,
       .former_names = {{"BatchNormalizationV1", "BatchNormalization"},
                        {"BatchNormalizationV2", "BatchNormalization"},
                        {"SyncBatchNormalization", "BatchNormalization"}},
       .upgrade = upgrade_batch_normalization},
      {.names = {"LayerNormalization"},
       .weights = layer_normalization_weights,
       .lower = layer_normalization,
       .keeps_mask = quirk::always,
       .telltale_option = "center"},
      {.names = {"RMSNormalization"},
       .weights = rms_normalization_weights,
       .lower = rms_normalization,
       .telltale_option = "axis"},
      {.names = {"UnitNormalization"},
       .lower = unit_normalization,
       .keeps_mask = quirk::always,
       .telltale_option = "axis"},
      {.names = {"Normalization"},
       .weights = normalization_weights,
       .lower = normalization,
       .keeps_mask = quirk::preprocessing_keeps_mask,
       .telltale_option = "axis"},
  };
}

}  // namespace weightmap::converter::lowering
