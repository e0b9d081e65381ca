// Matching the nodes behind an edge, for the idioms of TensorFlow's Python library whose single steps have no value.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "converter/src/frontends/tensorflow/evaluation/attributes.h"

namespace weightmap::converter::lowering::tf {

/// An edge of a function. A step that does not match gives an empty origin, from which no step matches.
class Origin {
 public:
  Origin() = default;
  Origin(const Function& function, const Edge& edge) : function_(&function), edge_(edge) {}
  /// That of the node's input at `position`.
  Origin(const Function& function, const GraphNode& node, std::size_t position);

  explicit operator bool() const { return function_ != nullptr; }
  [[nodiscard]] const Edge& edge() const { return edge_; }
  /// Null for an argument.
  [[nodiscard]] const GraphNode* node() const;
  [[nodiscard]] bool is(std::string_view operation) const { return node() != nullptr && node()->op == operation; }
  [[nodiscard]] bool same_as(const Origin& other) const;

  /// An input of the node, if that is of this operation.
  [[nodiscard]] Origin input(std::string_view operation, std::size_t position = 0) const;
  /// Goes back along first inputs as long as the node is of one of these operations.
  [[nodiscard]] Origin before(std::initializer_list<std::string_view> operations) const;

  /// The elements of a short integer constant, which may have been cast.
  [[nodiscard]] std::optional<Integers> integers() const;
  [[nodiscard]] bool holds(const Integers& elements) const { return integers() == elements; }
  /// The limit of a Range from 0 in steps of 1.
  [[nodiscard]] Origin range_limit() const;
  /// The input of a StridedSlice in steps of 1 that has these bounds and, in this order, these masks: begin, end,
  /// shrink_axis.
  [[nodiscard]] Origin sliced(const Integers& begin, const Integers& end, const Integers& masks) const;

 private:
  const Function* function_ = nullptr;
  Edge edge_;
};

}  // namespace weightmap::converter::lowering::tf
