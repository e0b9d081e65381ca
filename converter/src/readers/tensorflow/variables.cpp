#include "converter/src/readers/tensorflow/variables.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "converter/src/readers/tensorflow/bundle.h"
#include "converter/src/readers/tensorflow/data_type.h"
#include "converter/src/readers/tensorflow/parse_error.h"
#include "converter/src/readers/tensorflow/stored_tables.h"
#include "runtime/src/base/hash.h"

namespace weightmap::converter::tensorflow {
namespace {

constexpr std::string_view kObjectGraphKey = "_CHECKPOINTABLE_OBJECT_GRAPH";
constexpr std::string_view kValueSuffix = "/.ATTRIBUTES/VARIABLE_VALUE";

std::string cleaned_key(std::string_view key) {
  for (const std::string_view suffix : {kValueSuffix, std::string_view(":0")}) {
    if (key.size() > suffix.size() && key.ends_with(suffix)) key.remove_suffix(suffix.size());
  }
  return std::string(key);
}

// Returns the tensor's position, if a container can hold it.
std::optional<std::size_t> add_tensor(Source& source, const Bundle& bundle, const BundleEntry& entry) {
  const auto dtype = container_dtype(entry.data_type);
  if (!dtype) {
    source.skipped.push_back(skipped_tensor(cleaned_key(entry.key), entry.data_type));
    return std::nullopt;
  }
  // Such as the values of a lookup table.
  const bool is_no_variable =
      entry.key.find("/.ATTRIBUTES/") != std::string::npos && !entry.key.ends_with(kValueSuffix);
  source.tensors.push_back({
      .name = cleaned_key(entry.key),
      .source_name = entry.key,
      .dtype = *dtype,
      .shape = entry.shape,
      .role = is_no_variable ? Role::constant : Role::weight,
      .stream = bundle.stream(entry, *dtype),
      .checksum = entry.ranges.size() == 1 ? std::optional(entry.ranges.front().crc32c) : std::nullopt,
  });
  return source.tensors.size() - 1;
}

// By node: the entry that holds its value.
std::vector<const BundleEntry*> entries_of(const TrackableGraph& trackable, const Bundle& bundle) {
  std::vector<const BundleEntry*> entries;
  for (const auto& details : trackable.details) {
    entries.push_back(details.checkpoint_key.empty() ? nullptr : bundle.find(details.checkpoint_key));
    if (!details.checkpoint_key.empty() && entries.back() == nullptr) {
      malformed("tensor ", quote(details.checkpoint_key), " is in the object graph, but has no value");
    }
  }
  return entries;
}

std::vector<std::size_t> list_at_root(const ObjectGraph& graph, std::string_view name) {
  std::vector<std::size_t> items;
  for (const auto& list : graph.nodes.front().children) {
    if (list.name != name) continue;
    for (const auto& item : graph.nodes[list.node].children) items.push_back(item.node);
    break;
  }
  return items;
}

// Keras 3's export() stores each weight under `variables` and again under `_all_variables`. Returns, for each copy
// of the second kind that has the same name and bytes, the entry that it repeats.
std::unordered_map<const BundleEntry*, const BundleEntry*> find_twins(const ObjectGraph& graph,
                                                                      const std::vector<const BundleEntry*>& entries,
                                                                      const Bundle& bundle, const Probe& probe) {
  std::unordered_map<const BundleEntry*, std::uint64_t> hashes;
  const auto identity = [&](std::size_t node) {
    const BundleEntry& entry = *entries[node];
    const auto [hash, is_new] = hashes.try_emplace(&entry);
    if (is_new) {
      Hasher hasher;
      bundle.stream(entry, container_dtype(entry.data_type).value_or(DType::u8))([&](std::span<const std::byte> piece) {
        probe.keep_alive();
        hasher.update(piece);
      });
      hash->second = hasher.digest();
    }
    const std::uint32_t crc32c = entry.ranges.size() == 1 ? entry.ranges.front().crc32c : 0;
    return std::tuple(std::string_view(graph.nodes[node].variable_name), entry.data_type, entry.shape, crc32c,
                      hash->second);
  };
  const auto numeric = [&](std::size_t node) { return entries[node] && container_dtype(entries[node]->data_type); };

  std::unordered_map<const BundleEntry*, const BundleEntry*> twins;
  const std::vector<std::size_t> copies = list_at_root(graph, "_all_variables");
  if (copies.empty()) return twins;
  std::map<decltype(identity(0)), const BundleEntry*> originals;
  std::unordered_set<const BundleEntry*> listed;
  for (const std::size_t node : list_at_root(graph, "variables")) {
    if (numeric(node) && listed.insert(entries[node]).second) originals.emplace(identity(node), entries[node]);
  }
  for (const std::size_t node : copies) {
    if (!numeric(node) || !listed.insert(entries[node]).second) continue;
    const auto original = originals.find(identity(node));
    if (original != originals.end()) twins.emplace(entries[node], original->second);
  }
  return twins;
}

void add_objects(Source& source, const Bundle& bundle, TrackableGraph trackable, const Probe& probe) {
  const auto entries = entries_of(trackable, bundle);
  const auto twins = find_twins(trackable.graph, entries, bundle, probe);
  if (!twins.empty()) {
    source.notes.push_back(concat(twins.size(), " weights that the export holds twice are stored once"));
  }

  std::unordered_map<const BundleEntry*, std::optional<std::size_t>> positions;
  for (const BundleEntry& entry : bundle.entries()) {
    probe.keep_alive();
    // Up to TF 2.0, each Keras object saved a copy of its config.
    const bool bookkeeping = entry.key == kObjectGraphKey || entry.key.ends_with("/.ATTRIBUTES/OBJECT_CONFIG_JSON");
    if (!(bookkeeping && entry.data_type == kStringType) && !twins.contains(&entry)) {
      positions[&entry] = add_tensor(source, bundle, entry);
    }
  }

  const std::vector<Role> roles = roles_of(trackable);
  for (std::size_t node = 0; node < entries.size(); ++node) {
    const auto twin = twins.find(entries[node]);
    const auto position = positions[twin == twins.end() ? entries[node] : twin->second];
    trackable.graph.nodes[node].tensor = position;
    if (position && twin == twins.end()) source.tensors[*position].role = roles[node];
  }
  source.structure = std::move(trackable.graph);
}

bool hints_at_training(std::string_view name) {
  constexpr std::string_view kHints[] = {"Adam", "Adagrad", "Adadelta", "RMSProp",     "RMSprop",     "Momentum",
                                         "Ftrl", "SGD",     "Nadam",    "global_step", "beta1_power", "beta2_power"};
  return std::any_of(std::begin(kHints), std::end(kHints), [&](std::string_view hint) {
    const std::size_t at = name.rfind(hint);
    return at != std::string_view::npos && (at == 0 || name[at - 1] == '/');
  });
}

}  // namespace

std::vector<std::string> add_variables(Source& source, const std::filesystem::path& prefix,
                                       const std::vector<SavedObject>& objects, const Probe& probe) {
  const auto shared = std::make_shared<const Bundle>(prefix);
  const Bundle& bundle = *shared;
  for (auto& file : bundle.files()) source.files.push_back(std::move(file));
  if (const BundleEntry* graph = bundle.find(kObjectGraphKey)) {
    return in_file(bundle.index_path(), [&] {
      TrackableGraph trackable = parse_trackable_graph(bundle.text(*graph));
      const auto node_of_object = annotate(trackable, objects);
      for (std::size_t node = 0; node < trackable.details.size(); ++node) {
        const std::string& key = trackable.details[node].table_key;
        if (!key.empty()) trackable.graph.nodes[node].table = mutable_table(shared, key);
      }
      std::vector<std::string> object_tensors;
      object_tensors.reserve(node_of_object.size());
      for (const std::optional<std::size_t> node : node_of_object) {
        object_tensors.emplace_back(node ? trackable.details[*node].checkpoint_key : "");
      }
      add_objects(source, bundle, std::move(trackable), probe);
      for (std::size_t object = 0; object < node_of_object.size(); ++object) {
        const std::optional<std::size_t> node = node_of_object[object];
        const auto tensor = node ? std::get<ObjectGraph>(source.structure).nodes[*node].tensor : std::nullopt;
        if (tensor) object_tensors[object] = source.tensors[*tensor].source_name;  // A twin has its original's key.
      }
      return object_tensors;
    });
  }
  for (const BundleEntry& entry : bundle.entries()) {
    probe.keep_alive();
    add_tensor(source, bundle, entry);
  }
  note_likely_training_state(source);
  return {};
}

void note_likely_training_state(Source& source) {
  const auto hints = [](const SourceTensor& tensor) { return hints_at_training(tensor.source_name); };
  const auto first = std::find_if(source.tensors.begin(), source.tensors.end(), hints);
  if (first == source.tensors.end()) return;
  source.notes.push_back(concat("kept ", std::count_if(first, source.tensors.end(), hints),
                                " tensors whose names hint at training state, such as ", quote(first->source_name),
                                ": a TF1 file does not prove what they are"));
}

}  // namespace weightmap::converter::tensorflow
