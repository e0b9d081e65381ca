#include "tools/cli/server/models/layout.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <functional>
#include <map>
#include <set>
#include <span>
#include <string_view>

#include "runtime/src/base/hash.h"
#include "runtime/src/base/message.h"
#include "runtime/src/system/file.h"
#include "tools/cli/server/protocol/routes.h"

namespace weightmap::server {
namespace {

// Where several have one name, the earliest here serves.
constexpr std::array<std::string_view, 6> kModelEndings = {".wmap", ".keras", ".h5", ".hdf5", ".pb", ".pbmm"};

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}

// Without hidden ones, as which programs write a file before they rename it. Empty if it is no folder.
std::vector<std::string> entries_of(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    std::string name = entry->path().filename().native();
    if (!name.starts_with('.')) names.push_back(std::move(name));
  }
  if (error && error.value() != ENOENT && error.value() != ENOTDIR) fail_system(error.value(), folder, "list");
  return names;
}

std::string_view without_model_ending(std::string_view name) {
  for (const std::string_view ending : kModelEndings) {
    if (name.ends_with(ending)) return name.substr(0, name.size() - ending.size());
  }
  return name;
}

std::optional<StoredVersion> model_file_at(const std::string& base) {
  for (const std::string_view ending : kModelEndings) {
    std::string path = concat(base, ending);
    if (sys::file_status(path)) return StoredVersion{1, std::move(path), ending == kModelEndings[0]};
  }
  return std::nullopt;
}

// A folder that is a source, or that holds one model's file. Among several files none is guessed.
std::optional<StoredVersion> model_in_folder(const std::string& folder, const std::vector<std::string>& names) {
  const auto has = [&](std::string_view name) { return std::find(names.begin(), names.end(), name) != names.end(); };
  const bool is_source =
      has("saved_model.pb") || has("saved_model.pbtxt") || (has("config.json") && has("metadata.json"));
  std::set<std::string_view> stems;
  for (const std::string& name : names) {
    const std::string_view stem = without_model_ending(name);
    // A SavedModel that is being copied may have the other two first.
    if (stem.size() == name.size() || name == "fingerprint.pb" || name == "keras_metadata.pb") continue;
    if (!is_source || name.ends_with(kModelEndings[0])) stems.insert(stem);
  }
  if (stems.size() == 1) return model_file_at(concat(folder, '/', *stems.begin()));
  return is_source ? std::optional(StoredVersion{1, folder, false}) : std::nullopt;
}

void add_to_stamp(SourceStamp& stamp, const std::string& path, int depth_left) {
  if (const auto status = sys::file_status(path)) {
    const std::string text =
        concat(path, '/', status->inode, ' ', status->size, ' ', status->modified_ns, ' ', status->changed_ns);
    stamp.fingerprint += hash_bytes(std::as_bytes(std::span(text)));  // A sum, since a listing has no order.
    stamp.changed_ns = std::max(stamp.changed_ns, status->changed_ns);
  } else if (depth_left > 0) {
    for (const std::string& name : entries_of(path)) add_to_stamp(stamp, concat(path, '/', name), depth_left - 1);
  }
}

}  // namespace

std::vector<StoredVersion> find_versions(const std::string& base) {
  std::vector<std::string> names = entries_of(base);
  std::sort(names.begin(), names.end());  // Of "1" and "01", the same one always serves.
  std::map<std::int64_t, StoredVersion, std::greater<>> numbered;
  for (const std::string& name : names) {
    const std::string_view stem = without_model_ending(name);
    const std::optional<std::int64_t> number = parse_digits(stem);
    if (!number || numbered.contains(*number)) continue;
    const std::string path = concat(base, '/', stem);
    std::optional<StoredVersion> version = model_file_at(path);
    if (!version) version = model_in_folder(path, entries_of(path));
    if (!version) continue;
    version->number = *number;
    numbered.emplace(*number, *std::move(version));
  }
  std::vector<StoredVersion> versions;
  versions.reserve(numbered.size());
  for (auto& [number, version] : numbered) versions.push_back(std::move(version));
  if (!versions.empty()) return versions;
  std::optional<StoredVersion> only = model_file_at(base);
  if (!only) only = model_in_folder(base, names);
  if (only) versions.push_back(*std::move(only));
  return versions;
}

std::vector<std::string> find_model_names(const std::string& folder) {
  std::set<std::string> names;
  for (const std::string& entry : entries_of(folder)) {
    const std::string_view name =
        is_folder(concat(folder, '/', entry)) ? std::string_view(entry) : without_model_ending(entry);
    if (is_model_name(name)) names.emplace(name);
  }
  return {names.begin(), names.end()};
}

std::optional<SourceStamp> stamp_source(const std::string& path) {
  constexpr int kDeepest = 3;  // As in assets/LAYER/vocabulary.txt.
  SourceStamp stamp;
  add_to_stamp(stamp, path, kDeepest);
  return stamp.fingerprint != 0 ? std::optional(stamp) : std::nullopt;
}

}  // namespace weightmap::server
