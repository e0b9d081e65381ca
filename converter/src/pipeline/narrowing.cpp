#include "converter/src/pipeline/narrowing.h"

#include <algorithm>

#include "converter/src/source/source_limits.h"
#include "schema/graph_generated.h"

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

// In a product, rounding errors average out. Those of a mean that is subtracted can exceed what is left.
std::vector<std::size_t> elementwise_tensors(const schema::Graph& graph) {
  using schema::Kind;
  std::vector<bool> elementwise(graph.value_count());
  for (auto position = graph.operations()->size(); position-- > 0;) {
    const schema::Operation& operation = *graph.operations()->Get(position);
    const Kind kind = operation.kind_type();
    const bool rearranges =
        kind == Kind::Reshape || kind == Kind::Transpose || kind == Kind::Slice || kind == Kind::Tile;
    if (rearranges ? elementwise[operation.outputs()->Get(0)]
                   : kind == Kind::Unary || kind == Kind::Binary || kind == Kind::Select || kind == Kind::ScaleShift ||
                         kind == Kind::LayerNorm) {
      for (const std::int32_t input : *operation.inputs()) {
        if (input >= 0) elementwise[input] = true;
      }
    }
  }
  std::vector<std::size_t> tensors;
  for (const schema::Constant* constant : *graph.constants()) {
    if (elementwise[constant->value()]) tensors.push_back(constant->tensor());
  }
  return tensors;
}

}  // namespace

void choose_narrowed(ContainerContents& contents, DType dtype) {
  std::vector<StoredTensor*> all;
  for (auto* list : {&contents.tensors, &contents.derived}) {
    for (StoredTensor& tensor : *list) {
      if (tensor.source.role == Role::weight && is_large_float_matrix(tensor.source)) tensor.narrow_to = dtype;
      all.push_back(&tensor);
    }
  }
  if (contents.graph.empty()) return;
  for (const std::size_t position : elementwise_tensors(*schema::GetGraph(contents.graph.data()))) {
    all.at(position)->narrow_to.reset();
  }
}

}  // namespace weightmap::converter
