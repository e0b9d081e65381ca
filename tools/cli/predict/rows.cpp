#include "tools/cli/predict/rows.h"

#include <utility>

#include "runtime/src/base/message.h"

namespace weightmap::cli {
namespace {

std::vector<std::int64_t> shape_of(const NamedArray& array) {
  return {array.view.shape().begin(), array.view.shape().end()};
}

struct Joined {
  std::vector<std::byte> bytes;
  std::vector<std::shared_ptr<const void>> texts;  // What strings point into.
};

}  // namespace

NamedArray reshaped(const NamedArray& array, const std::vector<std::int64_t>& shape) {
  return {array.name, ArrayView(array.view.dtype(), shape, array.view.bytes()), array.owner};
}

NamedArray one_example(const NamedArray& array, std::size_t example) {
  std::vector<std::int64_t> shape = shape_of(array);
  const std::size_t size = array.view.bytes().size() / std::exchange(shape[0], 1);
  return {array.name, ArrayView(array.view.dtype(), shape, array.view.bytes().subspan(example * size, size)),
          array.owner};
}

std::vector<NamedArray> join_batches(const std::vector<std::vector<NamedArray>>& batches, std::size_t axis) {
  if (batches.size() == 1) return batches[0];
  std::vector<NamedArray> results;
  for (std::size_t i = 0; i < batches[0].size(); ++i) {
    const NamedArray& first = batches[0][i];
    std::vector<std::int64_t> shape = shape_of(first);
    std::int64_t length = 0;
    const auto joined = std::make_shared<Joined>();
    for (const std::vector<NamedArray>& batch : batches) {
      std::vector<std::int64_t> own = shape_of(batch[i]);
      if (own.size() > axis && shape.size() > axis) length += std::exchange(own[axis], shape[axis]);
      if (own != shape || length == 0) {
        fail(ErrorCode::invalid_argument, quote(first.name), " has the shape ", shape_text(shape),
             " for some examples and ", shape_text(batch[i].view.shape()), " for others, which make no array ",
             "together; give the examples one size, as --size does, or predict them apart");
      }
      if (first.view.dtype() == DType::string) joined->texts.push_back(batch[i].owner);
    }
    const auto slabs = static_cast<std::size_t>(axis == 0 ? 1 : shape[0]);
    for (std::size_t slab = 0; slab < slabs; ++slab) {
      for (const std::vector<NamedArray>& batch : batches) {
        const std::span<const std::byte> all = batch[i].view.bytes();
        const auto own = all.subspan(slab * (all.size() / slabs), all.size() / slabs);
        joined->bytes.insert(joined->bytes.end(), own.begin(), own.end());
      }
    }
    shape[axis] = length;
    results.push_back({first.name, ArrayView(first.view.dtype(), shape, joined->bytes), joined});
  }
  return results;
}

OutputRows::OutputRows(const NamedArray& output, bool stacked, std::size_t examples)
    : array(output), models(stacked ? output.view.shape()[0] : 1), rows(examples), width(1) {
  const std::span<const std::int64_t> shape = output.view.shape().subspan(stacked ? 1 : 0);
  if (examples != 1 && (shape.empty() || static_cast<std::size_t>(shape[0]) != examples)) {
    fail(ErrorCode::unsupported, "the output ", quote(output.name), " has the shape ", shape_text(shape),
         ", and so no row for each of ", examples, " examples; predict from .npy files into OUT.npz");
  }
  for (const std::int64_t length : shape.subspan(examples == 1 ? 0 : 1)) width *= static_cast<std::size_t>(length);
}

}  // namespace weightmap::cli
