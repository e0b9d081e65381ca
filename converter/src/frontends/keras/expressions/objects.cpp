#include "converter/src/frontends/keras/expressions/objects.h"

#include <algorithm>
#include <cmath>

#include "converter/src/frontends/keras/calls/operator_call.h"
#include "converter/src/frontends/keras/config/python_values.h"
#include "converter/src/frontends/keras/config/words.h"

namespace weightmap::converter::lowering::expression {
namespace {

// Assignments could otherwise double a list again and again.
constexpr std::size_t kMostItems = 4096;
constexpr std::size_t kDeepestList = 32;

void count_item(std::size_t depth, std::size_t& count) {
  if (++count > kMostItems) refuse("a list has more than ", kMostItems, " items");
  if (depth > kDeepestList) refuse("lists are nested more than ", kDeepestList, " deep");
}

void count_items(const Operand& operand, std::size_t depth, std::size_t& count) {
  count_item(depth, count);
  if (!is_list(operand)) return;
  for (const Operand& each : operand.elements()) count_items(each, depth + 1, count);
}

double number_in(const json::Value& value) { return value.is_bool() ? (value.as_bool() ? 1 : 0) : value.as_number(); }

double python_modulo(double a, double b) {
  const double rest = std::fmod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

std::optional<json::Value> operate_on_numbers(std::string_view sign, const json::Value& left,
                                              const json::Value& right) {
  const double a = number_in(left);
  const double b = number_in(right);
  const bool whole = (left.is_integer() || left.is_bool()) && (right.is_integer() || right.is_bool());
  const auto typed = [&](double result) -> json::Value {
    constexpr double kLargestExact = 0x1p53;
    if (!whole || std::isnan(result) || std::abs(result) > kLargestExact) return result;
    return static_cast<std::int64_t>(result);
  };
  if (b == 0 && keras::is_one_of(sign, "/ // %")) refuse("it divides by zero");
  if (sign == "+") return typed(a + b);
  if (sign == "-") return typed(a - b);
  if (sign == "*") return typed(a * b);
  if (sign == "/") return a / b;
  if (sign == "//") return typed(std::round((a - python_modulo(a, b)) / b));
  if (sign == "%") return typed(python_modulo(a, b));
  if (sign == "**") return b < 0 ? json::Value(std::pow(a, b)) : typed(std::pow(a, b));
  if (sign == "==") return a == b;
  if (sign == "!=") return a != b;
  if (sign == "<") return a < b;
  if (sign == "<=") return a <= b;
  if (sign == ">") return a > b;
  if (sign == ">=") return a >= b;
  return std::nullopt;
}

std::vector<Operand> sliced(const std::vector<Operand>& items, const std::vector<Operand>& bounds) {
  const std::int64_t size = std::ssize(items);
  const std::int64_t step = bounds[2].is_none() ? 1 : narrow(bounds[2].json().as_integer());
  if (step == 0) refuse("a slice has a step of 0");
  const std::int64_t lowest = step < 0 ? -1 : 0;
  const auto position = [&](const Operand& bound, bool at_front) {
    if (bound.is_none()) return at_front ? lowest : lowest + size;
    const std::int64_t given = bound.json().as_integer();
    return std::clamp(given < 0 ? given + size : given, lowest, lowest + size);
  };
  std::vector<Operand> chosen;
  const std::int64_t stop = position(bounds[1], step < 0);
  for (std::int64_t i = position(bounds[0], step > 0); step > 0 ? i < stop : i > stop; i += step) {
    chosen.push_back(items[i]);
  }
  return chosen;
}

}  // namespace

bool is_list(const Operand& operand) {
  return operand.kind == Operand::Kind::list || (is_constant(operand) && operand.json().is_array());
}

bool is_number(const Operand& operand) {
  return is_constant(operand) && (operand.json().is_number() || operand.json().is_bool());
}

bool truth_of(const Operand& operand) {
  if (is_tensor(operand)) refuse("a tensor is neither true nor false; use where(), '&', '|' or '~'");
  return is_constant(operand) ? keras::is_truthy(operand.json()) : !operand.items.empty();
}

Operand Objects::list(std::vector<Operand> items) {
  std::size_t count = 0;
  for (const Operand& each : items) count_items(each, 1, count);
  context.graph.count_work(count);
  if (std::ranges::all_of(items, is_constant)) {
    json::Array values;
    for (const Operand& each : items) values.push_back(each.json());
    return constant(std::move(values));
  }
  Operand all;
  all.kind = Operand::Kind::list;
  all.items = std::move(items);
  return all;
}

Operand Objects::saved(const json::Value& value) {
  const bool wrapped = keras::is_one_of(value["class_name"].text(), {"__numpy__", "__tensor__"});
  if (!wrapped && value["type"].text() != "ndarray") return Operand::of(value);
  const json::Value& fields = wrapped ? value["config"] : value;
  Operand array = Operand::of(fields["value"]);
  array.dtype = fields["dtype"].text();
  return tensor(this->value(array));
}

Value Objects::value(const Operand& operand) { return OperatorCall(context.graph, context.quirks, {}).value(operand); }

Operand Objects::shape(const Value& x) {
  std::vector<Operand> lengths;
  for (const Length& length : lengths_of(x)) {
    lengths.push_back(length.known() ? constant(length.fixed()) : tensor(context.graph.integers({length}, {})));
  }
  return list(std::move(lengths));
}

std::optional<Operand> Objects::python_operation(std::string_view sign, const Operand& left, const Operand& right) {
  if (sign == "is" || sign == "is not") {
    if (!is_constant(right) || !(right.is_none() || right.json().is_bool())) refuse("'is' takes None, True or False");
    return constant((is_constant(left) && left.json() == right.json()) == (sign == "is"));
  }
  if (is_number(left) && is_number(right)) {
    const std::optional<json::Value> result = operate_on_numbers(sign, left.json(), right.json());
    return result ? std::optional(constant(*result)) : std::nullopt;
  }
  if (is_tensor(left) || is_tensor(right)) return std::nullopt;
  if (sign == "==" || sign == "!=") return constant((left.json() == right.json()) == (sign == "=="));
  if (sign == "+" && is_list(left) && is_list(right)) return list(joined(left.elements(), right.elements()));
  if (sign == "*" && is_number(left) && is_list(right)) return python_operation(sign, right, left);
  if (sign != "*" || !is_list(left) || !is_number(right) || !right.json().is_integer()) {
    refuse(quote(sign), " needs numbers or tensors; to compute with a list, make it a tensor with constant()");
  }
  const std::vector<Operand> once = left.elements();
  std::vector<Operand> items;
  std::size_t count = 0;
  for (std::int64_t i = 0; i < right.json().as_integer(); ++i) {
    count_items(left, 0, count);
    items.insert(items.end(), once.begin(), once.end());
  }
  return list(std::move(items));
}

Operand Objects::item(const Operand& container, const Operand& key) {
  if (container.kind == Operand::Kind::dict) {
    const auto found = std::ranges::find(container.keys, key.json().text());
    if (found == container.keys.end()) refuse("there is no key ", json::excerpt(key.json()));
    return container.items[found - container.keys.begin()];
  }
  if (is_constant(container) && container.json().is_object()) return saved(container.json().at(key.json().text()));
  if (!is_list(container)) refuse("only a tensor, a list or a dict has items");
  const std::vector<Operand> items = container.elements();
  context.graph.count_work(items.size());
  if (key.kind == Operand::Kind::slice) return list(sliced(items, key.items));
  const std::int64_t size = std::ssize(items);
  const std::int64_t position = key.json().as_integer();
  if (position < -size || position >= size) refuse("a list of ", size, " has no item ", position);
  const Operand& found = items[position < 0 ? position + size : position];
  return is_constant(found) ? saved(found.json()) : found;
}

}  // namespace weightmap::converter::lowering::expression
