#include "converter/src/frontends/keras/binding/bind_variable_groups.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "converter/src/frontends/keras/binding/misfit.h"
#include "converter/src/frontends/keras/binding/variable_names.h"
#include "converter/src/frontends/keras/binding/vocabulary_files.h"
#include "converter/src/frontends/keras/binding/weight_order.h"
#include "converter/src/frontends/keras/config/words.h"

namespace weightmap::converter::keras {
namespace {

using Group = VariableGroups::Group;

std::string join(std::string_view path, std::string_view step) {
  return path.empty() ? std::string(step) : concat(path, "/", step);
}

std::string numbered(const std::string& stem, std::size_t number) {
  return number == 0 ? stem : concat(stem, "_", number);
}

/// A config names a class as Keras exports it, and a path as Python does. For one class the two differ.
std::string stem_of(const Layer& layer) {
  return stored_class_name(layer.class_name == "GroupedQueryAttention" ? layer.class_name : layer.saved_class_name);
}

class VariableBinder {
 public:
  VariableBinder(const Source& source, const VariableGroups& structure, Architecture& architecture, bool own_config)
      : source_(source), architecture_(architecture), own_config_(own_config) {
    for (const Group& group : structure.groups) {
      groups_[group.path] = &group;
      const bool holds_weights = !group.tensors.empty() && source.tensors[group.tensors.front()].role == Role::weight;
      if (holds_weights) weighted_[group.path] = &group;
    }
    constexpr std::string_view kFolder = "assets/";
    constexpr std::string_view kFile = "/vocabulary.txt";
    for (const Attachment& attachment : source.attachments) {
      std::string_view path = attachment.name;
      if (!path.ends_with(kFile)) continue;
      path.remove_suffix(kFile.size());
      if (path.starts_with(kFolder)) vocabularies_[path.substr(kFolder.size())] = &attachment;
    }
  }

  void bind_model() {
    bind(0, "");
    for (const auto& [path, group] : weighted_) {
      if (!used_.contains(group)) fail_left_over(source_.tensors[group->tensors.front()]);
    }
  }

 private:
  using Groups = std::map<std::string_view, const Group*>;

  template <typename ByPath>
  static bool has_any_at(const ByPath& groups, const std::string& path) {
    if (groups.contains(path)) return true;
    const std::string prefix = path + "/";
    const auto next = groups.lower_bound(prefix);
    return next != groups.end() && next->first.starts_with(prefix);
  }

  [[nodiscard]] bool has_state_at(const std::string& path) const {
    return has_any_at(weighted_, path) || has_any_at(vocabularies_, path);
  }

  void bind(LayerId id, const std::string& path) {
    Layer& layer = architecture_.layers[id];
    if (id != 0 && !has_state_at(path) && bind_as_copy(id)) return;
    if (!layer.weights_known) {
      adopt_all(layer, path);
      bind_inner_layers(layer, [&] { bind_list(layer.graph->layers, path, list_name(path)); });
      if (const auto found = vocabularies_.find(path); found != vocabularies_.end()) {
        layer.vocabulary = vocabulary_in(*found->second, StoredVocabulary::Form::saved_list);
      }
    } else {
      bind_own(layer, layer.holds == Holds::own_cell && !weighted_.contains(path) ? join(path, "cell") : path);
      if (layer.graph) bind_list(layer.graph->layers, path, list_name(path));
      if (layer.holds == Holds::cells) bind_list(children_of(layer), path, "cells");
      for (const Part& part : layer.parts) {
        if (part.role != "cells") bind(part.layer, part_path(path, part.role));
      }
    }
    stored_[key_of(layer)].push_back(id);
  }

  [[nodiscard]] std::string_view list_name(const std::string& path) const {
    for (const std::string_view name :
         {"layers", "_layer_checkpoint_dependencies", "_layers", "_pipeline_layers", "preprocessors"}) {
      if (has_state_at(join(path, name))) return name;
    }
    return "layers";
  }

  [[nodiscard]] std::string part_path(const std::string& path, const std::string& role) const {
    if (!is_one_of(role, {"query", "key", "gate", "value", "attention_output"})) return join(path, role);
    const std::string attribute = role == "attention_output" ? "output_dense" : role + "_dense";
    return has_any_at(weighted_, join(path, attribute)) ? join(path, attribute) : join(path, "_" + attribute);
  }

  void bind_own(Layer& layer, const std::string& path) {
    const auto found = weighted_.find(path);
    const std::size_t count = found == weighted_.end() ? 0 : found->second->tensors.size();
    // Whether a missing group is damage shows later: if others are left over, it may only lie somewhere else.
    if (count == 0) return;
    if (count < layer.weights.size()) fail_missing(layer, layer.weights[count]);
    const Group& group = *found->second;
    if (layer.graph) return adopt(layer, group, "");
    if (count > layer.weights.size()) fail_left_over(source_.tensors[group.tensors[layer.weights.size()]]);
    for (std::size_t i = 0; i < count; ++i) layer.weights[i].tensor = group.tensors[i];
    used_.insert(&group);
  }

  void adopt(Layer& layer, const Group& group, std::string_view scope) {
    const std::vector<std::string> names = guess_variable_names(source_, group);
    for (std::size_t i = 0; i < names.size(); ++i) {
      Weight& weight = layer.weights.emplace_back();
      weight.role = weight.name = join(scope, names[i]);
      weight.tensor = group.tensors[i];
    }
    used_.insert(&group);
  }

  void adopt_all(Layer& layer, const std::string& path) {
    if (const auto own = weighted_.find(path); own != weighted_.end()) adopt(layer, *own->second, "");
    const std::string prefix = path + "/";
    std::vector<const Group*> inner;
    for (auto next = weighted_.lower_bound(prefix); next != weighted_.end() && next->first.starts_with(prefix);
         ++next) {
      inner.push_back(next->second);
    }
    std::ranges::sort(inner, path_precedes, &Group::path);
    for (const Group* group : inner) adopt(layer, *group, std::string_view(group->path).substr(prefix.size()));
  }

  /// A list's members are named after their classes and numbered. Keras 3's operations are no members.
  void bind_list(std::vector<LayerId> layers, const std::string& owner, std::string_view list) {
    const std::string path = join(owner, list);
    const bool keras3 = architecture_.release.generation == Generation::keras3;
    std::erase_if(layers,
                  [&](LayerId id) { return keras3 && architecture_.layers[id].kind == Layer::Kind::operation; });

    // Until Keras 2.13 a model's weighted layers take two numbers each. From 2.14 to the last tf_keras, a layer that
    // is already stored takes none. A file of weights alone states no version, but only the first rule leaves gaps.
    const bool doubled = list == "_layer_checkpoint_dependencies" && has_gaps(layers, path);
    std::unordered_map<std::string, std::size_t> unstored;
    if (!keras3 && !doubled) unstored = count_unstored(layers, path);
    std::unordered_map<std::string, std::size_t> numbers;
    for (const LayerId id : layers) {
      const Layer& layer = architecture_.layers[id];
      const std::string stem = stem_of(layer);
      if (unstored[stem] > 0 && bind_as_copy(id)) {
        if (--unstored[stem] == 0) doubtful_.insert(join(path, stem));
        continue;
      }
      if (doubtful_.contains(join(path, stem)) && !weights_order(architecture_, id).empty() && find_original(id)) {
        fail(ErrorCode::unsupported, "the config does not tell whether ", label(layer),
             " is shared or only has another's name");
      }
      const std::string member = join(path, numbered(stem, numbers[stem]++));
      check_name(layer, member);
      bind(id, member);
      const bool leaves_gap = has_vocabulary(layer) && !has_any_at(groups_, join(path, numbered(stem, numbers[stem])));
      if (doubled && (leaves_gap || !weights_order(architecture_, id).empty())) ++numbers[stem];
    }
  }

  [[nodiscard]] bool has_gaps(const std::vector<LayerId>& layers, const std::string& path) const {
    std::unordered_map<std::string, std::size_t> numbers;
    return std::ranges::any_of(layers, [&](LayerId id) {
      const std::string stem = stem_of(architecture_.layers[id]);
      const auto is_stored = [&](std::size_t number) {
        return has_any_at(groups_, join(path, numbered(stem, number)));
      };
      const std::size_t number = 2 * numbers[stem]++;
      return number > 0 && is_stored(number) && !is_stored(number - 1);
    });
  }

  /// By class, how many of `layers` have no group.
  [[nodiscard]] std::unordered_map<std::string, std::size_t> count_unstored(const std::vector<LayerId>& layers,
                                                                            const std::string& path) const {
    std::unordered_map<std::string, std::size_t> numbers;
    std::unordered_map<std::string, std::size_t> unstored;
    for (const LayerId id : layers) {
      const std::string stem = stem_of(architecture_.layers[id]);
      if (!has_any_at(groups_, join(path, numbered(stem, numbers[stem]++)))) ++unstored[stem];
    }
    return unstored;
  }

  /// Recent files name each group's layer. A separate config may use other names, as in Keras.
  void check_name(const Layer& layer, const std::string& path) {
    const auto found = groups_.find(path);
    if (!own_config_ || found == groups_.end() || found->second->layer_name.empty()) return;
    if (found->second->layer_name != layer.name) {
      fail(ErrorCode::unsupported, "the group ", quote(path), " is that of layer ", quote(found->second->layer_name),
           ", not of ", label(layer));
    }
  }

  static std::string key_of(const Layer& layer) {
    return concat(layer.saved_class_name, "\n", layer.name, "\n", json::write(layer.options));
  }

  /// The stored layer of which `id` would be a copy, if it were shared.
  [[nodiscard]] std::optional<LayerId> find_original(LayerId id) const {
    const Layer& layer = architecture_.layers[id];
    const auto found = stored_.find(key_of(layer));
    if (found == stored_.end()) return std::nullopt;
    const std::vector<LayerId>& candidates = found->second;
    if (candidates.size() > 1 && !weights_order(architecture_, id).empty()) {
      fail(ErrorCode::unsupported, label(layer), " is shared, but several layers have its name");
    }
    return candidates.front();
  }

  bool bind_as_copy(LayerId id) {
    const std::optional<LayerId> original = find_original(id);
    if (!original) return false;
    const std::vector<LayerId> originals = subtree_of(architecture_, *original);
    const std::vector<LayerId> copies = subtree_of(architecture_, id);
    const auto key = [&](LayerId inner) { return key_of(architecture_.layers[inner]); };
    if (!std::ranges::equal(originals, copies, {}, key, key)) return false;
    for (std::size_t i = 0; i < copies.size(); ++i) {
      architecture_.layers[copies[i]].weights = architecture_.layers[originals[i]].weights;
      const Layer& first = architecture_.layers[originals[i]];
      if (first.vocabulary && stored_[key_of(first)].size() == 1)
        architecture_.layers[copies[i]].vocabulary = first.vocabulary;
    }
    return true;
  }

  const Source& source_;
  Architecture& architecture_;
  Groups groups_;
  Groups weighted_;
  std::map<std::string_view, const Attachment*> vocabularies_;
  std::unordered_set<const Group*> used_;
  std::unordered_map<std::string, std::vector<LayerId>> stored_;
  std::unordered_set<std::string>
      doubtful_;  ///< Paths of the classes for which no missing group is left to explain a copy.
  bool own_config_;
};

}  // namespace

void bind_variable_groups(const Source& source, const VariableGroups& structure, Architecture& architecture,
                          bool own_config) {
  VariableBinder(source, structure, architecture, own_config).bind_model();
}

}  // namespace weightmap::converter::keras
