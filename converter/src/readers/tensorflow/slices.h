// Streaming a tensor that is stored whole or as slices.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "converter/src/source/source.h"

namespace weightmap::converter::tensorflow {

using Shape = std::vector<std::int64_t>;

/// Fills its argument with the next bytes, always a whole number of elements.
using Reader = std::function<void(std::span<std::byte>)>;
/// Starts at the first byte again.
using OpenReader = std::function<Reader()>;

struct Extent {
  static constexpr std::int64_t kWholeAxis = -1;
  std::int64_t start = 0;
  std::int64_t length = kWholeAxis;
};

struct Slice {
  std::vector<Extent> extents;
  OpenReader open;
};

/// A TensorShapeProto, which must be fully known.
Shape parse_shape(std::string_view message);

/// The bytes that a shape takes. Throws if that overflows.
std::uint64_t size_of(const Shape& shape, DType dtype);

/// A TensorSliceProto.
std::vector<Extent> parse_extents(std::string_view message);

/// The shape of a slice, which must lie inside the tensor.
Shape slice_shape(const std::vector<Extent>& extents, const Shape& whole);

/// The key under which a table holds one slice of a tensor.
std::string slice_key(std::string_view name, const std::vector<Extent>& extents);

ByteStream stream_whole(OpenReader open, std::uint64_t size);

/// Interleaves slices cut along any axes, which must cover the tensor exactly. An overlap that leaves the total
/// size right is found only while streaming; `label` starts that error.
ByteStream stream_slices(std::vector<Slice> slices, const Shape& shape, DType dtype, std::string label);

}  // namespace weightmap::converter::tensorflow
