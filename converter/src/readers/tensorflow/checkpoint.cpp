// Finding a checkpoint from any of the ways to name it: its prefix, its folder, or one of its files.
#include <algorithm>
#include <charconv>
#include <set>

#include "converter/src/readers/tensorflow/bundle.h"
#include "converter/src/readers/tensorflow/formats.h"
#include "converter/src/readers/tensorflow/parse_error.h"
#include "converter/src/readers/tensorflow/proto.h"
#include "converter/src/readers/tensorflow/stored_graph.h"
#include "converter/src/readers/tensorflow/table.h"
#include "converter/src/readers/tensorflow/text_proto.h"
#include "converter/src/readers/tensorflow/v1_checkpoint.h"
#include "converter/src/readers/tensorflow/variables.h"
#include "converter/src/source/folder.h"

namespace weightmap::converter::tensorflow {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kMaxStateFileSize = std::uint64_t{64} << 20;
constexpr std::string_view kShardPattern = "-#####-of-#####";

std::vector<fs::path> files_in(const fs::path& folder) {
  std::vector<fs::path> files = entries_in(folder);
  std::erase_if(files, [](const fs::path& path) { return !is_file(path); });
  return files;
}

bool is_table(const fs::path& path) {
  try {
    const InputFile file(path);
    return file.size() >= kTableMagicSize && has_table_magic(file.read(file.size() - kTableMagicSize, kTableMagicSize));
  } catch (const Error& error) {
    if (error.code() == ErrorCode::io) throw;
    return false;
  }
}

// The count at the end of a shard's name, or 0. A V1 `checkpoint` file has question marks for the shard's number.
std::uint64_t shard_count_in(std::string_view path) {
  if (path.size() < kShardPattern.size()) return 0;
  path.remove_prefix(path.size() - kShardPattern.size());
  const auto fits = [](char pattern, char letter) {
    return pattern == letter || (pattern == '#' && (letter == '?' || (letter >= '0' && letter <= '9')));
  };
  std::uint64_t count = 0;
  if (std::equal(kShardPattern.begin(), kShardPattern.end(), path.begin(), fits)) {
    std::from_chars(path.data() + path.rfind('-') + 1, path.data() + path.size(), count);
  }
  return count;
}

struct Checkpoint {
  fs::path prefix;
  bool is_v1 = false;
  std::uint64_t v1_shard_count = 0;  // 0 if the prefix is the one file.
  bool operator<(const Checkpoint& other) const { return prefix.native() < other.prefix.native(); }
};

// The checkpoint of which this is the index, a shard, or the only file.
std::optional<Checkpoint> owner_of(const fs::path& file) {
  std::string_view name = file.native();
  const auto strip = [&](std::string_view suffix) {
    const bool found = name.ends_with(suffix);
    if (found) name.remove_suffix(suffix.size());
    return found;
  };
  if (strip(".index")) return Checkpoint{name};
  const std::uint64_t shard_count = shard_count_in(name);
  if (shard_count > 0) {
    name.remove_suffix(kShardPattern.size());
    if (strip(".data")) return Checkpoint{name};
  }
  if (is_table(file)) return Checkpoint{name, true, shard_count};
  return std::nullopt;
}

std::set<Checkpoint> checkpoints_in(const fs::path& folder) {
  std::set<Checkpoint> found;
  for (const fs::path& file : files_in(folder)) {
    if (auto checkpoint = owner_of(file)) found.insert(std::move(*checkpoint));
  }
  return found;
}

// Also finds one that has lost its index or its first shard, so that the error can name the missing file.
std::optional<Checkpoint> with_prefix(std::string prefix) {
  if (is_file(prefix + ".index")) return Checkpoint{prefix};
  if (shard_count_in(prefix) > 0 && prefix[prefix.size() - kShardPattern.size() + 1] == '?') {
    prefix.resize(prefix.size() - kShardPattern.size());
  }
  const fs::path path(prefix);
  for (const fs::path& file : entries_in(path.parent_path())) {
    if (!file.filename().native().starts_with(path.filename().native()) || !is_file(file)) continue;
    auto checkpoint = owner_of(file);
    if (checkpoint && checkpoint->prefix.filename() == path.filename()) return checkpoint;
  }
  return std::nullopt;
}

std::optional<Checkpoint> resolve_recorded(const fs::path& folder, std::string recorded) {
  std::vector<fs::path> tails = tails_of_recorded_path(recorded);
  std::replace(recorded.begin(), recorded.end(), '\\', '/');
  const fs::path path = fs::path(recorded).lexically_normal();
  if (!tails.empty() && tails.back() == path) std::rotate(tails.begin(), tails.end() - 1, tails.end());
  for (const fs::path& tail : tails) {
    if (auto checkpoint = with_prefix(folder / tail)) return checkpoint;
  }
  return std::nullopt;
}

std::string recorded_path(const fs::path& state_file) {
  const InputFile file(state_file);
  if (file.size() > 0) refuse_failed_download(file);
  return in_file(state_file, [&] {
    const std::string state = binary_from_text(file.read_whole(kMaxStateFileSize), Proto::checkpoint_state);
    return std::string(bytes_field(state, number_of(Proto::checkpoint_state, "model_checkpoint_path")));
  });
}

Checkpoint choose_in(const fs::path& folder, const fs::path& state_file, const Probe& probe, Source& source) {
  std::string stale;
  if (is_file(state_file)) {
    source.files.push_back(state_file);
    const std::string recorded = recorded_path(state_file);
    if (auto checkpoint = resolve_recorded(folder, recorded)) return *checkpoint;
    stale = concat("the checkpoint file names ", quote(recorded), ", which is not in its folder");
  }
  const std::set<Checkpoint> found = checkpoints_in(folder);
  const std::string label = printable(probe.path.native());
  if (found.empty()) fail(ErrorCode::not_found, label, ": ", stale.empty() ? "holds no checkpoint" : stale);
  if (found.size() > 1) {
    std::string list;
    for (const Checkpoint& checkpoint : found) list += concat("\n  ", printable(checkpoint.prefix.native()));
    fail(ErrorCode::invalid_argument, label, ": ", stale, stale.empty() ? "" : "; ", "there are ", found.size(),
         " checkpoints here, so name one of them:", list);
  }
  const Checkpoint& only = *found.begin();
  if (!stale.empty()) source.notes.push_back(concat(stale, "; read ", quote(only.prefix.filename().native())));
  return only;
}

bool is_state_file(const Probe& probe) {
  const std::string_view field = first_field_name(probe.head);
  return field == "model_checkpoint_path" || field == "all_model_checkpoint_paths";
}

bool is_meta_graph(const Probe& probe) { return probe.file && probe.path.extension() == ".meta"; }

std::optional<Checkpoint> named_directly(const Probe& probe) {
  if (probe.file) {
    if (auto owner = owner_of(probe.path)) return owner;
    if (is_meta_graph(probe)) return with_prefix(fs::path(probe.path).replace_extension());
  }
  return probe.path.has_filename() ? with_prefix(probe.path) : std::nullopt;
}

bool matches(const Probe& probe) {
  if (is_state_file(probe) || is_meta_graph(probe) || named_directly(probe)) return true;
  return probe.is_folder && (is_file(probe.path / "checkpoint") || !checkpoints_in(probe.path).empty());
}

Checkpoint locate(const Probe& probe, Source& source) {
  if (probe.file) source.files.push_back(probe.path);
  if (is_state_file(probe)) return choose_in(probe.path.parent_path(), probe.path, probe, source);
  if (auto checkpoint = named_directly(probe)) return *checkpoint;
  if (probe.is_folder) return choose_in(probe.path, probe.path / "checkpoint", probe, source);
  fail(ErrorCode::not_found, printable(probe.path.native()), ": holds only the graph; its weights would be in ",
       quote(probe.path.stem().native() + ".index"), " and its shards, which are not beside it");
}

void add_v1_checkpoint(Source& source, const Checkpoint& checkpoint, const Probe& probe) {
  std::vector<V1Shard> shards;
  const std::uint64_t count = checkpoint.v1_shard_count;
  for (std::uint64_t shard = 0; shard < std::max<std::uint64_t>(count, 1); ++shard) {
    const InputFile file(checkpoint.prefix.native() + (count > 0 ? shard_suffix(shard, count) : ""));
    refuse_failed_download(file);
    shards.push_back({file.path(), Blob(file)});
    source.files.push_back(file.path());
  }
  add_v1_tensors(source, shards, probe.keep_alive);
  note_likely_training_state(source);
}

// The weights are whole without the graph, so a `.meta` file that cannot be parsed costs only the graph.
void add_meta_graph(Source& source, const Checkpoint& checkpoint, const Probe& probe) {
  const fs::path path = checkpoint.prefix.native() + ".meta";
  if (!is_present(path)) return;
  source.files.push_back(path);
  try {
    const InputFile file(path);
    refuse_failed_download(file);
    in_file(path, [&] {
      Blob blob(file);
      const std::string_view first = first_field_name(blob.bytes().substr(0, kProbeSize));
      if (first == "meta_info_def" || first == "graph_def") {
        blob = Blob(binary_from_text(blob.bytes(), Proto::meta_graph, probe.keep_alive));
      }
      const std::string_view graph_def = bytes_field(blob.bytes(), number_of(Proto::meta_graph, "graph_def"));
      source.graph =
          std::make_shared<StoredGraph>(StoredGraph{.blob = blob,
                                                    .graph_def = graph_def,
                                                    .meta_graph = blob.bytes(),
                                                    .bundle = checkpoint.is_v1 ? fs::path() : checkpoint.prefix});
    });
  } catch (const Error& error) {
    if (error.code() == ErrorCode::cancelled || error.code() == ErrorCode::io) throw;  // A retry may succeed.
    source.notes.push_back(concat("the graph cannot be read: ", error.what()));
  }
}

Source read_checkpoint_at(const Probe& probe) {
  Source source{.kind = "checkpoint"};
  const Checkpoint checkpoint = locate(probe, source);
  if (checkpoint.is_v1) {
    add_v1_checkpoint(source, checkpoint, probe);
  } else {
    add_variables(source, checkpoint.prefix, {}, probe);
  }
  add_meta_graph(source, checkpoint, probe);
  return source;
}

}  // namespace

constexpr Format kCheckpointFormat{matches, read_checkpoint_at};

}  // namespace weightmap::converter::tensorflow
