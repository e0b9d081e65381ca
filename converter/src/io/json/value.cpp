#include <algorithm>
#include <cmath>

#include "converter/src/io/json/json.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter::json {
namespace {

[[noreturn]] void fail_type(std::string_view expected, const Value& found) {
  fail(ErrorCode::damaged, "expected ", expected, ", found ", excerpt(found));
}

}  // namespace

Value::Value() = default;
Value::Value(bool value) : data_(value) {}
Value::Value(double value) : data_(value) {}
Value::Value(std::int64_t value) : data_(value) {}
Value::Value(std::string value) : data_(std::move(value)) {}
Value::Value(std::string_view value) : data_(std::string(value)) {}
Value::Value(const char* value) : data_(std::string(value)) {}
Value::Value(Array value) : data_(std::move(value)) {}
Value::Value(Object value) : data_(std::move(value)) {}
Value::Value(const Value& other) = default;
Value::Value(Value&& other) noexcept = default;
Value::~Value() = default;

// Both assignments go through a temporary, so that a value may be replaced by one of its own members.
Value& Value::operator=(const Value& other) { return *this = Value(other); }

Value& Value::operator=(Value&& other) noexcept {
  auto taken = std::move(other.data_);
  data_ = std::move(taken);
  return *this;
}

bool Value::is_null() const { return std::holds_alternative<std::monostate>(data_); }
bool Value::is_bool() const { return std::holds_alternative<bool>(data_); }
bool Value::is_integer() const { return std::holds_alternative<std::int64_t>(data_); }
bool Value::is_number() const { return is_integer() || std::holds_alternative<double>(data_); }
bool Value::is_string() const { return std::holds_alternative<std::string>(data_); }
bool Value::is_array() const { return std::holds_alternative<Array>(data_); }
bool Value::is_object() const { return std::holds_alternative<Object>(data_); }

bool Value::as_bool() const {
  if (!is_bool()) fail_type("true or false", *this);
  return std::get<bool>(data_);
}

std::int64_t Value::as_integer() const {
  if (is_integer()) return std::get<std::int64_t>(data_);
  constexpr double kLargestExact = 0x1p53;
  const auto* number = std::get_if<double>(&data_);
  if (number == nullptr || std::trunc(*number) != *number || std::abs(*number) > kLargestExact) {
    fail_type("an integer", *this);
  }
  return static_cast<std::int64_t>(*number);
}

double Value::as_number() const {
  if (!is_number()) fail_type("a number", *this);
  return is_integer() ? static_cast<double>(std::get<std::int64_t>(data_)) : std::get<double>(data_);
}

const std::string& Value::as_string() const {
  if (!is_string()) fail_type("a string", *this);
  return std::get<std::string>(data_);
}

const Array& Value::as_array() const {
  if (!is_array()) fail_type("a list", *this);
  return std::get<Array>(data_);
}

const Object& Value::as_object() const {
  if (!is_object()) fail_type("an object", *this);
  return std::get<Object>(data_);
}

Array& Value::as_array() { return const_cast<Array&>(std::as_const(*this).as_array()); }
Object& Value::as_object() { return const_cast<Object&>(std::as_const(*this).as_object()); }
Value* Value::find(std::string_view key) { return const_cast<Value*>(std::as_const(*this).find(key)); }

const Value* Value::find(std::string_view key) const {
  const auto* members = std::get_if<Object>(&data_);
  if (members == nullptr) return nullptr;
  for (std::size_t i = members->size(); i-- > 0;) {
    if ((*members)[i].key == key) return &(*members)[i].value;
  }
  return nullptr;
}

const Value& Value::operator[](std::string_view key) const {
  static const Value null;
  const Value* member = find(key);
  return member != nullptr ? *member : null;
}

const Value& Value::at(std::string_view key) const {
  const Value* member = find(key);
  if (member == nullptr) fail_type(concat("an object with the key ", quote(key)), *this);
  return *member;
}

std::string_view Value::text() const { return is_string() ? std::string_view(as_string()) : std::string_view(); }

void Value::set(std::string_view key, Value value) {
  if (is_null()) data_ = Object();
  if (Value* member = find(key)) {
    *member = std::move(value);
  } else {
    as_object().push_back({std::string(key), std::move(value)});
  }
}

std::optional<Value> Value::take(std::string_view key) {
  Value* member = find(key);
  if (member == nullptr) return std::nullopt;
  Value taken = std::move(*member);
  std::erase_if(as_object(), [owned = std::string(key)](const Member& other) { return other.key == owned; });
  return taken;
}

bool operator==(const Value& left, const Value& right) {
  if (left.is_integer() && right.is_integer()) return left.as_integer() == right.as_integer();
  if (left.is_number() && right.is_number()) {
    return left.as_number() == right.as_number() || (std::isnan(left.as_number()) && std::isnan(right.as_number()));
  }
  if (left.data_.index() != right.data_.index()) return false;
  if (left.is_bool()) return left.as_bool() == right.as_bool();
  if (left.is_string()) return left.as_string() == right.as_string();
  if (left.is_array()) return left.as_array() == right.as_array();
  if (left.is_null()) return true;
  return std::ranges::equal(left.as_object(), right.as_object(),
                            [](const Member& a, const Member& b) { return a.key == b.key && a.value == b.value; });
}

}  // namespace weightmap::converter::json
