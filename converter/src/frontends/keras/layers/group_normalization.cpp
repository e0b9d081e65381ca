// Normalising each example over groups of its channels, as Keras, TensorFlow Addons and keras-contrib do.
#include "converter/src/frontends/keras/layers/layer_classes.h"
#include "converter/src/frontends/keras/layers/normalization.h"
#include "converter/src/operators/layout.h"
#include "converter/src/operators/network.h"
#include "converter/src/operators/statistics.h"

namespace weightmap::converter::lowering {
namespace {

/// The options that these classes share.
struct ScaleAndShift {
  explicit ScaleAndShift(LayerOptions& options)
      : epsilon(options.number("epsilon", kDefaultEpsilon)),
        scales(options.flag("scale", true)),
        centers(options.flag("center", true)) {}

  /// The weights have `length` elements, which lie along `axis`.
  [[nodiscard]] Value apply(LayerCall& call, Value y, std::int64_t axis, std::int64_t length) const {
    if (scales) y = y * spread_over(call.weight("gamma", {length}), y, {axis});
    if (centers) y = y + spread_over(call.weight("beta", {length}), y, {axis});
    return y;
  }

  double epsilon;
  bool scales;
  bool centers;
};

Value normalise_groups(LayerCall& call) {
  const std::int64_t saved_axis = call.options.integer("axis", -1);
  std::int64_t groups = call.options.integer("groups", 32);
  const ScaleAndShift affine(call.options);
  const Value x = call.finish_options().only_float();
  const std::int64_t axis = x.axis(saved_axis);
  const std::int64_t channels = x.length(axis);
  if (saved_axis != -1 && saved_axis < 1) call.options.refuse_option("axis");
  if (groups == -1) groups = channels;
  if (groups < 1 || channels < 1 || channels % groups != 0) call.options.refuse_option("groups");

  const Value grouped = split_axis(x, axis, {groups, channels / groups});
  const Integers within_group = joined(count_from(1, axis), count_from(axis + 1, grouped.rank()));
  const auto normalise = [&](const Value& rows) { return layer_norm(rows, {}, {}, affine.epsilon, true); };
  return affine.apply(call, reshape(along_axes(grouped, within_group, normalise), lengths_of(x)), axis, channels);
}

KerasTensors group_normalization(LayerCall& call) {
  const Value y = normalise_groups(call);
  if (call.finish_options().mask() && call.has(quirk::group_normalization_uses_mask)) refuse("it gets a mask");
  return {y};
}

/// Releases before 0.7 cut other groups, but they did not register their classes as "Addons>".
KerasTensors addons_group_normalization(LayerCall& call) { return {normalise_groups(call)}; }

/// It adds epsilon to the deviation, not to the variance. Without an axis, all of an example is one group.
KerasTensors contrib_instance_normalization(LayerCall& call) {
  const Integers saved_axes = call.options.integers("axis", {});
  const ScaleAndShift affine(call.options);
  const Value x = call.finish_options().only_float();
  const Integers kept = x.axes(saved_axes);
  Integers axes = count_from(1, x.rank());
  if (!kept.empty() && (kept.size() > 1 || std::erase(axes, kept.front()) == 0)) call.options.refuse_option("axis");
  const Value centred = x - reduce(ReduceFunction::mean, x, axes, KeepDims::yes);
  const Value y = centred / (standard_deviation(x, axes, KeepDims::yes) + affine.epsilon);
  if (kept.empty()) return {affine.apply(call, y, x.axis(-1), 1)};
  return {affine.apply(call, y, kept.front(), x.length(kept.front()))};
}

constexpr std::string_view kAddonsOptions =
    "groups axis epsilon center scale beta_initializer gamma_initializer beta_regularizer gamma_regularizer "
    "beta_constraint gamma_constraint";

}  // namespace

LayerClasses group_normalization_classes() {
  return {
      {.names = {"GroupNormalization"},
       .weights = scale_and_shift_weights,
       .lower = group_normalization,
       .keeps_mask = quirk::always,
       .telltale_option = "groups"},
      {.names = {"tensorflow_addons.GroupNormalization", "tensorflow_addons.InstanceNormalization"},
       .weights = scale_and_shift_weights,
       .lower = addons_group_normalization,
       .keeps_mask = quirk::always,
       .telltale_option = kAddonsOptions},
      {.names = {"keras_contrib.InstanceNormalization"},
       .weights = scale_and_shift_weights,
       .lower = contrib_instance_normalization,
       .keeps_mask = quirk::always,
       .telltale_option = kAddonsOptions.substr(kAddonsOptions.find("axis"))},
  };
}

}  // namespace weightmap::converter::lowering
