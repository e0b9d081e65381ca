#include "converter/src/hdf5/hdf5_file.h"

#include <algorithm>

#include "converter/src/hdf5/layouts.h"
#include "converter/src/source/folder.h"
#include "converter/src/source/shard_index.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter {
namespace {

bool starts_with_signature(const Probe& probe) { return probe.head.starts_with(hdf5::kSignature); }

bool has_user_block(const Probe& probe) {
  if (!probe.file) return false;
  for (std::uint64_t offset = 512; offset + hdf5::kSignature.size() <= probe.file->size(); offset *= 2) {
    if (probe.file->read(offset, hdf5::kSignature.size()) == hdf5::kSignature) return true;
  }
  return false;
}

// Keras names the shards of "x.weights.json" "x_00000.weights.h5" and so on.
std::optional<std::filesystem::path> index_of_shard(const std::filesystem::path& path) {
  constexpr std::string_view kEnding = ".weights.h5";
  constexpr std::size_t kNumberLength = 6;
  std::string name = path.filename().native();
  if (!name.ends_with(kEnding) || name.size() < kEnding.size() + kNumberLength) return std::nullopt;
  name.resize(name.size() - kEnding.size());
  const std::size_t number = name.size() - kNumberLength;
  if (name.find_last_not_of("0123456789") != number || name[number] != '_') return std::nullopt;
  return path.parent_path() / (name.substr(0, number) + ".weights.json");
}

Source read_alone(const Probe& probe) {
  hdf5::Tree tree = hdf5::read_tree(hdf5::whole_file(probe.file.value(), probe.keep_alive));
  if (hdf5::has_layer_groups(tree)) return hdf5::read_layer_groups(std::move(tree));
  if (hdf5::has_variable_groups(tree)) return hdf5::read_variable_groups(std::move(tree));
  return hdf5::read_plain_datasets(std::move(tree));
}

Source read(const Probe& probe) {
  const auto index = index_of_shard(probe.path);
  if (!index) return read_alone(probe);
  const std::string index_name = quote(index->filename().native());
  if (is_file(*index)) {
    Source source = read_shard_index(InputFile(*index), probe);
    if (std::find(source.files.begin(), source.files.end(), probe.path) != source.files.end()) {
      source.notes.push_back(concat("this file is one shard of ", index_name, "; all were read"));
      return source;
    }
  }
  // The number may as well be that of a training step.
  Source source = read_alone(probe);
  source.notes.push_back(concat("the file is named like a shard, but no ", index_name, " lists it; it was read alone"));
  return source;
}

}  // namespace

const Format kHdf5Format = {starts_with_signature, read};
const Format kHdf5AfterUserBlockFormat = {has_user_block, read};

}  // namespace weightmap::converter
