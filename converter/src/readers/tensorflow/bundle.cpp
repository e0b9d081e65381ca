#include "converter/src/readers/tensorflow/bundle.h"

#include <algorithm>
#include <memory>

#include "converter/src/io/npy_header.h"
#include "converter/src/readers/tensorflow/crc32c.h"
#include "converter/src/readers/tensorflow/data_type.h"
#include "converter/src/readers/tensorflow/parse_error.h"
#include "runtime/src/base/sizes.h"
#include "schema/limits.h"

namespace weightmap::converter::tensorflow {
namespace {

struct TensorInShard {
  InputFile shard;
  std::string key;
  StoredRange range;
  DType dtype;
  bool big_endian;
};

class RangeReader {
 public:
  explicit RangeReader(std::shared_ptr<const TensorInShard> tensor) : tensor_(std::move(tensor)) {}

  void operator()(std::span<std::byte> into) {
    const auto& [shard, key, range, dtype, big_endian] = *tensor_;
    shard.read(range.offset + done_, into);
    crc_.add(into);
    done_ += into.size();
    if (done_ == range.size && crc_.masked() != range.crc32c) {
      fail(ErrorCode::damaged, shard.label(), ": tensor ", quote(key),
           ": its crc32c checksum does not match; the file is damaged or belongs to another checkpoint");
    }
    if (big_endian) swap_byte_order(dtype, into);
  }

 private:
  std::shared_ptr<const TensorInShard> tensor_;
  std::uint64_t done_ = 0;
  Crc32c crc_;
};

InputFile open_shard(const std::filesystem::path& path, std::string_view key) {
  std::error_code error;
  if (std::filesystem::status(path, error).type() == std::filesystem::file_type::not_found) {
    fail(ErrorCode::not_found, printable(path.native()), ": this shard is missing; it holds tensor ", quote(key));
  }
  return InputFile(path);
}

}  // namespace

std::string shard_suffix(std::uint64_t shard, std::uint64_t count) {
  const auto padded = [](std::uint64_t number) { return std::to_string(100'000 + number).substr(1); };
  return concat("-", padded(shard), "-of-", padded(count));
}

Bundle::Bundle(const std::filesystem::path& prefix) : index_path_(prefix.native() + ".index") {
  const InputFile file(index_path_);
  refuse_failed_download(file);
  index_ = in_file(index_path_, [&] { return parse_bundle_index(file.read_whole(schema::kMaxIndexSize)); });
  open_shards(prefix);
}

void Bundle::open_shards(const std::filesystem::path& prefix) {
  std::map<std::uint64_t, std::uint64_t> used;
  for (const BundleEntry& entry : index_.entries) {
    for (const StoredRange& range : entry.ranges) {
      if (!shards_.contains(range.shard)) {
        const auto path = concat(prefix.native(), ".data", shard_suffix(range.shard, index_.shard_count));
        shards_.emplace(range.shard, open_shard(path, entry.key));
      }
      const InputFile& shard = shards_.at(range.shard);
      if (!range_fits(range.offset, range.size, shard.size())) {
        if (shard.size() > 0) refuse_failed_download(shard);
        fail(ErrorCode::damaged, shard.label(), ": the shard is cut off: tensor ", quote(entry.key), " needs ",
             range.size, " bytes at offset ", range.offset, ", but the file has ", shard.size(), " bytes");
      }
      if ((used[range.shard] += range.size) > shard.size()) {
        fail(ErrorCode::damaged, printable(index_path_.native()), ": tensor ", quote(entry.key),
             ": the tensors of its shard overlap");
      }
    }
  }
}

std::vector<std::filesystem::path> Bundle::files() const {
  std::vector files{index_path_};
  for (const auto& [number, shard] : shards_) files.push_back(shard.path());
  return files;
}

const BundleEntry* Bundle::find(std::string_view key) const {
  const auto found = std::partition_point(index_.entries.begin(), index_.entries.end(),
                                          [&](const BundleEntry& entry) { return entry.key < key; });
  return found != index_.entries.end() && found->key == key ? &*found : nullptr;
}

ByteStream Bundle::stream(const BundleEntry& entry, DType dtype) const {
  std::vector<Slice> slices;
  for (const StoredRange& range : entry.ranges) {
    auto tensor = std::make_shared<const TensorInShard>(
        TensorInShard{shards_.at(range.shard), entry.key, range, dtype, index_.big_endian});
    slices.push_back({range.extents, [tensor = std::move(tensor)] { return RangeReader(tensor); }});
  }
  const std::string label = concat(printable(index_path_.native()), ": tensor ", quote(entry.key));
  return in_file(index_path_, [&] {
    return in_tensor(entry.key, [&] { return stream_slices(std::move(slices), entry.shape, dtype, label); });
  });
}

std::string Bundle::text(const BundleEntry& entry) const {
  if (!entry.shape.empty()) {
    fail(ErrorCode::damaged, printable(index_path_.native()), ": tensor ", quote(entry.key), ": expected one string");
  }
  return std::move(strings(entry).front());
}

std::vector<std::string> Bundle::strings(const BundleEntry& entry) const {
  const StoredRange& range = entry.ranges.front();
  const InputFile& shard = shards_.at(range.shard);
  return in_file(shard.path(), [&] {
    return in_tensor(entry.key, [&] {
      if (entry.data_type != kStringType || entry.ranges.size() != 1) malformed("expected strings in one piece");
      if (range.size > schema::kMaxIndexSize) refuse(ErrorCode::limit_exceeded, "has ", range.size, " bytes");
      const std::uint64_t count = size_of(entry.shape, DType::u8);
      return parse_strings(shard.read(range.offset, range.size), count, range.crc32c, index_.big_endian);
    });
  });
}

}  // namespace weightmap::converter::tensorflow
