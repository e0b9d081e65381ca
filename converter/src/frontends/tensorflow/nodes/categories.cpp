// Nodes that make categories of features, cross them, and count them.
#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "converter/src/frontends/tensorflow/nodes/common.h"
#include "converter/src/frontends/tensorflow/nodes/ragged.h"
#include "converter/src/operators/categories.h"
#include "converter/src/operators/ragged.h"
#include "converter/src/operators/tables.h"
#include "converter/src/operators/text.h"

namespace weightmap::converter::lowering::tf {
namespace {

Results bucketize_node(NodeCall& call) {
  const std::vector<double> boundaries = call.attributes.required("boundaries").numbers();
  return {bucketize(call.input(0), {boundaries.begin(), boundaries.end()})};
}

/// TensorFlow 2.4's Discretization. It counts the boundaries below a number, but for the last, and gives 0 for NaN.
Results boosted_trees_bucketize_node(NodeCall& call) {
  if (call.attributes.integer("num_features") != 1) refuse("it has several features");
  const std::vector<double> boundaries = call.numbers(1);
  if (boundaries.empty()) refuse("it has no boundaries");
  std::vector<float> mirrored;
  for (auto each = boundaries.rbegin() + 1; each != boundaries.rend(); ++each)
    mirrored.push_back(static_cast<float>(-*each));
  return {bucketize(call.input(0) * -1, mirrored) * -1 + static_cast<double>(mirrored.size())};
}

/// `tf.math.bincount` gives min(maxlength, max(minlength, largest id + 1)), in which the ids may have no value.
Length bin_count(const NodeCall& call, std::size_t position) {
  const Origin size = call.origin(position);
  const std::optional<Length> most = call.length_at(size.input("Minimum", 0));
  if (most && most == call.length_at(size.input("Minimum", 1).input("Maximum", 0))) return *most;
  return input_length(call, position);
}

/// With a `minlength` alone, as Keras 3.0 gives, the result has that length unless an id is too large for it.
std::optional<Length> least_bin_count(const NodeCall& call, std::size_t position) {
  const Origin size = call.origin(position);
  const Origin end = size.input("Maximum", 1).input("Mul", 1);
  const bool follows_ids =
      end.input("AddV2", 1).holds({1}) && end.input("AddV2").input("Max").same_as(call.origin(position - 1));
  return follows_ids ? call.length_at(size.input("Maximum", 0)) : std::nullopt;
}

/// How often each id below the size occurs in each row. The size and the weights are the node's last two inputs.
Results counted(NodeCall& call, const Value& ids) {
  const std::optional<Length> least = least_bin_count(call, call.input_count() - 2);
  const std::int64_t depth = (least ? *least : bin_count(call, call.input_count() - 2)).fixed();
  const Value weights = call.input(call.input_count() - 1);
  // A negative id is an error, while one that is too large is left out.
  Value valid = require_that(ids, binary(BinaryFunction::greater_equal, ids, 0), ids, "is a negative id");
  if (least) {
    valid = require_that(valid, binary(BinaryFunction::less, ids, static_cast<double>(depth)), ids,
                         concat("would need more than the ", depth, " bins that the converted model has"));
  }
  if (call.attributes.flag("binary_output", false)) return {cast(multi_hot(valid, depth), weights.dtype)};
  if (element_count(weights.shape) == 0) return {cast(count_ids(valid, depth), weights.dtype)};
  if (ids.ragged) refuse("it weights the ids of a ragged tensor");
  return {cast(count_ids(valid, depth, reshape(as_float(weights), lengths_of(ids))), weights.dtype)};
}

template <bool flattens>
Results bincount_node(NodeCall& call) {
  call.context().check_dtypes(call.attributes);
  if (call.input_count() != 3) refuse("it does not have three inputs");
  if (const RaggedPart* rows = part_in(call.operand(0), RaggedPart::Kind::row_ids)) {
    const Value weights = call.input(2);
    if (bin_count(call, 1) != Length(rows->values, 0) || element_count(weights.shape) != 0 ||
        !is_integer(weights.dtype) || call.attributes.flag("binary_output", false)) {
      refuse("it counts row ids, but not to get the lengths of the rows");
    }
    return {rows->as(RaggedPart::Kind::row_lengths, cast(row_lengths(rows->values), weights.dtype))};
  }
  const Value ids = flattens ? reshape(call.input(0), {Length::rest()}) : call.input(0);
  if (ids.rank() != 1) ids.expect_rank(2);
  return counted(call, ids);
}

Results ragged_bincount_node(NodeCall& call) {
  call.context().check_dtypes(call.attributes);
  if (call.input_count() != 4) refuse("it does not have four inputs");
  return counted(call, ragged_input(call, 1, 0).values);
}

/// The row splits in repeat(range(rows), splits[1:] - splits[:-1]), as TensorFlow 2.4 spells that.
Origin splits_behind_segment_ids(const Origin& ids) {
  const Origin rows = ids.input("GatherV2", 0).input("Reshape").input("Tile").input("ExpandDims");
  const Origin mask = ids.input("GatherV2", 1).input("Squeeze").input("Where").input("Reshape");
  const Origin lengths = mask.input("Less", 1).before({"Cast", "ExpandDims", "BroadcastTo"});
  const Origin splits = lengths.input("Sub", 0).sliced({1}, {0}, {0, 1, 0});
  const bool matches = rows.range_limit() && mask.input("Less", 0).range_limit() &&
                       splits.same_as(lengths.input("Sub", 1).sliced({0}, {-1}, {1, 0, 0}));
  return matches ? splits : Origin();
}

/// Only of the one-hot vectors of each row of a ragged tensor, which is how TensorFlow 2.4 counts for tf-idf.
Results segment_sum_node(NodeCall& call) {
  const RaggedPart* hot = part_in(call.operand(0), RaggedPart::Kind::one_hot);
  const Origin origin = splits_behind_segment_ids(call.origin(1));
  const Operand splits = origin ? call.scope.evaluate(origin.edge()) : Operand();
  const RaggedPart* rows = part_in(splits, RaggedPart::Kind::row_splits);
  if (call.operand(0).is_refused()) throw InheritedRefusal{call.operand(0).refusal};
  if (hot == nullptr || rows == nullptr || rows->partition != hot->partition ||
      input_length(call, 2) != Length(hot->values, 0)) {
    refuse(why_unsupported(call.node.op));
  }
  return {count_ids(hot->values, hot->depth)};
}

/// The node's dense inputs, [rows, columns] each, spread so that they broadcast to every combination of columns.
std::vector<Value> crossed_features(NodeCall& call, std::size_t other_inputs) {
  call.attributes.ignore({"sparse_types", "dense_types"});
  if (call.attributes.integer("N") != 0) refuse("it crosses sparse tensors");
  if (call.input_count() <= other_inputs) refuse("it crosses nothing");
  std::vector<Value> features = call.inputs(0, call.input_count() - other_inputs);
  for (const Value& feature : features) feature.expect_rank(2);
  const auto is_wide = [](const Value& feature) { return feature.length(1) != 1; };
  const std::int64_t axes = std::max<std::int64_t>(std::ranges::count_if(features, is_wide), 1);
  std::size_t next_axis = 1;
  for (Value& feature : features) {
    Lengths lengths = joined({Length(feature, 0)}, Lengths(axes, 1));
    if (is_wide(feature)) lengths[next_axis++] = Length(feature, 1);
    feature = reshape(feature, lengths);
  }
  return features;
}

Results sparse_rows(const Value& crosses) {
  const Value rows = merge_axes(crosses, 1, crosses.rank() - 1);
  return RaggedPart(to_ragged(rows), Length(rows, 1).known()).sparse();
}

Results joined_cross(std::vector<Value> features, std::string_view separator) {
  for (Value& feature : features) feature = feature.dtype == DType::string ? feature : as_string(feature);
  return sparse_rows(join(features, separator));
}

Results cross_node(NodeCall& call) {
  call.attributes.ignore({"out_type", "internal_type"});
  const std::int64_t buckets = call.attributes.integer("num_buckets");
  const auto key = static_cast<std::uint64_t>(call.attributes.integer("hash_key"));
  const std::vector<Value> features = crossed_features(call, 0);
  return call.attributes.flag("hashed_output") ? sparse_rows(hashed_cross(features, buckets, key))
                                               : joined_cross(features, "_X_");
}

Results cross_with_separator_node(NodeCall& call) {
  const std::vector<Value> features = crossed_features(call, 1);
  return joined_cross(features, call.text(features.size()));
}

Results cross_without_key_node(NodeCall& call) {
  const std::vector<Value> features = crossed_features(call, 3);
  if (call.number(features.size() + 1) != 0) refuse("a cross with a salt is not supported");
  return sparse_rows(hashed_cross(features, call.integer(features.size()), std::nullopt));
}

constexpr Rule kCategoryRules[] = {
    {"Bucketize", bucketize_node},
    {"BoostedTreesBucketize", boosted_trees_bucketize_node},
    {"Bincount", bincount_node<true>, Rule::Takes::refusals},
    {"DenseBincount", bincount_node<false>, Rule::Takes::refusals},
    {"RaggedBincount", ragged_bincount_node, Rule::Takes::refusals},
    {"UnsortedSegmentSum", segment_sum_node, Rule::Takes::refusals},
    {"SparseCross", cross_node},
    {"SparseCrossV2", cross_with_separator_node},
    {"SparseCrossHashed", cross_without_key_node},
};

}  // namespace

Rules category_rules() { return kCategoryRules; }

}  // namespace weightmap::converter::lowering::tf
