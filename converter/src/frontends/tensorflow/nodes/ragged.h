// TensorFlow passes a ragged or sparse tensor as several tensors. Here each of them stands for a part of one ragged
// value, and the nodes that turn one form of the row partition into another only change which part.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "converter/src/frontends/tensorflow/evaluation/operand.h"

namespace weightmap::converter::lowering::tf {

struct NodeCall;
struct Rule;

struct RaggedPart : Opaque {
  enum class Kind {
    // These have an element for each item, and so no value of their own.
    values,
    code_points,  ///< Of `values`, which are single characters.
    one_hot,      ///< Of `values`, with `depth` columns.
    indices,      ///< The row and the column of each item.
    row_ids,
    // These go with a dense value.
    row_lengths,
    row_limits,
    row_splits,
    dense_shape,
  };

  /// The values of a ragged vector. `row_length` is given where all its rows are known to have it.
  explicit RaggedPart(const Value& ragged, std::optional<std::int64_t> row_length = {})
      : values(ragged), partition(ragged.id), width(row_length) {}

  [[nodiscard]] std::string_view description() const override { return "a part of a ragged or sparse tensor"; }

  /// Another part of the same tensor.
  [[nodiscard]] Operand as(Kind other) const;
  [[nodiscard]] Operand as(Kind other, const Value& dense) const;
  [[nodiscard]] Operand splits(DType dtype) const;
  /// The indices, the values and the dense shape.
  [[nodiscard]] Results sparse() const;
  /// The values of a tensor with the same rows.
  [[nodiscard]] Operand with_values(const Value& others) const;

  Kind kind = Kind::values;
  Value values;
  std::int32_t partition;  ///< Equal for parts of tensors with the same rows.
  std::optional<std::int64_t> width;
  std::int64_t depth = 0;
};

/// Null if the operand is anything else.
const RaggedPart* part_in(const Operand& operand, RaggedPart::Kind kind);
/// The same, for an input that must be such a part.
const RaggedPart& part_input(const NodeCall& call, std::size_t position, RaggedPart::Kind kind);

/// Rows of one length, as `RaggedTensor.from_tensor` describes them.
struct EvenRows {
  Length count;
  Length width;
};

/// Those that the node's input at `position` gives as row splits, if it does.
std::optional<EvenRows> even_rows(const NodeCall& call, std::size_t position);

/// The tensor whose flat values and row splits are these inputs.
RaggedPart ragged_input(const NodeCall& call, std::size_t values, std::size_t splits);

/// Applies `rule`, or else what its node means for the parts of ragged tensors that are among its inputs.
Results lower_with_ragged_parts(const Rule& rule, NodeCall& call);

}  // namespace weightmap::converter::lowering::tf
