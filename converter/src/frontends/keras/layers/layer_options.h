// A layer's options, with a record of which were read. One that nothing reads is not understood.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "converter/src/graph/value.h"
#include "converter/src/io/json/json.h"

namespace weightmap::converter::lowering {

/// Numbers in nested lists, as NumPy would make an array of them.
struct Numbers {
  explicit Numbers(const json::Value& nested);

  std::vector<double> elements;
  Shape shape;
  DType dtype = DType::boolean;  ///< The first of `boolean`, i32 and f32 that they are all written in.
};

/// One integer or a list of them.
Integers integers_in(const json::Value& value);

/// A function that takes `otherwise` returns it for an option that is absent or null.
class LayerOptions {
 public:
  using Keys = std::initializer_list<std::string_view>;

  /// `object` must outlive this.
  explicit LayerOptions(const json::Value& object);

  /// A JSON null if it is absent.
  const json::Value& take(std::string_view key);
  /// Whether it is present and null.
  [[nodiscard]] bool is_none(std::string_view key) const { return object_.contains(key) && object_[key].is_null(); }
  /// True or false as Python would take it.
  [[nodiscard]] bool flag(std::string_view key, bool absent = false);
  double number(std::string_view key, double otherwise);
  std::int64_t integer(std::string_view key, std::int64_t otherwise);
  std::string_view text(std::string_view key, std::string_view otherwise = "");
  /// For the options that Keras takes in either case.
  std::string lowercase_text(std::string_view key, std::string_view otherwise = "");
  Integers integers(std::string_view key, Integers otherwise);
  /// At least 1, and within 32 bits.
  std::int64_t count(std::string_view key, std::optional<std::int64_t> otherwise = {});
  /// A count for each of `rank` axes, given as a list or as one for all. Required if `otherwise` is empty.
  Integers counts(std::string_view key, std::int64_t rank, Integers otherwise = {});
  /// Reads `data_format`.
  bool channels_first();

  /// Declares options to have no effect on a prediction.
  void ignore(Keys keys);
  void ignore(std::string_view key) { take(key); }
  void ignore_all();
  /// Refuses any of these options that is present and true.
  void expect_off(Keys keys);

  [[noreturn]] void refuse_option(std::string_view key) const;
  void refuse_unread() const;

 private:
  const json::Value& object_;
  std::vector<bool> read_;
};

}  // namespace weightmap::converter::lowering
