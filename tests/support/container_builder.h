// Builds containers in memory without the converter: sound ones, and ones that break a chosen rule.
#pragma once

#include <weightmap/dtype.h>
#include <weightmap/model.h>

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "schema/header.h"
#include "schema/index_generated.h"

namespace weightmap::test {

struct TensorSpec {
  std::string name;
  DType dtype = DType::f32;
  std::vector<std::int64_t> shape;
  std::string bytes;
  schema::Access access = schema::Access::whole;
  schema::Layout layout = schema::Layout::row_major;
  std::uint8_t row_axes = 0;
};

/// The vectors of an index, just before they are serialised.
struct IndexParts {
  std::vector<schema::TensorEntry> tensors;
  std::vector<schema::TensorEntry> derived;
  std::vector<std::uint32_t> by_name;
  std::string names;
  std::vector<std::int64_t> dimensions;
};

struct ContainerBuilder {
  std::vector<TensorSpec> tensors;  ///< Each has the source name "<name>:0".
  std::vector<TensorSpec> derived;
  std::vector<std::pair<std::string, std::string>> metadata;
  std::vector<std::pair<std::string, std::string>> attachments;
  std::string graph;
  std::string no_graph_reason;
  std::function<void(IndexParts&)> edit_index;  ///< Called more than once.
  bool index_last = false;

  /// Appends to `tensors` and returns the position, by which a graph's constant names it.
  template <typename T>
  std::uint32_t add(std::string name, std::vector<std::int64_t> shape, const std::vector<T>& values) {
    tensors.push_back({std::move(name), dtype_of<T>(), std::move(shape),
                       std::string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T))});
    return static_cast<std::uint32_t>(tensors.size() - 1);
  }

  void set_graph(const flatbuffers::FlatBufferBuilder& finished) {
    graph.assign(reinterpret_cast<const char*>(finished.GetBufferPointer()), finished.GetSize());
  }

  /// The file, which ends on the last byte of its last tensor or attachment.
  [[nodiscard]] std::string bytes() const;
  [[nodiscard]] Model model() const;
};

/// `entry`, pointing elsewhere.
schema::TensorEntry with_range(const schema::TensorEntry& entry, std::uint64_t offset, std::uint64_t size);

/// Opens a copy of `bytes` of exactly their size, so that AddressSanitizer sees a read past the end.
Model model_from(std::string_view bytes);

/// Changes the header of a container, and then makes its checksums right again.
void edit_header(std::string& bytes, const std::function<void(schema::Header&)>& edit);

}  // namespace weightmap::test
