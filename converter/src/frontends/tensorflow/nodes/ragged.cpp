#include "converter/src/frontends/tensorflow/nodes/ragged.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <memory>

#include "converter/src/frontends/tensorflow/nodes/common.h"
#include "converter/src/operators/indexing.h"
#include "converter/src/operators/ragged.h"
#include "converter/src/operators/tables.h"
#include "converter/src/operators/text.h"

namespace weightmap::converter::lowering::tf {
namespace {

using Part = RaggedPart::Kind;

bool works_on_each_item(std::string_view operation) {
  // clang-format off
  constexpr std::string_view kOperations[] = {
      "Add", "AddV2", "Sub", "Mul", "FloorDiv", "FloorMod", "Minimum", "Maximum", "Cast", "Select", "SelectV2",
      "Equal", "NotEqual", "Less", "LessEqual", "Greater", "GreaterEqual", "LogicalAnd", "LogicalOr", "LogicalNot",
      "AsString", "StringJoin", "StringLower", "StringUpper", "StringStrip", "RegexReplace", "StaticRegexReplace",
      "StringToHashBucketFast", "StringToHashBucketStrong", "LookupTableFind", "LookupTableFindV2"};
  // clang-format on
  return std::ranges::count(kOperations, operation) != 0;
}

Results on_each_item(const Rule& rule, NodeCall& call, const RaggedPart& first) {
  NodeCall on_items = call;
  for (Operand& operand : on_items.operands) {
    if (operand.as<TableHandle>() != nullptr) continue;
    const RaggedPart* part = part_in(operand, Part::values);
    if (part != nullptr && part->partition != first.partition) refuse("its ragged inputs may have different rows");
    if (part == nullptr && as_dense(call.context(), operand).value.rank() != 0) {
      refuse("it combines the values of a ragged tensor with what is no scalar");
    }
    if (part != nullptr) operand = part->values;
  }
  const Value result = rule.lower(on_items).at(0).value;
  if (!result.ragged) refuse("it is not supported on a ragged tensor");
  call.attributes = on_items.attributes;
  return {first.with_values(result)};
}

/// TensorFlow 2.4 picks each unknown word's bucket from a constant.
Results gather_items(NodeCall& call, const RaggedPart& ids) {
  const Value table = call.input(0);
  if (table.rank() != 1 || !is_integer(table.dtype) || call.integer(2) != 0 ||
      call.attributes.integer("batch_dims", 0) != 0) {
    refuse("with ragged indices it can only pick from a constant vector of integers");
  }
  const Integers entries = call.integers(0);
  const Value below = binary(BinaryFunction::less, ids.values, static_cast<double>(entries.size()));
  const Value within = logical_and(below, binary(BinaryFunction::greater_equal, ids.values, 0));
  const Value places = require_that(ids.values, within, ids.values, "is out of range");
  const HashTable by_place = hash_table(call.graph(), count_from(0, std::ssize(entries)), entries);
  return {ids.with_values(cast(look_up(by_place, places, call.graph().scalar(0, DType::i64)), table.dtype))};
}

std::optional<Results> on_values(NodeCall& call, const RaggedPart& part) {
  const std::string_view op = call.node.op;
  if (op == "Reshape" && part.width > 0) {
    const bool is_text = part.values.dtype == DType::string;
    const Value unused = is_text ? string_scalar(call.graph(), "") : call.graph().scalar(0, part.values.dtype);
    const Value dense = to_dense(part.values, unused, part.width);
    return Results{reshape(dense, input_lengths(call, 1))};
  }
  if ((op == "ZerosLike" || op == "OnesLike") && is_integer(part.values.dtype)) {
    return Results{part.with_values(op == "ZerosLike" ? part.values * 0 : part.values * 0 + 1)};
  }
  if (op == "OneHot" && call.attributes.integer("axis", -1) == -1 && call.input(2).dtype == DType::f32 &&
      call.number(2) == 1 && call.number(3) == 0) {
    RaggedPart hot = part;
    hot.depth = call.integer(1);
    return Results{hot.as(Part::one_hot)};
  }
  return std::nullopt;
}

/// The steps of `RaggedTensor.from_value_rowids` whose result has an element for each item.
std::optional<Results> on_item_positions(NodeCall& call, const RaggedPart& part) {
  const std::string_view op = call.node.op;
  const Origin result(call.scope.function(), {.node = call.node.name, .result = "output"});
  if (part.kind == Part::indices && result.sliced({0, 0}, {0, 1}, {1, 1, 2})) {
    call.attributes.ignore({"begin_mask", "end_mask", "shrink_axis_mask", "ellipsis_mask", "new_axis_mask"});
    return Results{part.as(Part::row_ids)};
  }
  if (part.kind != Part::row_ids) return std::nullopt;
  call.attributes.ignore({"Truncate"});
  const bool keeps_them =
      op == "Cast" ? std::ranges::count(std::array{DType::i32, DType::i64}, call.attributes.dtype("DstT")) != 0
                   : op == "Reshape" && call.integers(1) == Integers{-1};
  return keeps_them ? std::optional(Results{call.operand(0)}) : std::nullopt;
}

/// And those that lead on from the lengths of the rows. They are computed as for any other tensor.
Operand with_known_part(NodeCall& call, const Operand& result) {
  const std::string_view op = call.node.op;
  if (!result.is_dense() || (result.value.dtype != DType::i32 && result.value.dtype != DType::i64)) return result;
  const RaggedPart* first = call.operand(0).as<RaggedPart>();
  if (op == "Cast" && first != nullptr) return first->as(first->kind, result.value);
  if (op == "Cumsum" && part_in(call.operand(0), Part::row_lengths) != nullptr &&
      !call.attributes.flag("exclusive", false) && !call.attributes.flag("reverse", false)) {
    return first->as(Part::row_limits, result.value);
  }
  const RaggedPart* limits = call.input_count() == 3 ? part_in(call.operand(1), Part::row_limits) : nullptr;
  const bool follows_zero = op == "ConcatV2" && limits != nullptr && call.origin(0).holds({0});
  return follows_zero ? limits->as(Part::row_splits, result.value) : result;
}

}  // namespace

Operand RaggedPart::as(Kind other) const {
  auto part = std::make_shared<RaggedPart>(*this);
  part->kind = other;
  return {std::move(part)};
}

Operand RaggedPart::as(Kind other, const Value& dense) const {
  Operand operand(dense);
  operand.opaque = as(other).opaque;
  return operand;
}

Operand RaggedPart::splits(DType dtype) const {
  const Value limits = cumulative(row_lengths(values), 0, {});
  return as(Kind::row_splits, cast(concatenate({values.graph->integers({0}, {1}, DType::i64), limits}, 0), dtype));
}

Results RaggedPart::sparse() const {
  const Value rows = values.graph->integers({Length(values, 0)}, {1}, DType::i64);
  const Value longest = width ? values.graph->integers({*width}, {1}, DType::i64)
                              : reduce(ReduceFunction::maximum, row_lengths(values), {0}, KeepDims::yes);
  return {as(Kind::indices), as(Kind::values), as(Kind::dense_shape, concatenate({rows, longest}, 0))};
}

Operand RaggedPart::with_values(const Value& others) const {
  RaggedPart part = *this;
  part.values = others;
  return part.as(Kind::values);
}

const RaggedPart* part_in(const Operand& operand, RaggedPart::Kind kind) {
  const auto* part = operand.as<RaggedPart>();
  return part != nullptr && part->kind == kind ? part : nullptr;
}

const RaggedPart& part_input(const NodeCall& call, std::size_t position, RaggedPart::Kind kind) {
  const Operand& operand = call.operand(position);
  if (operand.is_refused()) throw InheritedRefusal{operand.refusal};
  const RaggedPart* part = part_in(operand, kind);
  if (part == nullptr) refuse("its input ", position, " belongs to no ragged or sparse tensor that is understood");
  return *part;
}

std::optional<EvenRows> even_rows(const NodeCall& call, std::size_t position) {
  const Origin splits = call.origin(position);
  const std::optional<Length> limit = call.length_at(splits.input("Mul", 0).range_limit());
  const std::optional<Length> width = limit ? call.length_at(splits.input("Mul", 1)) : std::nullopt;
  return limit && width ? std::optional(EvenRows{*limit - 1, *width}) : std::nullopt;
}

RaggedPart ragged_input(const NodeCall& call, std::size_t values, std::size_t splits) {
  if (const std::optional<EvenRows> rows = call.operand(values).is_dense() ? even_rows(call, splits) : std::nullopt) {
    return RaggedPart(to_ragged(reshape(call.input(values), {rows->count, rows->width})), rows->width.known());
  }
  const RaggedPart& part = part_input(call, values, Part::values);
  if (part_input(call, splits, Part::row_splits).partition != part.partition) {
    refuse("its row splits are not those of its values");
  }
  return part;
}

Results lower_with_ragged_parts(const Rule& rule, NodeCall& call) {
  const auto is_part = [](const Operand& operand) { return operand.as<RaggedPart>() != nullptr; };
  if (rule.takes != Rule::Takes::values || std::ranges::none_of(call.operands, is_part)) return rule.lower(call);
  for (std::size_t position = 0; position < call.input_count(); ++position) {
    const RaggedPart* part = part_in(call.operand(position), Part::values);
    if (part != nullptr && works_on_each_item(call.node.op)) return on_each_item(rule, call, *part);
    if (part != nullptr && position == 1 && call.node.op == "GatherV2") return gather_items(call, *part);
  }
  if (const auto* first = call.operand(0).as<RaggedPart>()) {
    auto results = first->kind == Part::values ? on_values(call, *first) : on_item_positions(call, *first);
    if (results) return std::move(*results);
  }
  Results results = rule.lower(call);
  if (results.size() == 1) results[0] = with_known_part(call, results[0]);
  return results;
}

}  // namespace weightmap::converter::lowering::tf
