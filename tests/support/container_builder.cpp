#include "tests/support/container_builder.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <new>
#include <numeric>

#include "runtime/src/base/hash.h"
#include "runtime/src/base/sizes.h"

namespace weightmap::test {
namespace {

std::uint64_t hash_of(std::string_view bytes) { return hash_bytes(std::as_bytes(std::span(bytes))); }

std::uint64_t place(std::string& file, std::string_view bytes) {
  const bool large = bytes.size() >= schema::kLargeTensorSize;
  file.resize(round_up<std::uint64_t>(file.size(), large ? schema::kLargeTensorAlignment : schema::kDataAlignment));
  file += bytes;
  return file.size() - bytes.size();
}

schema::TensorEntry place_tensor(std::string& file, IndexParts& parts, const TensorSpec& tensor) {
  const auto name_start = static_cast<std::uint32_t>(parts.names.size());
  const auto name_size = static_cast<std::uint32_t>(tensor.name.size());
  const auto shape_start = static_cast<std::uint32_t>(parts.dimensions.size());
  const auto dtype = static_cast<schema::DType>(tensor.dtype);
  const std::uint64_t hash = hash_of(tensor.bytes);
  parts.names += tensor.name + ":0";
  parts.dimensions.insert(parts.dimensions.end(), tensor.shape.begin(), tensor.shape.end());
  return {place(file, tensor.bytes),
          tensor.bytes.size(),
          hash,
          hash,
          {name_start, name_size},
          {name_start, name_size + 2},
          shape_start,
          static_cast<std::uint8_t>(tensor.shape.size()),
          dtype,
          dtype,
          tensor.layout,
          tensor.access,
          false,
          tensor.row_axes};
}

const std::uint8_t* unsigned_bytes(const std::string& text) {
  return reinterpret_cast<const std::uint8_t*>(text.data());
}

// Appends the data to `file` and returns the index.
std::string place_all(std::string& file, const ContainerBuilder& content) {
  IndexParts parts;
  for (const TensorSpec& tensor : content.tensors) parts.tensors.push_back(place_tensor(file, parts, tensor));
  for (const TensorSpec& tensor : content.derived) parts.derived.push_back(place_tensor(file, parts, tensor));
  parts.by_name.resize(parts.tensors.size());
  std::iota(parts.by_name.begin(), parts.by_name.end(), 0U);
  std::sort(parts.by_name.begin(), parts.by_name.end(), [&](std::uint32_t left, std::uint32_t right) {
    return content.tensors[left].name < content.tensors[right].name;
  });
  if (content.edit_index) content.edit_index(parts);

  flatbuffers::FlatBufferBuilder builder;
  builder.ForceDefaults(true);  // The size of the index must not depend on the offsets in it.
  std::vector<flatbuffers::Offset<schema::Metadata>> metadata;
  for (const auto& [key, value] : content.metadata) {
    metadata.push_back(schema::CreateMetadataDirect(builder, key.c_str(), value.c_str()));
  }
  std::vector<flatbuffers::Offset<schema::Attachment>> attachments;
  for (const auto& [name, bytes] : content.attachments) {
    attachments.push_back(
        schema::CreateAttachmentDirect(builder, name.c_str(), place(file, bytes), bytes.size(), hash_of(bytes)));
  }
  flatbuffers::Offset<flatbuffers::Vector<std::uint8_t>> graph;
  if (!content.graph.empty()) {
    builder.ForceVectorAlignment(content.graph.size(), 1, 8);
    graph = builder.CreateVector(unsigned_bytes(content.graph), content.graph.size());
  }
  schema::FinishIndexBuffer(
      builder,
      schema::CreateIndex(builder, builder.CreateVectorOfStructs(parts.tensors), builder.CreateVector(parts.by_name),
                          builder.CreateVectorOfStructs(parts.derived),
                          builder.CreateVector(unsigned_bytes(parts.names), parts.names.size()),
                          builder.CreateVector(parts.dimensions), builder.CreateVector(metadata),
                          builder.CreateVector(attachments), graph, builder.CreateString(content.no_graph_reason)));
  return {reinterpret_cast<const char*>(builder.GetBufferPointer()), builder.GetSize()};
}

}  // namespace

std::string ContainerBuilder::bytes() const {
  std::string file(sizeof(schema::Header), '\0');
  std::string index = place_all(file, *this);
  std::uint64_t index_offset = sizeof(schema::Header);
  if (index_last) {
    index_offset = place(file, index);
  } else {
    file.assign(index_offset + index.size(), '\0');
    index = place_all(file, *this);
    file.replace(index_offset, index.size(), index);
  }
  edit_header(file, [&](schema::Header& header) {
    header = {schema::kMagic, schema::kFormatVersion, 0, 0, file.size(), index_offset, index.size(), 0, 0};
  });
  return file;
}

Model ContainerBuilder::model() const { return model_from(bytes()); }

schema::TensorEntry with_range(const schema::TensorEntry& entry, std::uint64_t offset, std::uint64_t size) {
  return schema::TensorEntry(offset, size, entry.hash(), entry.source_hash(), entry.name(), entry.source_name(),
                             entry.shape_start(), entry.rank(), entry.dtype(), entry.source_dtype(), entry.layout(),
                             entry.access(), entry.finite(), entry.row_axes());
}

Model model_from(std::string_view bytes) {
  static constexpr std::align_val_t kAlignment{schema::kDataAlignment};
  const std::shared_ptr<void> copy(operator new(bytes.size(), kAlignment),
                                   [](void* memory) { operator delete(memory, kAlignment); });
  std::copy(bytes.begin(), bytes.end(), static_cast<char*>(copy.get()));
  return Model::from_buffer({static_cast<const std::byte*>(copy.get()), bytes.size()}, copy);
}

void edit_header(std::string& bytes, const std::function<void(schema::Header&)>& edit) {
  schema::Header header{};
  std::memcpy(&header, bytes.data(), sizeof header);
  edit(header);
  if (range_fits(header.index_offset, header.index_size, bytes.size())) {
    header.index_hash = hash_of(std::string_view(bytes).substr(header.index_offset, header.index_size));
  }
  header.header_hash = hash_bytes(std::as_bytes(std::span(&header, 1)).first(offsetof(schema::Header, header_hash)));
  std::memcpy(bytes.data(), &header, sizeof header);
}

}  // namespace weightmap::test
