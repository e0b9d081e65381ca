#include "converter/src/graph/items.h"

#include <algorithm>
#include <utility>

#include "converter/src/graph/builder.h"
#include "converter/src/graph/refusal.h"
#include "schema/operations.h"

namespace weightmap::converter::lowering {
namespace {

using schema::Kind;

bool takes_ragged(Kind kind, std::size_t input) {
  return schema::class_of(kind) == schema::OperationClass::text || kind == Kind::Binary || kind == Kind::Select ||
         kind == Kind::Cast || (kind == Kind::Count && input == 0);
}

bool gives_ragged(Kind kind, bool from_ragged) {
  if (kind == Kind::Split || kind == Kind::ToRagged) return true;
  return from_ragged && kind != Kind::ToDense && kind != Kind::RowLengths && kind != Kind::JoinRows &&
         kind != Kind::Count;
}

bool fit_in_int32(const Lengths& elements) {
  return std::ranges::all_of(
      elements, [](const Length& element) { return std::in_range<std::int32_t>(element.number().value_or(0)); });
}

}  // namespace

bool moves_cells(Kind kind, std::size_t input) {
  if (kind == Kind::Concat || kind == Kind::Select) return kind == Kind::Concat || input > 0;
  const bool gathers = kind == Kind::Gather || kind == Kind::GatherNd;
  return input == 0 && (gathers || schema::class_of(kind) == schema::OperationClass::rearranging);
}

MutableGraph::Operation literal_operation(std::span<const std::string> elements, const Shape& shape) {
  schema::LiteralT table;
  table.shape = narrow(shape);
  for (const std::string& element : elements) {
    table.bytes.insert(table.bytes.end(), element.begin(), element.end());
    table.ends.push_back(narrow(std::ssize(table.bytes)));
  }
  return {kind_of(std::move(table))};
}

MutableGraph::Operation literal_operation(const Integers& elements, const Shape& shape) {
  const auto* first = reinterpret_cast<const std::uint8_t*>(elements.data());
  schema::LiteralT table;
  table.shape = narrow(shape);
  table.bytes.assign(first, first + elements.size() * sizeof(std::int64_t));
  return {kind_of(std::move(table))};
}

void GraphBuilder::follow_items(MutableGraph::Operation& operation, ValueState& result) {
  const Kind kind = operation.kind.type;
  const bool is_text = schema::class_of(kind) == schema::OperationClass::text;
  bool wide = is_text;
  for (std::size_t i = 0; i < operation.inputs.size(); ++i) {
    if (operation.inputs[i] < 0) continue;
    const ValueState& input = states_[operation.inputs[i]];
    if (input.ragged && !takes_ragged(kind, i)) refuse("its input has rows of different lengths; pad them first");
    if (input.dtype == DType::string && !is_text && kind != Kind::Binary && !moves_cells(kind, i)) {
      refuse("it needs numbers, but gets strings");
    }
    result.ragged = result.ragged || input.ragged;
    wide = wide || input.wide || input.ragged;
  }
  result.ragged = gives_ragged(kind, result.ragged);
  const schema::CastT* cast = operation.kind.AsCast();
  result.wide = is_integer(result.dtype) && (cast != nullptr ? cast->wide : wide);

  // No tensor of the graph holds more than 32 bits.
  for (std::int32_t& input : operation.inputs) {
    const auto found = wide ? elements_.find(input) : elements_.end();
    if (found == elements_.end() || !all_numbers(found->second) || fit_in_int32(found->second)) continue;
    const Shape shape = known_shape(info(input).lengths);
    input = add(literal_operation(known_shape(found->second), shape), DType::i64, {as_lengths(shape)}).front().id;
  }
}

}  // namespace weightmap::converter::lowering
