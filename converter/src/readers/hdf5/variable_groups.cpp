// Each Keras object is a group, whose subgroup `vars` holds its own variables as datasets "0", "1" and so on.
#include <algorithm>
#include <array>

#include "converter/src/readers/hdf5/layouts.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter::hdf5 {
namespace {

// The path of the object whose `vars` group is at `path`. Keras 2 on Windows joined paths with a backslash.
std::optional<std::string> owner_of(std::string path) {
  std::replace(path.begin(), path.end(), '\\', '/');
  if (path == "vars") return "";
  if (!path.ends_with("/vars")) return std::nullopt;
  path.resize(path.size() - std::string_view("/vars").size());
  return path;
}

bool is_number(std::string_view key) { return key.find_first_not_of("0123456789") == std::string_view::npos; }

// Numbered variables in numerical order, then those that a custom layer named.
struct KeyOrder {
  bool operator()(std::string_view left, std::string_view right) const {
    const auto rank = [](std::string_view key) { return std::pair(is_number(key) ? key.size() : SIZE_MAX, key); };
    return rank(left) < rank(right);
  }
};

// A null entry is a variable that is no tensor.
using Variables = std::map<std::string, Tree::Dataset*, KeyOrder>;

// Whether Keras itself keeps an optimizer or a metric under one of the attributes on this path. What follows a list
// of layers is the name of a class, and so no attribute.
bool is_training_state(std::string_view owner) {
  constexpr std::array<std::string_view, 9> kAttributes = {"optimizer",        "metrics",          "_metrics",
                                                           "_compile_metrics", "_compile_loss",    "compiled_metrics",
                                                           "compiled_loss",    "_flatten_metrics", "_loss_tracker"};
  bool names_class = false;
  while (!owner.empty()) {
    const std::string_view part = owner.substr(0, owner.find('/'));
    owner.remove_prefix(std::min(owner.size(), part.size() + 1));
    if (!names_class && std::find(kAttributes.begin(), kAttributes.end(), part) != kAttributes.end()) return true;
    names_class = !names_class && (part == "layers" || part == "_layer_checkpoint_dependencies");
  }
  return false;
}

// Adds `dataset` to the variables of its group, if that is a `vars` group.
bool file_variable(std::map<std::string, Variables>& owners, const Tree& tree, const std::string& path,
                   Tree::Dataset* dataset) {
  const std::size_t slash = path.rfind('/');
  const auto owner = slash == std::string::npos ? std::nullopt : owner_of(path.substr(0, slash));
  if (owner && !owners[*owner].emplace(path.substr(slash + 1), dataset).second) {
    fail(ErrorCode::damaged, tree.label, ": holds the variable ", quote(path), " twice");
  }
  return owner.has_value();
}

}  // namespace

bool has_variable_groups(const Tree& tree) {
  const auto is_variables = [](const auto& group) { return owner_of(group.first).has_value(); };
  const auto is_variable = [](const auto& dataset) {
    const std::size_t slash = dataset.first.rfind('/');
    return is_number(dataset.first.substr(slash + 1)) && owner_of(dataset.first.substr(0, slash));
  };
  if (tree.datasets.empty()) return std::any_of(tree.groups.begin(), tree.groups.end(), is_variables);
  return std::any_of(tree.datasets.begin(), tree.datasets.end(), is_variable);
}

Source read_variable_groups(Tree&& tree) {
  std::map<std::string, Variables> owners;
  std::map<std::string, std::string> layer_names;
  for (const auto& [path, group] : tree.groups) {
    const auto owner = owner_of(path);
    if (!owner) continue;
    owners.try_emplace(*owner);
    layer_names[*owner] = group.text("name");
  }
  std::vector<Tree::Dataset*> strays;
  for (auto& [path, dataset] : tree.datasets) {
    if (!file_variable(owners, tree, path, &dataset)) strays.push_back(&dataset);
  }
  for (const auto& [path, why] : tree.skipped) file_variable(owners, tree, path, nullptr);

  Source source{.kind = "keras-weights-h5"};
  VariableGroups structure;
  for (const auto& [owner, variables] : owners) {
    VariableGroups::Group group{.path = owner, .layer_name = layer_names[owner]};
    const Role role = is_training_state(owner) ? Role::training : Role::weight;
    std::size_t expected = 0;
    for (const auto& [key, dataset] : variables) {
      if (is_number(key) && key != std::to_string(expected++)) {
        fail(ErrorCode::damaged, tree.label, ": the variable ", quote(concat(owner, "/vars/", expected - 1)),
             " is missing, though later ones are there; is a shard missing?");
      }
      if (dataset == nullptr) continue;
      std::replace(dataset->tensor.name.begin(), dataset->tensor.name.end(), '\\', '/');
      group.tensors.push_back(add_dataset(source, tree, *dataset, role));
    }
    structure.groups.push_back(std::move(group));
  }
  for (Tree::Dataset* dataset : strays) add_dataset(source, tree, *dataset, Role::constant);
  source.structure = std::move(structure);
  list_skipped(source, tree);
  return source;
}

}  // namespace weightmap::converter::hdf5
