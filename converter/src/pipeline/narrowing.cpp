#include "converter/src/pipeline/narrowing.h"

#include <algorithm>

#include "converter/src/source/source_limits.h"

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

}  // namespace

void choose_narrowed(ContainerContents& contents, std::span<const TensorUse> uses, DType dtype) {
  std::size_t position = 0;
  for (auto* list : {&contents.tensors, &contents.derived}) {
    for (StoredTensor& tensor : *list) {
      // In a product, rounding errors average out. Those of a mean that is subtracted can exceed what is left.
      const bool needs_precision = !uses.empty() && uses[position++].elementwise;
      if (tensor.source.role == Role::weight && is_large_float_matrix(tensor.source) && !needs_precision) {
        tensor.narrow_to = dtype;
      }
    }
  }
}

}  // namespace weightmap::converter
