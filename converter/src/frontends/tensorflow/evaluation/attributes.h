// A node's attributes, as its rule reads them.
#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "converter/src/graph/value.h"
#include "converter/src/readers/tensorflow/graph_def.h"

namespace weightmap::converter::lowering::tf {

using tensorflow::Attribute;
using tensorflow::Edge;
using tensorflow::Function;
using tensorflow::GraphNode;

/// The dtype of a value that holds this TensorFlow type: f32 for every float and complex one. Refuses the others.
DType value_dtype(std::uint64_t data_type);

/// SavedModels leave out what equals the operation's default, so the rule gives that as `fallback`. Without one, the
/// attribute is required. One that no rule read refuses the node, unless it only repeats what the inputs show (their
/// dtypes, as `T` or `Tidx`, and their count `N`) or is an annotation, whose name starts with "_".
class Attributes {
 public:
  explicit Attributes(const GraphNode& node);

  /// Counts as reading it.
  std::optional<Attribute> find(std::string_view name);
  Attribute required(std::string_view name);
  /// For those that cannot change a result.
  void ignore(std::initializer_list<std::string_view> names);

  bool flag(std::string_view name, std::optional<bool> fallback = {});
  std::int64_t integer(std::string_view name, std::optional<std::int64_t> fallback = {});
  double number(std::string_view name, std::optional<double> fallback = {});
  std::string_view text(std::string_view name, std::optional<std::string_view> fallback = {});
  Integers integers(std::string_view name) { return required(name).integers(); }
  Integers integers(std::string_view name, Integers fallback);
  /// As `value_dtype` gives it.
  DType dtype(std::string_view name, std::optional<DType> fallback = {});
  /// Whether that attribute names a complex type.
  bool is_complex(std::string_view name, bool fallback = false);

  [[nodiscard]] const std::vector<Attribute>& all() const { return attributes_; }
  void refuse_unread() const;

 private:
  std::vector<Attribute> attributes_;
  std::vector<bool> read_;
};

}  // namespace weightmap::converter::lowering::tf
