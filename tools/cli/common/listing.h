// The list of tensors that `inspect` shows, for a container or a source alike.
#pragma once

#include <weightmap/dtype.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "tools/cli/common/json_writer.h"

namespace weightmap::cli {

struct ListedTensor {
  std::string_view name;
  std::string_view source_name;
  DType dtype = DType::f32;
  std::span<const std::int64_t> shape;
  std::uint64_t size = 0;
  std::optional<std::uint64_t> offset;  ///< In a container.
};

/// A table, then a line of totals.
void print_tensors(std::span<const ListedTensor> tensors);

/// Adds "tensors", "parameters" and "bytes" to the open object.
void write_tensors(JsonWriter& json, std::span<const ListedTensor> tensors);

}  // namespace weightmap::cli
