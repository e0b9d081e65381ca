// A SavedModel's folder: the graph, the variables, the Keras config and the assets.
#include <algorithm>
#include <charconv>

#include "converter/src/io/json/json.h"
#include "converter/src/readers/tensorflow/formats.h"
#include "converter/src/readers/tensorflow/graph_constants.h"
#include "converter/src/readers/tensorflow/meta_graph.h"
#include "converter/src/readers/tensorflow/parse_error.h"
#include "converter/src/readers/tensorflow/stored_graph.h"
#include "converter/src/readers/tensorflow/stored_tables.h"
#include "converter/src/readers/tensorflow/text_proto.h"
#include "converter/src/readers/tensorflow/variables.h"
#include "converter/src/source/folder.h"

namespace weightmap::converter::tensorflow {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kMaxMetadataSize = std::uint64_t{1} << 30;
constexpr std::string_view kBinaryStart = "\x08\x01\x12";  // Schema version 1, then a meta graph.

bool is_text(std::string_view head) {
  const std::string_view field = first_field_name(head);
  return field == "saved_model_schema_version" || field == "meta_graphs";
}

std::optional<fs::path> graph_file_in(const fs::path& folder) {
  for (const char* name : {"saved_model.pb", "saved_model.pbtxt", "saved_model.cpb"}) {
    if (is_present(folder / name)) return folder / name;
  }
  return std::nullopt;
}

// TensorFlow Serving keeps each version of a model in a folder that is named by a number, and serves the highest.
std::optional<fs::path> highest_version_in(const fs::path& folder) {
  std::optional<fs::path> highest;
  std::uint64_t highest_number = 0;
  for (const fs::path& entry : entries_in(folder)) {
    const std::string name = entry.filename();
    std::uint64_t number = 0;
    const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), number);
    if (error != std::errc() || end != name.data() + name.size() || is_file(entry)) continue;
    if (number < highest_number) continue;
    if (const auto graph = graph_file_in(entry)) {
      highest = graph;
      highest_number = number;
    }
  }
  return highest;
}

std::optional<fs::path> graph_file(const Probe& probe) {
  if (probe.head.starts_with(kBinaryStart) || is_text(probe.head)) return probe.path;
  if (probe.file && probe.path.filename() == "saved_model.cpb") return probe.path;
  return probe.is_folder ? graph_file_in(probe.path) : std::nullopt;
}

Blob open_graph(const fs::path& path, const Probe& probe) {
  if (path.extension() == ".cpb") {
    fail(ErrorCode::unsupported, printable(path.native()),
         ": chunked SavedModels are not supported; convert variables/variables.index for the weights");
  }
  const InputFile file(path);
  refuse_failed_download(file);
  Blob blob(file);
  if (!is_text(blob.bytes())) return blob;
  return in_file(path, [&] { return Blob(binary_from_text(blob.bytes(), Proto::saved_model, probe.keep_alive)); });
}

std::string read_if_present(Source& source, const fs::path& path) {
  if (!is_present(path)) return {};
  const InputFile file(path);
  if (file.size() > 0) refuse_failed_download(file);
  source.files.push_back(path);
  return file.read_whole(kMaxMetadataSize);
}

void set_config(Source& source, std::string_view metadata, const fs::path& origin) {
  if (metadata.empty()) return;
  json::Value root;
  try {
    root = json::parse(metadata, printable(origin.native()));
  } catch (const Error& error) {
    source.notes.push_back(concat("the Keras config cannot be read: ", error.what()));
    return;
  }
  source.keras_version = root["keras_version"].text();
  source.backend = root["backend"].text();
  // A subclassed model without get_config() has none.
  if (!root["config"].is_object() && !root["config"].is_array()) return;
  json::Value model;
  for (const char* key : {"class_name", "config", "build_input_shape"}) {
    if (auto value = root.take(key)) model.set(key, std::move(*value));
  }
  source.config = KerasConfig{json::write(model), source.keras_version, source.backend};
}

void add_constants(Source& source, StoredGraph& stored, const MetaGraph& graph) {
  const bool frozen = source.tensors.empty();
  ConstantReader constants(stored.blob);
  if (frozen && graph.objects.empty()) {
    for (const GraphNode& node : graph.nodes) {
      if (node.is_constant()) constants.add_to(source, stored, node, Role::weight);
    }
    return;
  }
  for (const GraphNode* node : needed_constants(graph)) {
    constants.add_to(source, stored, *node, frozen && !source.config ? Role::weight : Role::constant);
  }
}

void add_assets(Source& source, const fs::path& folder, const fs::path& graph_path, const MetaGraph& graph) {
  for (const std::string_view name : graph.assets) {
    if (!is_present(resolve_inside(folder / "assets", name, graph_path))) {
      source.skipped.push_back(concat("assets/", name, " (the file is missing)"));
    }
  }
  for (const char* name : {"assets", "assets.extra"}) attach_folder(source, folder, name);
}

bool has_variables(const MetaGraph& graph) {
  return std::any_of(graph.nodes.begin(), graph.nodes.end(), [](const GraphNode& node) { return node.is_variable(); });
}

// People give a frozen graph this name, for tools that ask for it.
std::optional<Source> read_if_frozen(const fs::path& graph_path, const Probe& probe) {
  Probe inner{.path = graph_path, .keep_alive = probe.keep_alive};
  const InputFile& file = inner.file.emplace(graph_path);
  inner.head = file.read(0, std::min<std::uint64_t>(file.size(), kProbeSize));
  if (!kFrozenGraphFormat.matches(inner)) return std::nullopt;
  Source source = kFrozenGraphFormat.read(inner);
  source.notes.push_back(concat(graph_path.filename().native(), " holds a bare graph, and no SavedModel"));
  return source;
}

Source read_saved_model(const fs::path& graph_path, const Probe& probe) {
  if (std::optional<Source> frozen = read_if_frozen(graph_path, probe)) return std::move(*frozen);
  const fs::path folder = graph_path.has_parent_path() ? graph_path.parent_path() : ".";
  Source source{.kind = "saved-model", .files = {graph_path}};
  const Blob blob = open_graph(graph_path, probe);
  MetaGraph graph = in_file(graph_path, [&] { return parse_saved_model(blob.bytes()); });

  const fs::path metadata_path = folder / "keras_metadata.pb";
  const std::string metadata = read_if_present(source, metadata_path);
  in_file(metadata_path, [&] { add_keras_metadata(metadata, graph.objects); });

  StoredGraph stored{.blob = blob, .graph_def = graph.graph_def, .meta_graph = graph.message};
  in_file(graph_path, [&] { find_static_tables(stored, graph); });
  if (is_present(folder / "variables/variables.index") || has_variables(graph)) {
    stored.bundle = folder / "variables/variables";
    stored.object_tensors = add_variables(source, stored.bundle, graph.objects, probe);
  }
  if (!graph.objects.empty() && graph.objects.front().identifier.starts_with("_tf_keras_")) {
    set_config(source, graph.objects.front().metadata, metadata.empty() ? graph_path : metadata_path);
  }
  if (!source.config) {
    const fs::path config_path = folder / "assets/saved_model.json";  // Where TF 1.x's Keras export puts it.
    set_config(source, read_if_present(source, config_path), config_path);
  }
  in_file(graph_path, [&] { add_constants(source, stored, graph); });
  source.graph = std::make_shared<StoredGraph>(std::move(stored));
  add_assets(source, folder, graph_path, graph);
  return source;
}

Source read_saved_model_at(const Probe& probe) {
  return read_saved_model(graph_file(probe).value_or(probe.path), probe);
}

bool holds_versions(const Probe& probe) { return probe.is_folder && highest_version_in(probe.path); }

Source read_highest_version(const Probe& probe) {
  const fs::path graph_path = highest_version_in(probe.path).value_or(probe.path);
  Source source = read_saved_model(graph_path, probe);
  source.notes.push_back(concat("read version ", graph_path.parent_path().filename().native(), ", the highest here"));
  return source;
}

}  // namespace

constexpr Format kServingFolderFormat{holds_versions, read_highest_version};

constexpr Format kSavedModelFormat{[](const Probe& probe) { return graph_file(probe).has_value(); },
                                   read_saved_model_at};

}  // namespace weightmap::converter::tensorflow
