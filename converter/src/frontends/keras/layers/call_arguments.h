// What a layer or operator is called with, and a record of which arguments were read.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "converter/src/frontends/keras/config/architecture.h"
#include "converter/src/graph/value.h"

namespace weightmap::converter::lowering {

/// A Keras tensor.
struct KerasTensor {
  KerasTensor() = default;
  KerasTensor(Value own, std::optional<Value> own_mask = {}) : value(std::move(own)), mask(std::move(own_mask)) {}

  Value value;
  std::optional<Value> mask;
  /// Keras keeps a mask on the tensor object, and some layers return the object that they were given. Such a result
  /// points to that input here, so that a later change to the mask of either applies to both.
  KerasTensor* same_as = nullptr;

  /// The tensor that stands for this one's object in Keras.
  KerasTensor& identity() { return same_as != nullptr ? *same_as : *this; }
};
using KerasTensors = std::vector<KerasTensor>;

/// A `keras::Argument` with its tensors looked up.
struct Operand {
  using Kind = keras::Argument::Kind;

  static Operand of(KerasTensor& tensor);
  static Operand of(const json::Value& constant);

  [[nodiscard]] bool is_none() const { return kind == Kind::constant && (constant == nullptr || constant->is_null()); }
  /// The items of a list, also of a constant one; anything else as its only item.
  [[nodiscard]] std::vector<Operand> elements() const;
  /// As `elements`, but through dicts and inner lists too.
  [[nodiscard]] std::vector<Operand> leaves() const;
  /// All that it holds, flattened. Refuses anything but tensors.
  [[nodiscard]] std::vector<KerasTensor*> tensors() const;
  /// The first of those; refuses if there is none.
  [[nodiscard]] KerasTensor& first_tensor() const;
  /// Refuses anything but a constant.
  [[nodiscard]] const json::Value& json() const;

  Kind kind = Kind::constant;
  KerasTensor* tensor = nullptr;
  const json::Value* constant = nullptr;
  std::string_view dtype;
  std::vector<Operand> items;
  std::vector<std::string_view> keys;
};

class CallArguments {
 public:
  static constexpr std::size_t kKeywordOnly = SIZE_MAX;

  /// A positional argument has an empty `keyword`, and they come first.
  void add(std::string_view keyword, Operand operand);
  /// The argument at `position` or under one of `keywords`, which spaces separate. None if there is no such.
  const Operand& take(std::size_t position, std::string_view keywords);
  const Operand& take(std::string_view keywords) { return take(kKeywordOnly, keywords); }
  bool flag(std::size_t position, std::string_view keywords, bool otherwise = false);
  /// Declares keyword arguments to have no effect on a prediction.
  void ignore(std::string_view keywords);
  /// Whether a keyword argument is given, if only as None.
  [[nodiscard]] bool has(std::string_view keyword) const;
  /// Removes a keyword argument, so that it counts as not given.
  void drop(std::string_view keyword);
  [[nodiscard]] std::size_t positional_count() const { return positional_count_; }
  /// Whether an argument after the first is or holds a tensor.
  [[nodiscard]] bool has_further_tensors() const;

  /// Refuses an argument that was not read, unless it is None, a `mask` that holds only None, or among `keywords`.
  void refuse_unread(std::string_view keywords = "") const;

  /// Some tensor comes from a layer that was refused. Its `Operand::tensor` is null.
  bool blocked = false;

 private:
  struct Entry {
    std::string_view keyword;
    Operand operand;
    bool read = false;
  };
  std::vector<Entry> entries_;
  std::size_t positional_count_ = 0;
};

/// Thrown to leave a layer that has no fault of its own but cannot be lowered, since one before it was refused.
struct Blocked {};

/// The dtype that Keras names so, if a graph can hold it.
std::optional<DType> find_dtype(std::string_view name);
/// The same, but refuses any other.
DType parse_dtype(std::string_view name);

}  // namespace weightmap::converter::lowering
