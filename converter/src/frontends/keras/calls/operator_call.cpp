#include "converter/src/frontends/keras/calls/operator_call.h"

#include "converter/src/frontends/keras/layers/layer_options.h"
#include "converter/src/graph/derived.h"
#include "converter/src/graph/refusal.h"
#include "converter/src/operators/shape_arithmetic.h"
#include "converter/src/operators/shaping.h"

namespace weightmap::converter::lowering {
namespace {

DType value_type(std::string_view name) {
  const DType dtype = parse_dtype(name);
  return is_float(dtype) ? DType::f32 : dtype;
}

}  // namespace

Value OperatorCall::value(const Operand& operand, std::optional<DType> like) {
  if (operand.kind == Operand::Kind::tensor) return operand.tensor->value;
  if (operand.kind == Operand::Kind::list) {
    std::vector<Value> rows;
    for (const Operand& item : operand.items) rows.push_back(value(item, like));
    return stack(rows, 0);
  }
  if (operand.is_none()) refuse("an operand is missing");
  const Numbers numbers(operand.json());
  DType dtype = operand.dtype.empty() ? numbers.dtype : value_type(operand.dtype);
  if (dtype != DType::f32 && like && like != DType::boolean) dtype = *like;
  return graph.literal(numbers.elements, numbers.shape, dtype);
}

Value OperatorCall::x() { return value(0, "x input input_tensor tensor features logits"); }

std::pair<Value, Value> OperatorCall::pair(const Operand& first, const Operand& second) {
  const auto type_of = [](const Operand& operand) {
    return operand.kind == Operand::Kind::tensor ? std::optional(operand.tensor->value.dtype) : std::nullopt;
  };
  return {value(first, type_of(second)), value(second, type_of(first))};
}

std::vector<Value> OperatorCall::values(std::size_t position, std::string_view keywords) {
  std::vector<Value> all;
  for (const Operand& item : arguments.take(position, keywords).elements()) all.push_back(value(item));
  if (all.empty()) refuse("it has no operand");
  return all;
}

std::vector<Value> OperatorCall::leading_values(std::size_t count) {
  std::vector<Value> all;
  for (std::size_t i = 0; i < count; ++i) all.push_back(value(i, ""));
  return all;
}

Lengths OperatorCall::lengths(const Operand& operand) {
  if (operand.kind == Operand::Kind::tensor) return lengths_in(operand.tensor->value);
  Lengths all;
  for (const Operand& item : operand.elements()) {
    const auto found = length(item);
    if (!found) refuse("a list of integers holds None");
    all.push_back(*found);
  }
  graph.count_work(all.size());
  return all;
}

Lengths OperatorCall::lengths(std::size_t position, std::string_view keywords) {
  const Operand& operand = arguments.take(position, keywords);
  return operand.is_none() ? Lengths() : lengths(operand);
}

std::optional<Length> OperatorCall::length(const Operand& operand) {
  if (operand.is_none()) return std::nullopt;
  if (operand.kind != Operand::Kind::tensor) return operand.json().as_integer();
  operand.tensor->value.expect_rank(0);
  return lengths(operand).front();
}

std::optional<Integers> OperatorCall::integers(std::size_t position, std::string_view keywords) {
  const Operand& operand = arguments.take(position, keywords);
  if (operand.is_none()) return std::nullopt;
  Integers all;
  for (const Length& each : lengths(operand)) all.push_back(narrow(each.fixed()));
  return all;
}

std::int64_t OperatorCall::integer(std::size_t position, std::string_view keywords,
                                   std::optional<std::int64_t> otherwise) {
  const auto found = integers(position, keywords);
  if (found && found->size() == 1) return found->front();
  if (found || !otherwise) refuse("it needs one integer as ", quote(keywords.substr(0, keywords.find(' '))));
  return *otherwise;
}

double OperatorCall::number(std::size_t position, std::string_view keywords, double otherwise) {
  const json::Value& found = arguments.take(position, keywords).json();
  return found.is_null() ? otherwise : found.as_number();
}

std::string_view OperatorCall::text(std::size_t position, std::string_view keywords, std::string_view otherwise) {
  const json::Value& found = arguments.take(position, keywords).json();
  return found.is_null() ? otherwise : std::string_view(found.as_string());
}

std::optional<DType> OperatorCall::dtype(std::size_t position, std::string_view keywords) {
  const std::string_view found = text(position, keywords);
  return found.empty() ? std::nullopt : std::optional(value_type(found));
}

}  // namespace weightmap::converter::lowering
