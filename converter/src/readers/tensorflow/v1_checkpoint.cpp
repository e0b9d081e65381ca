#include "converter/src/readers/tensorflow/v1_checkpoint.h"

#include <map>

#include "converter/src/readers/tensorflow/data_type.h"
#include "converter/src/readers/tensorflow/parse_error.h"
#include "converter/src/readers/tensorflow/proto.h"
#include "converter/src/readers/tensorflow/table.h"
#include "converter/src/readers/tensorflow/tensor_proto.h"

namespace weightmap::converter::tensorflow {
namespace {

struct Variable {
  const std::filesystem::path* declared_in = nullptr;
  std::uint64_t data_type = 0;
  Shape shape;
  std::vector<Slice> slices;
};

using Variables = std::map<std::string, Variable, std::less<>>;

void declare(std::string_view meta, const V1Shard& shard, Variables& variables) {
  enum { kTensorField = 1, kName = 1, kShapeField = 2, kType = 3 };
  for (Fields tensor(meta); tensor.next(kTensorField);) {
    const std::string_view name = bytes_field(tensor.bytes(), kName);
    in_tensor(name, [&] {
      Variable variable{.declared_in = &shard.path, .shape = parse_shape(bytes_field(tensor.bytes(), kShapeField))};
      for (Fields field(tensor.bytes()); field.next(kType);) variable.data_type = field.varint();
      const Variable& first = variables.try_emplace(std::string(name), variable).first->second;
      if (first.data_type != variable.data_type || first.shape != variable.shape) {
        malformed("is declared twice, with different dtypes or shapes");
      }
    });
  }
}

void add_slice(std::string_view saved_slice, const Blob& blob, Variables& variables) {
  enum { kName = 1, kSlice = 2, kData = 3 };
  const std::string_view name = bytes_field(saved_slice, kName);
  in_tensor(name, [&] {
    const auto found = variables.find(name);
    if (found == variables.end()) malformed("has values, but is not declared");
    Variable& variable = found->second;
    const auto dtype = container_dtype(variable.data_type);
    if (!dtype) return;
    std::vector<Extent> extents = parse_extents(bytes_field(saved_slice, kSlice));
    const TensorProto values = parse_tensor(bytes_field(saved_slice, kData));
    const std::uint64_t expected = size_of(slice_shape(extents, variable.shape), *dtype);
    const std::uint64_t stored = stored_size(values, *dtype);
    if (stored != expected) malformed("a slice takes ", expected, " bytes, but ", stored, " are stored");
    variable.slices.push_back({std::move(extents), open_values(blob, values, *dtype)});
  });
}

}  // namespace

void add_v1_tensors(Source& source, const std::vector<V1Shard>& shards, const std::function<void()>& keep_alive) {
  enum { kMeta = 1, kData = 2 };
  Variables variables;
  for (const V1Shard& shard : shards) {
    in_file(shard.path, [&] {
      read_table(shard.table.bytes(), [&](std::string_view key, std::string_view value) {
        keep_alive();
        if (key.empty()) {
          // A bundle's header starts with a number, the count of its shards.
          if (value.starts_with('\x08')) {
            refuse(ErrorCode::invalid_argument, "is the index of a checkpoint, and must be named PREFIX.index");
          }
          declare(bytes_field(value, kMeta), shard, variables);
        } else if (shard.table.contains(value)) {
          add_slice(bytes_field(value, kData), shard.table, variables);
        } else {
          const Blob decompressed{std::string(value)};
          add_slice(bytes_field(decompressed.bytes(), kData), decompressed, variables);
        }
      });
    });
  }
  for (auto& named : variables) {
    const std::string& name = named.first;
    Variable& variable = named.second;
    const auto dtype = container_dtype(variable.data_type);
    if (!dtype) {
      source.skipped.push_back(skipped_tensor(name, variable.data_type));
      continue;
    }
    const std::string label = concat(printable(variable.declared_in->native()), ": tensor ", quote(name));
    ByteStream stream = in_file(*variable.declared_in, [&] {
      return in_tensor(name, [&] { return stream_slices(std::move(variable.slices), variable.shape, *dtype, label); });
    });
    source.tensors.push_back(
        {.name = name, .source_name = name, .dtype = *dtype, .shape = variable.shape, .stream = std::move(stream)});
  }
}

}  // namespace weightmap::converter::tensorflow
