// A tensor bundle on disk: PREFIX.index and the data shards beside it.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "converter/src/readers/tensorflow/bundle_index.h"
#include "converter/src/source/source_files.h"

namespace weightmap::converter::tensorflow {

class Bundle {
 public:
  /// Opens the shards that hold anything, and checks that each is long enough.
  explicit Bundle(const std::filesystem::path& prefix);

  [[nodiscard]] const std::filesystem::path& index_path() const { return index_path_; }
  [[nodiscard]] std::vector<std::filesystem::path> files() const;
  [[nodiscard]] const std::vector<BundleEntry>& entries() const { return index_.entries; }
  [[nodiscard]] const BundleEntry* find(std::string_view key) const;

  /// Of a numeric tensor. The stream outlives the bundle.
  [[nodiscard]] ByteStream stream(const BundleEntry& entry, DType dtype) const;
  /// Of a scalar string.
  [[nodiscard]] std::string text(const BundleEntry& entry) const;
  /// Of a tensor of strings, of any shape.
  [[nodiscard]] std::vector<std::string> strings(const BundleEntry& entry) const;

 private:
  void open_shards(const std::filesystem::path& prefix);

  std::filesystem::path index_path_;
  BundleIndex index_;
  std::map<std::uint64_t, InputFile> shards_;
};

/// "-00001-of-00004".
std::string shard_suffix(std::uint64_t shard, std::uint64_t count);

}  // namespace weightmap::converter::tensorflow
