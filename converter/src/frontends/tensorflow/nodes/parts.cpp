// Nodes that take a value apart, or put one together.
#include "converter/src/frontends/tensorflow/nodes/common.h"
#include "converter/src/operators/indexing.h"
#include "converter/src/operators/shaping.h"
#include "converter/src/operators/slicing.h"

namespace weightmap::converter::lowering::tf {
namespace {

Results pack_node(NodeCall& call) {
  return {stack(call.inputs(0, call.input_count()), call.attributes.integer("axis", 0))};
}

Results unpack_node(NodeCall& call) {
  const Value x = call.input(0);
  const std::int64_t axis = x.axis(call.attributes.integer("axis", 0));
  Lengths lengths = lengths_of(x);
  if (same_length(x.shape[axis], call.attributes.integer("num")) != x.shape[axis])
    lengths[axis] = call.attributes.integer("num");
  return results_of(unstack(reshape(x, lengths), axis));
}

Results concat_node(NodeCall& call) { return {concatenate(call.inputs(1, call.input_count()), call.integer(0))}; }

Results concat_v2_node(NodeCall& call) {
  const std::size_t last = std::max<std::size_t>(call.input_count(), 1) - 1;
  return {concatenate(call.inputs(0, last), call.integer(last))};
}

Results split_node(NodeCall& call) {
  return results_of(split_evenly(call.input(1), call.integer(0), call.attributes.integer("num_split")));
}

Results split_by_sizes_node(NodeCall& call) {
  call.attributes.ignore({"num_split", "Tlen"});
  return results_of(split_by_sizes(call.input(0), call.integer(2), input_lengths(call, 1)));
}

/// A start that is computed from values makes a gather along its axis.
Results slice_node(NodeCall& call) {
  Value x = call.input(0);
  Lengths starts = input_lengths(call, 1);
  const Lengths sizes = input_lengths(call, 2);
  for (std::int64_t i = 0; i < std::min(std::ssize(starts), std::ssize(sizes)); ++i) {
    if (!starts[i].is_opaque() || sizes[i].is_rest()) continue;
    x = gather(x, positions(call.graph(), sizes[i]) + slice_axis(call.input(1), 0, {i, i + 1}), i, false);
    starts[i] = 0;
  }
  return {slice_by_sizes(x, starts, sizes)};
}

/// An index that is computed from values, as in `x[:, tf.argmax(y)]`, makes a gather of its part of the subscript.
Results strided_slice_node(NodeCall& call) {
  const SliceMasks masks{.open_start = call.attributes.integer("begin_mask", 0),
                         .open_stop = call.attributes.integer("end_mask", 0),
                         .ellipsis = call.attributes.integer("ellipsis_mask", 0),
                         .new_axis = call.attributes.integer("new_axis_mask", 0),
                         .index = call.attributes.integer("shrink_axis_mask", 0)};
  Value x = call.input(0);
  Lengths starts = input_lengths(call, 1);
  for (std::int64_t i = 0; i < std::min(std::ssize(starts), x.rank()); ++i) {
    if (((masks.ellipsis | masks.new_axis) >> i & 1) != 0) break;  // From here on, entry i is not for axis i.
    if (!starts[i].is_opaque() || (masks.index >> i & 1) == 0) continue;
    x = gather(x, slice_axis(call.input(1), 0, {i, i + 1}), i, true);
    starts[i] = 0;
  }
  return {strided_slice(x, starts, input_lengths(call, 2), call.integers(3), masks)};
}

Results pad_node(NodeCall& call) {
  const auto [before, after] = input_pairs(call, 1);
  return {pad(call.input(0), before, after, schema::PadMode::constant, call.input_count() > 2 ? call.number(2) : 0)};
}

Results mirror_pad_node(NodeCall& call) {
  const auto [before, after] = input_pairs(call, 1);
  const std::string_view mode = call.attributes.text("mode");
  if (mode != "REFLECT" && mode != "SYMMETRIC") refuse("mode ", quote(mode), " is not supported");
  return {pad(call.input(0), before, after, mode == "REFLECT" ? schema::PadMode::reflect : schema::PadMode::symmetric)};
}

Results reverse_node(NodeCall& call) { return {flip(call.input(0), call.integers(1))}; }

/// Reverses the first steps of each example, as many as input 1 says.
Results reverse_sequence_node(NodeCall& call) {
  call.attributes.ignore({"Tlen"});
  const Value x = call.input(0);
  const std::int64_t batch_axis = x.axis(call.attributes.integer("batch_dim", 0));
  const std::int64_t step_axis = x.axis(call.attributes.integer("seq_dim"));
  const std::int64_t moved_steps = step_axis < batch_axis ? step_axis + 1 : step_axis;
  const Value steps = positions(call.graph(), Length(x, step_axis));
  const Value counts = expand(call.input(1), -1);
  const Value mirrored = counts + -1 - steps;
  const Value sources = select(binary(BinaryFunction::less, steps, counts), mirrored, steps);
  return {move_axis(gather(move_axis(x, batch_axis, 0), sources, moved_steps, false, 1), 0, batch_axis)};
}

Results roll_node(NodeCall& call) {
  call.attributes.ignore({"Tshift"});
  return {roll(call.input(0), call.integers(1), call.integers(2))};
}

Results gathered(NodeCall& call, const Value& table, std::optional<std::int64_t> axis) {
  call.attributes.ignore({"validate_indices", "dtype"});
  const Value ids = call.input(1);
  std::int64_t batch_axes = call.attributes.integer("batch_dims", 0);
  if (batch_axes < 0) batch_axes += ids.rank();
  return {gather(table, ids, axis.value_or(batch_axes), false, batch_axes)};
}

Results gather_node(NodeCall& call) { return gathered(call, call.input(0), 0); }
Results gather_v2_node(NodeCall& call) { return gathered(call, call.input(0), call.integer(2)); }
Results resource_gather_node(NodeCall& call) { return gathered(call, call.variable_value(0), {}); }

template <bool from_variable>
Results gather_nd_node(NodeCall& call) {
  call.attributes.ignore({"dtype"});
  const std::string_view policy = call.attributes.text("bad_indices_policy", "");
  if (!policy.empty() && policy != "DEFAULT" && policy != "ERROR") refuse("it ignores indices that are out of range");
  return {gather_nd(from_variable ? call.variable_value(0) : call.input(0), call.input(1))};
}

constexpr Rule kPartRules[] = {
    {"Pack", pack_node},
    {"Unpack", unpack_node},
    {"Concat", concat_node},
    {"ConcatV2", concat_v2_node},
    {"Split", split_node},
    {"SplitV", split_by_sizes_node},
    {"Slice", slice_node},
    {"StridedSlice", strided_slice_node},
    {"Pad", pad_node},
    {"PadV2", pad_node},
    {"MirrorPad", mirror_pad_node},
    {"ReverseV2", reverse_node},
    {"ReverseSequence", reverse_sequence_node},
    {"Roll", roll_node},
    {"Gather", gather_node},
    {"GatherV2", gather_v2_node},
    {"ResourceGather", resource_gather_node},
    {"GatherNd", gather_nd_node<false>},
    {"ResourceGatherNd", gather_nd_node<true>},
};

}  // namespace

Rules part_rules() { return kPartRules; }

}  // namespace weightmap::converter::lowering::tf
