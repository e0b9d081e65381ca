#include "converter/src/readers/lone_shard.h"

#include <algorithm>

#include "converter/src/readers/arrays/safetensors.h"
#include "converter/src/readers/hdf5/hdf5_file.h"
#include "converter/src/readers/shard_index.h"
#include "converter/src/source/folder.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter {
namespace {

// In `ending`, '#' stands for any digit.
bool ends_like(std::string_view name, std::string_view ending) {
  return name.size() >= ending.size() &&
         std::equal(ending.rbegin(), ending.rend(), name.rbegin(), [](char wanted, char found) {
           return wanted == '#' ? found >= '0' && found <= '9' : found == wanted;
         });
}

bool is_lone_shard(const Probe& probe) {
  return index_of_shard(probe.path) && (kHdf5Format.matches(probe) || kSafetensorsFormat.matches(probe));
}

Source read_lone_shard(const Probe& probe) {
  const std::filesystem::path index = index_of_shard(probe.path).value();
  const std::string index_name = quote(index.filename().native());
  if (is_file(index)) {
    Source source = read_shard_index(InputFile(index), probe);
    if (std::find(source.files.begin(), source.files.end(), probe.path) != source.files.end()) {
      source.notes.push_back(concat("this file is one shard of ", index_name, "; all were read"));
      return source;
    }
  }
  // The number in the name may be a training step, not a shard.
  Source source = (kHdf5Format.matches(probe) ? kHdf5Format : kSafetensorsFormat).read(probe);
  source.notes.push_back(concat("the file is named like a shard, but no ", index_name, " lists it; it was read alone"));
  return source;
}

}  // namespace

std::optional<std::filesystem::path> index_of_shard(const std::filesystem::path& path) {
  constexpr std::pair<std::string_view, std::string_view> kEndings[] = {
      {"_#####.weights.h5", ".weights.json"}, {"-#####-of-#####.safetensors", ".safetensors.index.json"}};
  const std::string name = path.filename().native();
  for (const auto& [shard, index] : kEndings) {
    if (ends_like(name, shard)) return path.parent_path() / concat(name.substr(0, name.size() - shard.size()), index);
  }
  return std::nullopt;
}

const Format kLoneShardFormat = {is_lone_shard, read_lone_shard};

}  // namespace weightmap::converter
