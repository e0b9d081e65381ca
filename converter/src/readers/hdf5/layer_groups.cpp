// Only the attributes `layer_names` and `weight_names` give layers and their order: a slash in a name makes groups
// that are no layers, and one layer's group can hold another's.
#include <set>

#include "converter/src/io/json/json.h"
#include "converter/src/readers/hdf5/layouts.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter::hdf5 {
namespace {

constexpr std::string_view kModelWeights = "model_weights";

const std::vector<std::string>* find_list(const Tree& tree, std::string_view path, std::string_view name) {
  const auto group = tree.groups.find(path);
  if (group == tree.groups.end()) return nullptr;
  const auto list = group->second.attributes.find(name);
  return list == group->second.attributes.end() ? nullptr : &list->second;
}

// Where HDF5 puts `name` when it is created in `group`.
std::string resolve(std::string_view group, std::string_view name) {
  std::string path(name.starts_with('/') ? "" : group);
  while (!name.empty()) {
    const std::string_view part = name.substr(0, name.find('/'));
    name.remove_prefix(std::min(name.size(), part.size() + 1));
    if (part.empty() || part == ".") continue;
    if (!path.empty()) path += '/';
    path += part;
  }
  return path;
}

class Reader {
 public:
  explicit Reader(Tree tree) : tree_(std::move(tree)) {}

  Source run() && {
    const std::string_view top = find_list(tree_, "", "layer_names") != nullptr ? "" : kModelWeights;
    read_config(top);
    const auto* layers = find_list(tree_, top, "layer_names");
    if (layers == nullptr) fail(ErrorCode::damaged, tree_.label, ": has a Keras config, but no list of layers");
    LayerGroups structure;
    std::set<std::string> seen;
    for (const std::string& layer : *layers) {
      const std::string path = resolve(top, layer);
      if (!seen.insert(path).second)
        fail(ErrorCode::damaged, tree_.label, ": lists the layer ", quote(layer), " twice");
      structure.groups.push_back({layer, weights_of(path)});
    }
    const std::string own = resolve(top, "top_level_model_weights");
    if (!seen.contains(own) && tree_.groups.contains(own)) structure.top_level = weights_of(own);
    source_.structure = std::move(structure);
    add_unlisted();
    list_skipped(source_, tree_);
    return std::move(source_);
  }

 private:
  void read_config(std::string_view top) {
    const Tree::Group& root = tree_.groups[""];
    const auto attribute = [&](std::string_view name) {
      const std::string text = root.text(name);
      return text.empty() && tree_.groups.contains(top) ? tree_.groups.find(top)->second.text(name) : text;
    };
    source_.keras_version = attribute("keras_version");
    source_.backend = attribute("backend");
    std::string json = root.text("model_config");
    source_.kind = json.empty() ? "keras-h5-weights" : "keras-h5";
    if (json.size() > json::kMaxSize) {
      fail(ErrorCode::limit_exceeded, tree_.label, ": its config has ", json.size(), " bytes; the limit is ",
           json::kMaxSize);
    }
    if (!json.empty()) source_.config = KerasConfig{std::move(json), source_.keras_version, source_.backend};
  }

  std::vector<LayerGroups::Weight> weights_of(const std::string& group) {
    const auto* names = find_list(tree_, group, "weight_names");
    if (names == nullptr) {
      fail(ErrorCode::damaged, tree_.label, ": the group ", quote(group), " of a listed layer is missing, or has no ",
           "weight_names");
    }
    std::vector<LayerGroups::Weight> weights;
    for (const std::string& name : *names) {
      const std::string path = resolve(group, name);
      if (tree_.skipped.contains(path)) continue;
      const auto dataset = tree_.datasets.find(path);
      if (dataset == tree_.datasets.end()) {
        fail(ErrorCode::damaged, tree_.label, ": the weight ", quote(path), " is missing, or is listed twice");
      }
      weights.push_back({name, add(dataset->second, Role::weight)});
      tree_.datasets.erase(dataset);
    }
    return weights;
  }

  std::size_t add(Tree::Dataset& dataset, Role role) {
    std::string& name = dataset.tensor.name;
    if (name.ends_with(":0")) name.resize(name.size() - 2);
    return add_dataset(source_, tree_, dataset, role);
  }

  void add_unlisted() {
    for (auto& [path, dataset] : tree_.datasets) {
      if (path.starts_with("optimizer_weights/")) {
        add(dataset, Role::training);
      } else if (dataset.untyped) {
        tree_.skipped[path] = "opaque bytes";
      } else {
        add(dataset, Role::constant);
        source_.notes.push_back(concat(quote(path), " belongs to no layer, and is kept after the weights"));
      }
    }
  }

  Tree tree_;
  Source source_;
};

}  // namespace

bool has_layer_groups(const Tree& tree) {
  return find_list(tree, "", "layer_names") != nullptr || find_list(tree, kModelWeights, "layer_names") != nullptr ||
         (find_list(tree, "", "model_config") != nullptr && tree.groups.contains(kModelWeights));
}

Source read_layer_groups(Tree tree) { return Reader(std::move(tree)).run(); }

}  // namespace weightmap::converter::hdf5
