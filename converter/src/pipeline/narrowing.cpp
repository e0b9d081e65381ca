#include "converter/src/pipeline/narrowing.h"

#include <algorithm>

#include "converter/src/source/source_limits.h"
#include "schema/quantized.h"

namespace weightmap::converter {
namespace {

bool is_large_float_matrix(const SourceTensor& tensor) {
  // Smaller tensors are a sliver of a model's bytes, and hold its biases and statistics, where precision counts most.
  constexpr std::uint64_t kFewestElements = 4096;
  // A GRU's bias has two rows, and is no matrix.
  constexpr std::uint64_t kFewestRows = 3;
  if ((tensor.dtype != DType::f32 && tensor.dtype != DType::f64) || tensor.shape.size() < 2) return false;
  const std::uint64_t elements = checked_size(tensor, "") / dtype_size(tensor.dtype);
  const auto longest = static_cast<std::uint64_t>(*std::max_element(tensor.shape.begin(), tensor.shape.end()));
  return elements >= kFewestElements && elements / longest >= kFewestRows;
}

/// Nothing if a reader needs floats, or if the scales and the padding would take most of what is saved.
std::optional<MatrixForm> form_in_8_bits(const SourceTensor& tensor, const TensorUse& use) {
  const std::span<const std::int64_t> shape = tensor.shape;
  const std::int64_t columns = use.access == TensorAccess::unused ? shape.back() : use.matrix_columns;
  const schema::Layout layout = use.by_rows ? schema::Layout::scaled_rows : schema::Layout::scaled_panels;
  for (std::size_t row_axes = 1; row_axes < shape.size(); ++row_axes) {
    const auto matrix = schema::QuantizedLayout::of(layout, shape, row_axes);
    if (matrix.columns == columns && matrix.size() < 3 * matrix.rows * matrix.columns) {
      return MatrixForm{layout, static_cast<std::uint8_t>(row_axes)};
    }
  }
  return std::nullopt;
}

}  // namespace

void choose_narrowed(ContainerContents& contents, std::span<const TensorUse> uses, DType dtype) {
  std::size_t position = 0;
  for (auto* list : {&contents.tensors, &contents.derived}) {
    for (StoredTensor& tensor : *list) {
      const TensorUse use = uses.empty() ? TensorUse{} : uses[position++];
      // In a product, rounding errors average out. Those of a mean that is subtracted can exceed what is left.
      if (tensor.source.role != Role::weight || !is_large_float_matrix(tensor.source) || use.elementwise) continue;
      const std::optional<MatrixForm> form = dtype == DType::qint8 ? form_in_8_bits(tensor.source, use) : MatrixForm{};
      if (!form) continue;
      tensor.narrow_to = dtype;
      tensor.form = *form;
    }
  }
}

}  // namespace weightmap::converter
