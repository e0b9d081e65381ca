// The value of a node's or a function's attribute.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "converter/src/readers/tensorflow/tensor_proto.h"

namespace weightmap::converter::tensorflow {

/// With -1 for an unknown length. Nothing if the rank is unknown.
using PartialShape = std::optional<Shape>;

/// A TensorShapeProto.
PartialShape parse_partial_shape(std::string_view message);

/// An AttrValue, pointing into the graph's bytes. Asking for another type than it has throws `ParseError`.
struct Attribute {
  std::string_view name;
  std::string_view message;

  [[nodiscard]] std::string_view text() const;
  [[nodiscard]] std::int64_t integer() const;
  [[nodiscard]] double number() const;
  [[nodiscard]] bool flag() const;
  [[nodiscard]] std::uint64_t type() const;
  [[nodiscard]] PartialShape shape() const;
  [[nodiscard]] TensorProto tensor() const;
  /// The function's name.
  [[nodiscard]] std::string_view function() const;

  [[nodiscard]] std::vector<std::string_view> texts() const;
  [[nodiscard]] std::vector<std::int64_t> integers() const;
  [[nodiscard]] std::vector<double> numbers() const;
  [[nodiscard]] std::vector<PartialShape> shapes() const;

  /// These two take one value or a list, and are empty for an attribute of another type.
  [[nodiscard]] std::vector<std::uint64_t> types() const;
  [[nodiscard]] std::vector<std::string_view> functions() const;
};

/// The attributes in field `number` of a message.
std::vector<Attribute> parse_attributes(std::string_view message, std::uint32_t number);

std::optional<Attribute> find_attribute(std::string_view message, std::uint32_t number, std::string_view name);

}  // namespace weightmap::converter::tensorflow
