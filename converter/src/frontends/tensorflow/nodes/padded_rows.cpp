#include "converter/src/frontends/tensorflow/nodes/padded_rows.h"

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "converter/src/frontends/tensorflow/nodes/common.h"
#include "converter/src/frontends/tensorflow/nodes/ragged.h"
#include "converter/src/operators/ragged.h"

namespace weightmap::converter::lowering::tf {
namespace {

/// Goes with a matrix whose rows were filled up to the longest.
struct PaddedRows : Opaque {
  PaddedRows(Value own_rows, Value own_fill) : rows(std::move(own_rows)), fill(std::move(own_fill)) {}

  Value rows;
  Value fill;
};

Operand padded(const RaggedPart& part, const Value& fill, std::optional<std::int64_t> length) {
  fill.expect_rank(0);
  Operand dense(to_dense(part.values, fill, length ? length : part.width));
  if (!length) dense.opaque = std::make_shared<const PaddedRows>(part.values, fill);
  return dense;
}

/// The tensor that the values and the last row partition make.
RaggedPart innermost_rows(const NodeCall& call, std::string_view partition) {
  const std::size_t last = call.input_count() - 1;
  if (partition == "ROW_SPLITS") return ragged_input(call, 1, last);
  const RaggedPart& values = part_input(call, 1, RaggedPart::Kind::values);
  if (partition != "VALUE_ROWIDS" || part_input(call, last, RaggedPart::Kind::row_ids).partition != values.partition) {
    refuse("its row partition is not that of its values");
  }
  return values;
}

/// The lengths of the axes before the ragged one, from the other row partitions.
Lengths outer_lengths(const NodeCall& call, const std::vector<std::string_view>& partitions, const Length& rows) {
  if (partitions.size() == 1 && partitions[0] == "ROW_SPLITS") return {rows};
  if (partitions.size() == 2 && partitions[0] == "FIRST_DIM_SIZE" && input_length(call, 3) == rows) return {rows};
  if (partitions.size() == 2 && partitions[0] == "ROW_SPLITS") {
    if (const std::optional<EvenRows> even = even_rows(call, 3)) return {even->count, even->width};
  }
  refuse("only one ragged axis is supported, and it must be the last");
}

Results ragged_to_tensor_node(NodeCall& call) {
  call.attributes.ignore({"num_row_partition_tensors"});
  const std::vector<std::string_view> partitions = call.attributes.required("row_partition_types").texts();
  if (partitions.empty() || call.input_count() != 3 + partitions.size()) refuse("it lacks a row partition");
  const RaggedPart part = innermost_rows(call, partitions.back());
  const Lengths outer = outer_lengths(call, partitions, Length(part.values, 0));
  const Lengths wanted = call.input(0).rank() == 0 ? Lengths(outer.size() + 1, Length::rest()) : input_lengths(call, 0);
  const auto keeps = [](const Length& own, const Length& given) {
    return given.is_rest() || given == own || (own.known() && given.known() == own.known());
  };
  if (wanted.size() != outer.size() + 1 || !std::equal(outer.begin(), outer.end(), wanted.begin(), keeps)) {
    refuse("it changes the number of rows");
  }
  const Operand dense =
      padded(part, call.input(2), wanted.back().is_rest() ? std::nullopt : std::optional(wanted.back().fixed()));
  return {outer.size() == 1 ? dense : split_axis(dense.value, 0, outer)};
}

Results ragged_to_sparse_node(NodeCall& call) {
  if (call.attributes.integer("RAGGED_RANK") != 1) refuse("only one ragged axis is supported");
  return ragged_input(call, 1, 0).sparse();
}

Results sparse_to_dense_node(NodeCall& call) {
  call.attributes.ignore({"validate_indices"});
  const RaggedPart& indices = part_input(call, 0, RaggedPart::Kind::indices);
  const RaggedPart& shape = part_input(call, 1, RaggedPart::Kind::dense_shape);
  const RaggedPart& values = part_input(call, 2, RaggedPart::Kind::values);
  if (indices.partition != values.partition || shape.partition != values.partition) {
    refuse("its inputs are not the parts of one sparse tensor");
  }
  return {padded(values, call.input(3), {})};
}

/// What an If passes to its branch as this argument. Null if it is none.
const Operand* passed_as(const NodeCall& call, const Function& branch, const Origin& argument) {
  if (!argument || argument.node() != nullptr) return nullptr;
  const auto found = std::ranges::find(branch.arguments, argument.edge().node);
  const auto position = static_cast<std::size_t>(found - branch.arguments.begin()) + 1;
  const bool is_passed = found != branch.arguments.end() && position < call.input_count();
  return is_passed && call.operand(position).is_dense() ? &call.operand(position) : nullptr;
}

constexpr Rule kPaddedRowRules[] = {
    {"RaggedTensorToTensor", ragged_to_tensor_node},
    {"RaggedTensorToSparse", ragged_to_sparse_node},
    {"SparseToDense", sparse_to_dense_node},
};

}  // namespace

Rules padded_row_rules() { return kPaddedRowRules; }

// pad(x, [[0, 0], [0, n - length]]) if length < n else x[:, :n]
std::optional<Value> fold_pad_or_cut(const NodeCall& call, const Function& pads, const Function& cuts) {
  const Integers wanted = call.origin(0).input("Less", 1).integers().value_or(Integers());
  if (wanted.size() != 1 || wanted[0] < 1 || pads.results.size() != 1 || cuts.results.size() != 1) return std::nullopt;
  const Origin padding = Origin(pads, pads.results[0]).before({"Identity"});
  const Origin amounts = padding.input("Pad", 1);
  const Origin columns = amounts.input("Pack", 1);
  if (!amounts.input("Pack", 0).holds({0, 0}) || !columns.input("Pack", 0).holds({0})) return std::nullopt;
  const Origin cut = Origin(cuts, cuts.results[0]).before({"Identity"}).sliced({0, 0}, {0, wanted[0]}, {3, 1, 0});
  const Operand* matrix = passed_as(call, pads, padding.input("Pad"));
  const Operand* amount = passed_as(call, pads, columns.input("Pack", 1));
  if (matrix == nullptr || amount == nullptr || matrix != passed_as(call, cuts, cut) || matrix->value.rank() != 2) {
    return std::nullopt;
  }
  const Length length(matrix->value, 1);
  if (call.length_at(call.origin(0).input("Less", 0)) != length ||
      lengths_in(amount->value) != Lengths{wanted[0] - length}) {
    return std::nullopt;
  }
  // Filled up at once, a batch of only empty rows has a result too.
  if (const auto* rows = matrix->as<PaddedRows>();
      rows != nullptr && call.graph().can_read(rows->fill) && call.graph().read(rows->fill) == std::vector{0.0}) {
    return to_dense(rows->rows, rows->fill, wanted[0]);
  }
  const Value long_enough = pad(matrix->value, {0, 0}, {0, maximum(wanted[0] - length, 0)});
  return reshape(slice_axis(long_enough, 1, {0, wanted[0]}), {Length(matrix->value, 0), wanted[0]});
}

}  // namespace weightmap::converter::lowering::tf
