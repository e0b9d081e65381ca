// JSON as Python writes it and as people save it.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace weightmap::converter::json {

// As safetensors allows for its header. The config of 10,000 layers takes about 10 MB.
inline constexpr std::uint64_t kMaxSize = 100'000'000;

/// Keras spends three levels on each nested model, and a few more inside a layer.
inline constexpr std::size_t kMaxDepth = 256;

class Value;
struct Member;
using Array = std::vector<Value>;
using Object = std::vector<Member>;  ///< In the order of the text. Of two equal keys the last counts, as in Python.

/// The `as_` functions throw `ErrorCode::damaged` ("expected an integer, found ...") on another type. They know no
/// file name, so callers add it.
class Value {
 public:
  Value();
  Value(bool value);
  Value(double value);
  Value(std::int64_t value);
  template <std::integral Integer>
  Value(Integer value) : Value(static_cast<std::int64_t>(value)) {}
  Value(std::string value);
  Value(std::string_view value);
  Value(const char* value);
  Value(Array value);
  Value(Object value);
  Value(const Value& other);
  Value(Value&& other) noexcept;
  Value& operator=(const Value& other);
  Value& operator=(Value&& other) noexcept;
  ~Value();

  [[nodiscard]] bool is_null() const;
  [[nodiscard]] bool is_bool() const;
  [[nodiscard]] bool is_integer() const;  ///< Written without a fraction or exponent, and within 64 signed bits.
  [[nodiscard]] bool is_number() const;
  [[nodiscard]] bool is_string() const;
  [[nodiscard]] bool is_array() const;
  [[nodiscard]] bool is_object() const;

  [[nodiscard]] bool as_bool() const;
  [[nodiscard]] std::int64_t as_integer() const;  ///< Also takes a whole float such as 3.0, which R writes.
  [[nodiscard]] double as_number() const;
  [[nodiscard]] const std::string& as_string() const;
  [[nodiscard]] const Array& as_array() const;
  [[nodiscard]] Array& as_array();
  [[nodiscard]] const Object& as_object() const;
  [[nodiscard]] Object& as_object();

  /// The member, or null if it is absent or this is no object. Takes time in line with the number of members.
  [[nodiscard]] const Value* find(std::string_view key) const;
  [[nodiscard]] Value* find(std::string_view key);
  [[nodiscard]] bool contains(std::string_view key) const { return find(key) != nullptr; }
  /// The member, or a JSON null if it is absent or this is no object.
  [[nodiscard]] const Value& operator[](std::string_view key) const;
  /// The member, which must be there.
  [[nodiscard]] const Value& at(std::string_view key) const;
  /// The string, or "" for any other type.
  [[nodiscard]] std::string_view text() const;

  /// Adds or replaces a member. A null becomes an object first.
  void set(std::string_view key, Value value);
  /// Removes a member and returns it.
  std::optional<Value> take(std::string_view key);

  /// Numbers compare by value, so 1 equals 1.0 (and NaN equals NaN); objects member by member, in order.
  friend bool operator==(const Value& left, const Value& right);

 private:
  std::variant<std::monostate, bool, std::int64_t, double, std::string, Array, Object> data_;
};

struct Member {
  std::string key;
  Value value;
};

/// `bytes` as UTF-8 without a byte-order mark. UTF-16 and UTF-32 are recognised with or without one.
std::string to_utf8(std::string_view bytes);

/// Whether `text` may be a string of strict JSON. `parse` and `write` pass any bytes through.
bool is_utf8(std::string_view text);

/// Accepts bare `NaN`, `Infinity` and `-Infinity`, and whatever `to_utf8` does. Errors start with `origin`.
Value parse(std::string_view bytes, std::string_view origin);

/// Compact JSON, with non-finite numbers as Python writes them.
std::string write(const Value& value);

/// The start of `write(value)`, safe to put in a message.
std::string excerpt(const Value& value);

}  // namespace weightmap::converter::json
