#include "converter/src/readers/shard_index.h"

#include <algorithm>
#include <map>
#include <set>

#include "converter/src/io/json/json.h"
#include "converter/src/readers/arrays/safetensors.h"
#include "converter/src/readers/hdf5/layouts.h"
#include "converter/src/readers/lone_shard.h"
#include "converter/src/source/folder.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter {
namespace {

struct Shard {
  InputFile file;
  std::vector<std::string> keys;  // What the index expects in it.
};

InputFile open_shard(const InputFile& index, const std::string& name, const std::string& key) {
  const auto path = resolve_inside(index.path().parent_path(), name, index.path());
  std::error_code error;
  if (!std::filesystem::exists(path, error) && !error) {
    fail(ErrorCode::not_found, index.label(), ": the shard ", quote(name), ", which holds ", quote(key),
         ", is missing");
  }
  InputFile file(path);
  refuse_failed_download(file);
  return file;
}

// In the order of their names.
std::vector<Shard> open_shards(const InputFile& index, const json::Value& weight_map) {
  if (!weight_map.is_object() || weight_map.as_object().empty()) {
    fail(ErrorCode::damaged, index.label(), ": expected weight_map to name files, found ", json::excerpt(weight_map));
  }
  std::map<std::string, std::vector<std::string>> keys_by_file;
  for (const auto& [key, value] : weight_map.as_object()) {
    for (const json::Value& name : value.is_array() ? value.as_array() : json::Array{value}) {
      if (!name.is_string()) {
        fail(ErrorCode::damaged, index.label(), ": expected a file name for ", quote(key), ", found ",
             json::excerpt(name));
      }
      keys_by_file[name.as_string()].push_back(key);
    }
  }
  std::vector<Shard> shards;
  shards.reserve(keys_by_file.size());
  for (auto& [name, keys] : keys_by_file) shards.push_back({open_shard(index, name, keys.front()), std::move(keys)});
  return shards;
}

[[noreturn]] void fail_absent(const Shard& shard, std::string_view key) {
  fail(ErrorCode::damaged, shard.file.label(), ": does not hold ", quote(key), ", though the index says so");
}

[[noreturn]] void fail_repeated(const Shard& shard, std::string_view key) {
  fail(ErrorCode::damaged, shard.file.label(), ": holds ", quote(key), ", which another shard holds too");
}

Source read_keras_shards(const InputFile& index, const std::vector<Shard>& shards, const Probe& probe) {
  hdf5::Tree whole{.label = index.label()};
  for (const Shard& shard : shards) {
    hdf5::Tree tree = hdf5::read_tree(hdf5::whole_file(shard.file, probe.keep_alive));
    for (const std::string_view key : shard.keys) {
      if (!tree.groups.contains(key.substr(key.starts_with('/') ? 1 : 0))) fail_absent(shard, key);
    }
    for (auto& [path, group] : tree.groups) whole.groups[path].attributes.merge(group.attributes);
    whole.skipped.merge(tree.skipped);
    whole.datasets.merge(tree.datasets);
    if (!tree.datasets.empty()) fail_repeated(shard, tree.datasets.begin()->first);
  }
  return hdf5::read_variable_groups(std::move(whole));
}

Source read_safetensors_shards(const std::vector<Shard>& shards, const Probe& probe) {
  Source whole{.kind = "safetensors"};
  std::set<std::string> seen;
  for (const Shard& shard : shards) {
    probe.keep_alive();
    std::set<std::string> keys = add_safetensors(whole, shard.file);
    for (const std::string& key : shard.keys) {
      if (!keys.contains(key)) fail_absent(shard, key);
    }
    seen.merge(keys);
    if (!keys.empty()) fail_repeated(shard, *keys.begin());
  }
  return whole;
}

// The indexes in a folder or, without any, its safetensors files.
std::vector<std::filesystem::path> entry_points(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> indexes;
  std::vector<std::filesystem::path> singles;
  for (const auto& path : entries_in(folder)) {
    const std::string name = path.filename().native();
    if (name.ends_with(".safetensors.index.json") || name.ends_with(".weights.json")) indexes.push_back(path);
    if (name.ends_with(".safetensors")) singles.push_back(path);
  }
  return indexes.empty() ? singles : indexes;
}

Source read_folder(const Probe& probe) {
  const auto paths = entry_points(probe.path);
  if (paths.size() != 1) {
    std::string names;
    for (const auto& path : paths) names += concat(names.empty() ? "" : ", ", quote(path.filename().native()));
    fail(ErrorCode::invalid_argument, printable(probe.path.native()), ": holds several models; name one of ", names);
  }
  if (const auto index = index_of_shard(paths.front());
      index && !paths.front().native().ends_with("-00001.safetensors")) {
    fail(ErrorCode::not_found, printable(probe.path.native()), ": holds the shard ",
         quote(paths.front().filename().native()), ", but neither the others nor ", quote(index->filename().native()));
  }
  const InputFile file(paths.front());
  refuse_failed_download(file);
  return file.path().extension() == ".json" ? read_shard_index(file, probe) : read_safetensors(file);
}

}  // namespace

Source read_shard_index(const InputFile& index, const Probe& probe) {
  const json::Value root = json::parse(index.read_whole(json::kMaxSize), index.label());
  if (!root.contains("weight_map")) {
    fail(ErrorCode::invalid_argument, index.label(),
         root.contains("class_name") || root.is_string()
             ? ": this is an architecture without weights; convert the weights file, and "
               "give this one with --architecture"
             : ": this JSON is no index of shards: it has no weight_map");
  }
  const std::vector<Shard> shards = open_shards(index, root["weight_map"]);
  const bool is_keras = std::any_of(shards.begin(), shards.end(), [](const Shard& shard) {
    return shard.file.read(0, std::min<std::uint64_t>(shard.file.size(), hdf5::kSignature.size())) == hdf5::kSignature;
  });
  Source source = is_keras ? read_keras_shards(index, shards, probe) : read_safetensors_shards(shards, probe);
  source.files.push_back(index.path());
  for (const Shard& shard : shards) source.files.push_back(shard.file.path());
  return source;
}

const Format kShardIndexFormat = {[](const Probe& probe) { return starts_like_json(probe.head); },
                                  [](const Probe& probe) { return read_shard_index(probe.file.value(), probe); }};
const Format kShardFolderFormat = {
    [](const Probe& probe) { return probe.is_folder && !entry_points(probe.path).empty(); }, read_folder};

}  // namespace weightmap::converter
