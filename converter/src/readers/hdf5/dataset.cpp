#include "converter/src/readers/hdf5/dataset.h"

#include <algorithm>
#include <array>

#include "converter/src/readers/hdf5/memory_cap.h"
#include "converter/src/source/element_streams.h"
#include "converter/src/source/source_limits.h"
#include "runtime/src/base/message.h"
#include "runtime/src/base/sizes.h"
#include "schema/limits.h"

namespace weightmap::converter::hdf5 {
namespace {

using Lengths = std::vector<hsize_t>;

constexpr std::uint64_t kUsualSlabSize = std::uint64_t{4} << 20;
// libhdf5 spends some kilobytes on each chunk that one read touches.
constexpr std::uint64_t kMostChunksPerSlab = 2048;
// How often a chunk may be decompressed again, where its row of chunks is too large to hold.
constexpr std::uint64_t kMostPasses = 16;

struct SlabPlan {
  std::size_t axis = 0;  // Slabs have length 1 before this axis, and are whole after it.
  hsize_t step = 1;
  std::uint64_t step_size = 0;
};

// `chunk` has the lengths of one chunk, or is empty.
SlabPlan plan_slabs(const Lengths& shape, const Lengths& chunk, std::uint64_t size, std::uint64_t chunk_size) {
  std::uint64_t budget = kUsualSlabSize;
  if (!chunk.empty()) {
    const std::uint64_t row_of_chunks = size / shape[0] * std::min(chunk[0], shape[0]);
    budget = std::max(budget, std::min(row_of_chunks, std::max(4 * kUsualSlabSize, size / kMostPasses)));
    budget = std::min(budget, chunk_size * kMostChunksPerSlab);
  }
  SlabPlan plan{.step_size = size / shape[0]};
  while (plan.step_size > budget && plan.axis + 1 < shape.size()) plan.step_size /= shape[++plan.axis];
  plan.step = std::clamp<hsize_t>(budget / plan.step_size, 1, shape[plan.axis]);
  if (!chunk.empty() && plan.step > chunk[plan.axis]) plan.step -= plan.step % chunk[plan.axis];
  return plan;
}

// A dataset that only libhdf5 can put together: chunked, compact or never written.
struct SlabStream {
  std::shared_ptr<const File> file;
  std::string path;
  Lengths shape;
  Lengths chunk;
  std::uint64_t size = 0;
  std::uint64_t chunk_size = 0;

  // libhdf5 holds a chunk in its cache, and before and after a filter, whose buffer grows by doubling.
  [[nodiscard]] std::uint64_t memory_to_read() const {
    constexpr std::uint64_t kLargestDeflateRatio = 1032;
    // A chunk may be larger than its dataset, but then it has to be stored.
    return 5 * std::min(chunk_size, std::max(size, kLargestDeflateRatio * file->image().size));
  }

  void read(hid_t dataset, hid_t type, hid_t slab, hid_t selection, std::vector<std::byte>& into) const {
    const MemoryCap cap(memory_to_read() + into.size());
    file->check(H5Dread(dataset, type, slab, selection, H5P_DEFAULT, into.data()), path);
  }

  void operator()(const ByteSink& sink) const {
    const LibraryLock lock;
    const Handle access = file->own(H5Pcreate(H5P_DATASET_ACCESS), path);
    // A chunk larger than the cache would be decompressed again for each slab.
    H5Pset_chunk_cache(access, H5D_CHUNK_CACHE_NSLOTS_DEFAULT, chunk_size, H5D_CHUNK_CACHE_W0_DEFAULT);
    const Handle dataset = file->own(H5Dopen2(file->id(), path.c_str(), access), path);
    const Handle type = file->own(H5Dget_type(dataset), path);  // As stored, so that nothing is converted.
    if (shape.empty()) {
      std::vector<std::byte> value(size);
      read(dataset, type, H5S_ALL, H5S_ALL, value);
      sink(value);
      return;
    }
    const Handle selection = file->own(H5Dget_space(dataset), path);
    const SlabPlan plan = plan_slabs(shape, chunk, size, chunk_size);
    std::vector<std::byte> buffer;
    Lengths start(shape.size(), 0);
    Lengths count = shape;
    std::fill_n(count.begin(), plan.axis, 1);
    while (start[0] < shape[0]) {
      count[plan.axis] = std::min(plan.step, shape[plan.axis] - start[plan.axis]);
      // Zeroed, since libhdf5 may leave the part of a chunk that was never written untouched.
      buffer.assign(count[plan.axis] * plan.step_size, std::byte{0});
      const Handle slab = file->own(H5Screate_simple(static_cast<int>(count.size()), count.data(), nullptr), path);
      file->check(H5Sselect_hyperslab(selection, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr), path);
      read(dataset, type, slab, selection, buffer);
      sink(buffer);
      start[plan.axis] += count[plan.axis];
      for (std::size_t axis = plan.axis; axis > 0 && start[axis] == shape[axis]; --axis) {
        start[axis] = 0;
        ++start[axis - 1];
      }
    }
  }
};

void refuse_foreign_filters(const File& file, hid_t creation, const std::string& path) {
  const int count = file.check(H5Pget_nfilters(creation), path);
  for (unsigned i = 0; i < static_cast<unsigned>(count); ++i) {
    std::array<char, 64> name{};
    const H5Z_filter_t filter =
        file.check(H5Pget_filter2(creation, i, nullptr, nullptr, nullptr, name.size() - 1, name.data(), nullptr), path);
    if (filter > H5Z_FILTER_SCALEOFFSET || H5Zfilter_avail(filter) <= 0) {
      fail(ErrorCode::unsupported, file.image().label, ": dataset ", quote(path), " needs the filter plugin ", filter,
           " ", quote(name.data()), ", and plugins are never loaded; repack the file with gzip or without compression");
    }
  }
}

ByteStream contiguous_stream(const File& file, hid_t dataset, const std::string& path, std::uint64_t size,
                             std::uint64_t offset) {
  const Image& image = file.image();
  if (H5Dget_storage_size(dataset) != size) {
    fail(ErrorCode::damaged, image.label, ": dataset ", quote(path), " needs ", size, " bytes for its shape, but has ",
         H5Dget_storage_size(dataset));
  }
  if (!range_fits(offset, size, image.size)) {
    fail(ErrorCode::damaged, image.label, ": the file is cut off: dataset ", quote(path), " needs ", size,
         " bytes at offset ", offset, ", but the file has ", image.size, " bytes");
  }
  ByteStream stream = image.file.stream(image.offset + offset, size, path);
  return image.observe ? image.observe(image.offset + offset, std::move(stream)) : stream;
}

void read_chunk_shape(const File& file, hid_t creation, std::size_t element_size, SlabStream& stream) {
  Lengths chunk(H5S_MAX_RANK);
  chunk.resize(static_cast<std::size_t>(file.check(H5Pget_chunk(creation, H5S_MAX_RANK, chunk.data()), stream.path)));
  const auto size = byte_size(std::vector<std::int64_t>(chunk.begin(), chunk.end()), element_size);
  if (chunk.size() != stream.shape.size() || size.value_or(0) == 0) {
    fail(ErrorCode::damaged, file.image().label, ": dataset ", quote(stream.path), " has chunks that do not fit it");
  }
  stream.chunk_size = size.value_or(0);
  if (stream.chunk_size > kMaxChunkSize) {
    fail(ErrorCode::limit_exceeded, file.image().label, ": dataset ", quote(stream.path), " has chunks of ",
         stream.chunk_size, " bytes; the limit is ", kMaxChunkSize);
  }
  stream.chunk = std::move(chunk);
}

bool lacks_chunks(const File& file, hid_t dataset, hid_t space, const SlabStream& stream) {
  hsize_t needed = 1;
  for (std::size_t axis = 0; axis < stream.shape.size(); ++axis) {
    needed *= divide_up(stream.shape[axis], stream.chunk[axis]);
  }
  hsize_t stored = 0;
  file.check(H5Dget_num_chunks(dataset, space, &stored), stream.path);
  return stored < needed;
}

}  // namespace

StoredDataset open_dataset(const std::shared_ptr<const File>& file, hid_t dataset, const std::string& path,
                           ElementType type) {
  static_assert(schema::kMaxRank >= H5S_MAX_RANK);
  const Handle space = file->own(H5Dget_space(dataset), path);
  Lengths shape(static_cast<std::size_t>(file->check(H5Sget_simple_extent_ndims(space), path)));
  file->check(H5Sget_simple_extent_dims(space, shape.data(), nullptr), path);
  SourceTensor tensor{.name = path, .source_name = path, .dtype = type.dtype, .shape = {shape.begin(), shape.end()}};
  const std::uint64_t size = checked_size(tensor, file->image().label);

  const Handle creation = file->own(H5Dget_create_plist(dataset), path);
  const H5D_layout_t layout = file->check(H5Pget_layout(creation), path);
  if (layout == H5D_VIRTUAL || file->check(H5Pget_external_count(creation), path) > 0) {
    fail(ErrorCode::unsupported, file->image().label, ": dataset ", quote(path),
         " keeps its data in other files (external or virtual storage), which are never opened");
  }
  refuse_foreign_filters(*file, creation, path);

  // H5Dget_offset cannot show that there is no storage: libhdf5 adds a user block's size even to HADDR_UNDEF.
  const hsize_t storage_size = H5Dget_storage_size(dataset);
  const bool in_one_range = layout == H5D_CONTIGUOUS && storage_size > 0;
  bool unwritten = false;
  if (size == 0) {
    tensor.stream = [](const ByteSink&) {};
  } else if (in_one_range) {
    tensor.stream = contiguous_stream(*file, dataset, path, size, H5Dget_offset(dataset));
  } else {
    SlabStream stream{.file = file, .path = path, .shape = std::move(shape), .size = size};
    if (layout == H5D_CHUNKED) read_chunk_shape(*file, creation, dtype_size(type.dtype), stream);
    if (layout == H5D_COMPACT && storage_size != size) {
      fail(ErrorCode::damaged, file->image().label, ": dataset ", quote(path), " does not hold ", size, " bytes");
    }
    unwritten = storage_size == 0 || (layout == H5D_CHUNKED && lacks_chunks(*file, dataset, space, stream));
    tensor.stream = std::move(stream);
  }
  if (type.big_endian) tensor.stream = from_big_endian(std::move(tensor.stream), type.dtype);
  return {std::move(tensor), unwritten};
}

}  // namespace weightmap::converter::hdf5
