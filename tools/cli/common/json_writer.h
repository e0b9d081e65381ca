#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>

namespace weightmap::cli {

/// Builds one line of strict JSON. Strings may hold anything: what a terminal would act on is escaped, and a byte
/// that is not UTF-8 becomes the lone surrogate that Python's `os.fsencode` turns back. NaN and infinities are null.
class JsonWriter {
 public:
  JsonWriter();
  ~JsonWriter();

  JsonWriter& begin_object();
  JsonWriter& end_object();
  JsonWriter& begin_array();
  JsonWriter& end_array();
  JsonWriter& key(std::string_view name) { return value(name); }

  JsonWriter& value(std::string_view text);
  JsonWriter& value(const char* text) { return value(std::string_view(text)); }
  JsonWriter& value(bool flag) { return raw(flag ? "true" : "false"); }
  JsonWriter& value(float number);
  JsonWriter& value(double number);
  JsonWriter& value(std::nullptr_t) { return raw("null"); }
  template <std::integral Integer>
  JsonWriter& value(Integer number) {
    return raw(std::to_string(number));
  }
  template <typename T>
  JsonWriter& value(const std::optional<T>& maybe) {
    return maybe ? value(*maybe) : value(nullptr);
  }
  template <std::ranges::range Range>
  requires(!std::convertible_to<Range, std::string_view>) JsonWriter& value(const Range& elements) {
    begin_array();
    for (const auto& element : elements) value(element);
    return end_array();
  }

  template <typename T>
  JsonWriter& field(std::string_view name, const T& content) {
    return key(name).value(content);
  }

  /// Adds a value that is JSON already.
  JsonWriter& raw(std::string_view json);

  [[nodiscard]] const std::string& text() const;
  /// Writes the text and a line break to standard output.
  void print() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace weightmap::cli
