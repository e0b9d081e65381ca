// The values of Const nodes, as tensors.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "converter/src/readers/tensorflow/stored_graph.h"
#include "converter/src/source/source.h"

namespace weightmap::converter::tensorflow {

/// Keeps count of the bytes that the constants declare without storing them, and refuses too many.
class ConstantReader {
 public:
  /// The nodes lie in `blob`.
  explicit ConstantReader(Blob blob) : blob_(std::move(blob)) {}

  /// Nothing for a dtype that no container holds.
  std::optional<SourceTensor> read(const GraphNode& node);
  /// Lists the node among the source's tensors, or else as skipped.
  void add_to(Source& source, StoredGraph& graph, const GraphNode& node, Role role);

 private:
  Blob blob_;
  std::uint64_t filled_bytes_ = 0;
};

/// The stored elements of a string constant.
std::vector<std::string_view> strings_of(const GraphNode& constant);
/// All its elements: where the shape has more than are stored, the last one repeats.
std::vector<std::string> string_elements(const GraphNode& constant);

}  // namespace weightmap::converter::tensorflow
