// Layers that only move elements.
#include "converter/src/frontends/keras/layers/channels.h"
#include "converter/src/frontends/keras/layers/layer_classes.h"

namespace weightmap::converter::lowering {
namespace {

KerasTensors reshape_layer(LayerCall& call) {
  const Integers target = call.options.integers("target_shape", {});
  const Value x = call.finish_options().only().value;
  Lengths lengths{Length(x, 0)};
  // Steps that the target merely repeats stay free to change in a stream.
  const bool keeps_steps = target.size() > 1 && x.rank() > 2 && target.front() == x.length(1) && target.front() > 0;
  for (const std::int64_t length : target) {
    lengths.push_back(keeps_steps && lengths.size() == 1 ? Length(x, 1) : Length(length < 0 ? kUnknown : length));
  }
  return {reshape(x, lengths)};
}

KerasTensors flatten(LayerCall& call) {
  const Channels channels(call.options);
  const Value x = call.finish_options().only().value;
  return {merge_axes(x.rank() > 1 ? channels.to_last(x) : x, x.axis(0) + 1, x.rank() - 1)};
}

KerasTensors permute(LayerCall& call) {
  const Integers order = joined({0}, call.options.integers("dims", {}));
  return {transpose(call.finish_options().only().value, order)};
}

KerasTensors repeat_vector(LayerCall& call) {
  const std::int64_t count = call.options.count("n");
  const Value x = call.finish_options().only().value;
  x.expect_rank(2);
  return {repeat_along_new_axis(x, 1, count)};
}

/// Amounts for every axis, batch and channels included, from Keras's number, pair, or one of those per spatial axis.
struct Margins {
  Margins(LayerCall& call, std::string_view key, std::int64_t absent)
      : before(call.layer.spatial_rank() + 2), after(before) {
    const std::size_t rank = call.layer.spatial_rank();
    const json::Value saved = call.layer.options.contains(key) ? call.options.take(key) : absent;
    const bool per_axis = saved.is_array() && (rank > 1 || saved.as_array().size() == 1);
    if (saved.is_null() || (per_axis && saved.as_array().size() != rank)) call.options.refuse_option(key);
    for (std::size_t axis = 0; axis < rank; ++axis) {
      const Integers sides = integers_in(per_axis ? saved.as_array()[axis] : saved);
      if (sides.empty() || sides.size() > 2 || sides.front() < 0 || sides.back() < 0) call.options.refuse_option(key);
      before[axis + 1] = sides.front();
      after[axis + 1] = sides.back();
    }
  }

  Integers before;
  Integers after;
};

KerasTensors zero_padding(LayerCall& call) {
  const Margins margins(call, "padding", 1);
  const Channels channels(call.options);
  return {channels.restore(pad(channels.to_last(call.finish_options().only().value), as_lengths(margins.before),
                               as_lengths(margins.after)))};
}

KerasTensors cropping(LayerCall& call) {
  const Margins margins(call, "cropping", call.layer.spatial_rank() == 2 ? 0 : 1);
  const Channels channels(call.options);
  std::vector<Interval> intervals;
  for (std::size_t axis = 0; axis < margins.before.size(); ++axis) {
    intervals.push_back({margins.before[axis], margins.after[axis] == 0 ? Interval::kLast : -margins.after[axis]});
  }
  return {channels.restore(slice(channels.to_last(call.finish_options().only().value), intervals))};
}

}  // namespace

LayerClasses reshaping_classes() {
  return {
      {.names = {"Reshape"}, .lower = reshape_layer},
      {.names = {"Flatten"}, .lower = flatten},
      {.names = {"Permute"}, .lower = permute},
      {.names = {"RepeatVector"}, .lower = repeat_vector},
      {.names = {"ZeroPadding1D", "ZeroPadding2D", "ZeroPadding3D"}, .lower = zero_padding},
      {.names = {"Cropping1D", "Cropping2D", "Cropping3D"}, .lower = cropping},
  };
}

}  // namespace weightmap::converter::lowering
