#include "converter/src/writer/index.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "runtime/src/base/hash.h"
#include "runtime/src/base/message.h"
#include "schema/header.h"
#include "schema/index_generated.h"
#include "schema/limits.h"

namespace weightmap::converter {
namespace {

// More than FlatBuffers adds to a string or a table.
constexpr std::uint64_t kItemOverhead = 64;

// Before anything is built, since FlatBuffers aborts at 2 GiB.
void check_index_limits(const ContainerContents& contents, const std::string& label) {
  std::uint64_t size = 16 * kItemOverhead + contents.graph.size() + contents.no_graph_reason.size();
  const auto add_name = [&](const std::string& name) {
    if (name.size() > schema::kMaxNameLength) {
      fail(ErrorCode::limit_exceeded, label, ": the name ", quote(name), " has ", name.size(), " bytes; the limit is ",
           schema::kMaxNameLength);
    }
    size += name.size();
  };
  for (const auto* list : {&contents.tensors, &contents.derived}) {
    for (const StoredTensor& tensor : *list) {
      add_name(tensor.source.name);
      add_name(tensor.source.source_name);
      size += sizeof(schema::TensorEntry) + sizeof(std::uint32_t) + sizeof(std::int64_t) * tensor.source.shape.size();
    }
  }
  for (const Attachment& attachment : contents.attachments) add_name(attachment.name);
  for (const auto& [key, value] : contents.metadata) size += key.size() + value.size();
  size += kItemOverhead * (contents.attachments.size() + contents.metadata.size());
  const std::size_t count = contents.tensors.size() + contents.derived.size();
  if (count > schema::kMaxTensors || size > schema::kMaxIndexSize) {
    fail(ErrorCode::limit_exceeded, label, ": needs an index of ", count, " tensors and ", size,
         " bytes; the limits are ", schema::kMaxTensors, " and ", schema::kMaxIndexSize);
  }
}

std::vector<std::uint32_t> sort_by_name(const std::vector<StoredTensor>& tensors, const std::string& label) {
  std::vector<std::uint32_t> order(tensors.size());
  std::iota(order.begin(), order.end(), 0);
  const auto name = [&](std::uint32_t position) -> const std::string& { return tensors[position].source.name; };
  std::sort(order.begin(), order.end(), [&](auto left, auto right) { return name(left) < name(right); });
  const auto twin =
      std::adjacent_find(order.begin(), order.end(), [&](auto left, auto right) { return name(left) == name(right); });
  if (twin != order.end()) fail(ErrorCode::damaged, label, ": two tensors are named ", quote(name(*twin)));
  return order;
}

// The pools of names and dimensions that entries point into.
struct Pools {
  std::vector<std::uint8_t> names;
  std::vector<std::int64_t> dimensions;

  schema::Text add(const std::string& text) {
    names.insert(names.end(), text.begin(), text.end());
    return {static_cast<std::uint32_t>(names.size() - text.size()), static_cast<std::uint32_t>(text.size())};
  }

  std::vector<schema::TensorEntry> add(const std::vector<StoredTensor>& tensors, std::span<const Placement> places) {
    std::vector<schema::TensorEntry> entries;
    entries.reserve(tensors.size());
    for (const StoredTensor& tensor : tensors) {
      const SourceTensor& source = tensor.source;
      const Placement& place = places[entries.size()];
      const schema::Text name = add(source.name);
      entries.emplace_back(
          place.offset, place.size, place.hash, place.source_hash, name,
          source.source_name == source.name ? name : add(source.source_name),
          static_cast<std::uint32_t>(dimensions.size()), static_cast<std::uint8_t>(source.shape.size()),
          static_cast<schema::DType>(tensor.narrow_to.value_or(source.dtype)), static_cast<schema::DType>(source.dtype),
          tensor.form.layout, static_cast<schema::Access>(tensor.access), place.finite, tensor.form.row_axes);
      dimensions.insert(dimensions.end(), source.shape.begin(), source.shape.end());
    }
    return entries;
  }
};

// Each part is made in a statement of its own: the order of a call's arguments differs between compilers.
void build_index(flatbuffers::FlatBufferBuilder& builder, const ContainerContents& contents,
                 std::span<const Placement> placements, const std::string& label) {
  builder.ForceDefaults(true);  // A field that happens to be zero must not change the size.
  Pools pools;
  const auto tensor_entries = pools.add(contents.tensors, placements);
  const auto derived_entries = pools.add(contents.derived, placements.subspan(tensor_entries.size()));

  flatbuffers::Offset<flatbuffers::Vector<std::uint8_t>> graph;
  flatbuffers::Offset<flatbuffers::String> no_graph_reason;
  if (contents.graph.empty()) {
    no_graph_reason = builder.CreateString(contents.no_graph_reason);
  } else {
    builder.ForceVectorAlignment(contents.graph.size(), 1, 8);
    graph = builder.CreateVector(contents.graph);
  }
  std::vector<flatbuffers::Offset<schema::Attachment>> attachment_list;
  for (const Attachment& attachment : contents.attachments) {
    const Placement& place = placements[tensor_entries.size() + derived_entries.size() + attachment_list.size()];
    const auto name = builder.CreateString(attachment.name);
    attachment_list.push_back(schema::CreateAttachment(builder, name, place.offset, place.size, place.hash));
  }
  const auto attachments = builder.CreateVector(attachment_list);
  std::vector<flatbuffers::Offset<schema::Metadata>> metadata_list;
  for (const auto& entry : contents.metadata) {
    const auto key = builder.CreateString(entry.first);
    const auto value = builder.CreateString(entry.second);
    metadata_list.push_back(schema::CreateMetadata(builder, key, value));
  }
  const auto metadata = builder.CreateVector(metadata_list);
  const auto dimensions = builder.CreateVector(pools.dimensions);
  const auto names = builder.CreateVector(pools.names);
  const auto derived = builder.CreateVectorOfStructs(derived_entries);
  const auto by_name = builder.CreateVector(sort_by_name(contents.tensors, label));
  const auto tensors = builder.CreateVectorOfStructs(tensor_entries);
  schema::FinishIndexBuffer(builder, schema::CreateIndex(builder, tensors, by_name, derived, names, dimensions,
                                                         metadata, attachments, graph, no_graph_reason));
}

}  // namespace

std::vector<std::byte> build_header_and_index(const ContainerContents& contents,
                                              const std::vector<Placement>& placements, std::uint64_t file_size,
                                              const std::string& label) {
  check_index_limits(contents, label);
  flatbuffers::FlatBufferBuilder builder;
  build_index(builder, contents, placements, label);
  const auto index = std::as_bytes(std::span(builder.GetBufferPointer(), builder.GetSize()));

  schema::Header header{.magic = schema::kMagic,
                        .format_version = schema::kFormatVersion,
                        .file_size = file_size,
                        .index_offset = sizeof(schema::Header),
                        .index_size = index.size(),
                        .index_hash = hash_bytes(index)};
  header.header_hash = hash_bytes(std::as_bytes(std::span(&header, 1)).first(offsetof(schema::Header, header_hash)));
  std::vector<std::byte> bytes(sizeof(header) + index.size());
  std::memcpy(bytes.data(), &header, sizeof(header));
  std::memcpy(bytes.data() + sizeof(header), index.data(), index.size());
  return bytes;
}

}  // namespace weightmap::converter
