#include "converter/src/frontends/keras/binding/bind_layer_groups.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "converter/src/frontends/keras/binding/layer_group_names.h"
#include "converter/src/frontends/keras/binding/misfit.h"
#include "converter/src/frontends/keras/binding/names.h"
#include "converter/src/frontends/keras/binding/weight_order.h"
#include "converter/src/frontends/keras/config/words.h"

namespace weightmap::converter::keras {
namespace {

using LayerGroup = LayerGroups::Group;
using Stored = std::vector<LayerGroups::Weight>;

/// Whether the stored name plainly is that of another weight. Names such as "param_0" say nothing.
bool names_another_weight(std::string_view stored_name, const Weight& weight) {
  if (stored_name == weight.role) return false;  // Keras 3.0's bare "lora_kernel_b" ends as Keras 1's biases do.
  const std::string path = weight_path("", stored_name);
  const std::string_view leaf = without_number(std::string_view(path).substr(path.rfind('/') + 1));
  if (leaf == weight.role || leaf == weight.name || (leaf == "kernel" && weight.role == "embeddings")) return false;
  return is_one_of(leaf, {"kernel", "recurrent_kernel", "bias", "gamma", "beta", "moving_mean", "moving_variance",
                          "W_i", "W_c", "W_f", "W_o", "W_z", "W_r", "W_h"});
}

class GroupBinder {
 public:
  GroupBinder(const Source& source, Architecture& architecture, bool own_config)
      : source_(source), architecture_(architecture), own_config_(own_config) {}

  void bind(LayerId id, const LayerGroup& group) {
    Layer& layer = architecture_.layers[id];
    if (layer.name.empty()) layer.name = group.layer;  // An old Sequential saved no name.
    if (holds_graph(id) && bind_by_scope({id}, group.weights)) return;
    bind_in_order(id, group.weights, group.layer);
    if (own_config_ && layer.graph && architecture_.release.generation <= Generation::keras2)
      check_scopes(id, group.weights);
  }

  void adopt(LayerId id, const Stored& stored, std::string_view scope) {
    std::vector<std::string> paths = paths_of(scope, stored);
    for (std::size_t i = 0; i < stored.size(); ++i) {
      Weight& weight = architecture_.layers[id].weights.emplace_back();
      weight.role = weight.name = paths[i];
      weight.tensor = stored[i].tensor;
    }
    Layer& layer = architecture_.layers[id];
    if (layer.weights_known) return;
    bind_inner_layers(layer, [&] {
      if (!bind_by_scope(layer.graph->layers, stored)) {
        fail(ErrorCode::unsupported, "the names of its weights do not tell whose they are");
      }
    });
  }

 private:
  [[nodiscard]] bool holds_graph(LayerId id) const {
    const Layer& layer = architecture_.layers[id];
    if (!layer.weights_known) return false;
    return layer.graph || std::ranges::any_of(layer.parts, [&](const Part& part) { return holds_graph(part.layer); });
  }

  /// The layers of a nested model, and of the models inside it.
  void collect_members(LayerId id, std::vector<LayerId>& members) const {
    if (!holds_graph(id)) return members.push_back(id);
    for (const LayerId child : children_of(architecture_.layers[id])) collect_members(child, members);
  }

  /// The outermost scope of a variable that is one of `names`. A layer's name may span a few scopes.
  static std::string_view find_scope(std::string_view variable,
                                     const std::unordered_map<std::string_view, Stored>& names, bool unnumbered) {
    constexpr std::size_t kMostScopesInAName = 8;
    const std::string path = weight_path("", variable);
    const std::vector<std::string_view> scopes = split(path, '/');
    for (std::size_t first = 0; first + 1 < scopes.size(); ++first) {
      for (std::size_t end = std::min(first + kMostScopesInAName, scopes.size() - 1); end > first; --end) {
        const std::string_view scope(scopes[first].data(), scopes[end].data() - 1);
        const auto found = names.find(unnumbered ? without_number(scope) : scope);
        if (found != names.end()) return found->first;
      }
    }
    return {};
  }

  /// A nested model's order depends on which layers were frozen when the weights were saved, which a config may not
  /// record, and layers of one shape would swap unnoticed. So names decide wherever they account for everything.
  bool bind_by_scope(const std::vector<LayerId>& layers, const Stored& stored) {
    std::vector<LayerId> members;
    for (const LayerId id : layers) collect_members(id, members);
    std::unordered_map<std::string_view, Stored> by_name;
    for (const LayerId member : members) by_name[architecture_.layers[member].name];
    // TensorFlow may have numbered a scope. Under a separate config, the number may as well be a layer's own.
    for (const LayerGroups::Weight& weight : stored) {
      std::string_view scope = find_scope(weight.name, by_name, false);
      if (scope.empty() && own_config_) scope = find_scope(weight.name, by_name, true);
      if (scope.empty()) return false;
      by_name[scope].push_back(weight);
    }
    // Layers of one name have one list. If it fits each of them, the file holds a shared layer once.
    std::unordered_set<std::string_view> seen;
    for (const LayerId member : members) {
      const std::string& name = architecture_.layers[member].name;
      const bool repeated = !seen.insert(name).second && !by_name[name].empty();
      if (all_weights_known(architecture_, member) ? !best_order(member, by_name[name]) : repeated) return false;
    }
    for (const LayerId member : members) {
      const std::string& name = architecture_.layers[member].name;
      bind_in_order(member, by_name[name], name);
    }
    return true;
  }

  /// Multi-backend Keras did not save that a whole model was frozen, which moves its weights within the model around
  /// it. Where the weights were bound by order, no variable's name may point to another layer.
  void check_scopes(LayerId id, const Stored& stored) const {
    const std::vector<LayerId> children = children_of(architecture_.layers[id]);
    if (std::ranges::none_of(children, [&](LayerId child) { return holds_graph(child); })) return;
    std::vector<LayerId> members;
    collect_members(id, members);
    std::unordered_map<std::string_view, Stored> by_name;
    for (const LayerId member : members) by_name[architecture_.layers[member].name];
    std::unordered_map<std::size_t, std::string_view> variables;
    for (const LayerGroups::Weight& weight : stored) variables[weight.tensor] = weight.name;
    for (const LayerId member : members) {
      const Layer& layer = architecture_.layers[member];
      for (const Weight& weight : layer.weights) {
        if (!weight.tensor) continue;
        const std::string_view variable = variables[*weight.tensor];
        const bool names_a_member =
            !find_scope(variable, by_name, false).empty() || !find_scope(variable, by_name, true).empty();
        if (names_a_member && weight_path(layer.name, variable) == weight_path("", variable)) {
          fail(ErrorCode::unsupported, "the order in ", label(architecture_.layers[id]), " gives ", quote(variable),
               " to ", label(layer));
        }
      }
    }
  }

  [[nodiscard]] const Weight& weight_at(Slot slot) const {
    return architecture_.layers[slot.layer].weights[slot.weight];
  }

  [[nodiscard]] bool takes(Slot slot, const LayerGroups::Weight& stored) const {
    return weight_at(slot).accepts(source_.tensors[stored.tensor].shape) &&
           !names_another_weight(stored.name, weight_at(slot));
  }

  /// Of the orders that Keras may have used and that fit, the one that most variable names agree with.
  [[nodiscard]] std::optional<std::vector<Slot>> best_order(LayerId id, const Stored& stored) const {
    std::optional<std::vector<Slot>> best;
    std::size_t best_agreement = 0;
    for (const std::vector<Slot>& slots :
         {trainable_first_order(architecture_, id, Freezing::as_configured),
          trainable_first_order(architecture_, id, Freezing::nothing_frozen), weights_order(architecture_, id)}) {
      const auto accepts = [&](Slot slot, const LayerGroups::Weight& weight) { return takes(slot, weight); };
      if (!std::equal(slots.begin(), slots.end(), stored.begin(), stored.end(), accepts)) continue;
      std::size_t agreement = 0;
      for (std::size_t i = 0; i < slots.size(); ++i) {
        const std::string& layer = architecture_.layers[slots[i].layer].name;
        agreement += weight_path(layer, stored[i].name) == weight_at(slots[i]).name ? 1 : 0;
      }
      if (!best || agreement > best_agreement) {
        best = slots;
        best_agreement = agreement;
      }
    }
    return best;
  }

  void bind_in_order(LayerId id, const Stored& stored, std::string_view scope) {
    const bool known = all_weights_known(architecture_, id);
    if (!known && weights_order(architecture_, id).empty()) return adopt(id, stored, scope);
    const std::optional<std::vector<Slot>> slots = best_order(id, stored);
    if (!slots && known) explain_misfit(id, stored);
    if (!slots) {
      fail(ErrorCode::unsupported, "the names in ", label(architecture_.layers[id]),
           " do not tell which weights are those of its custom layers");
    }
    for (std::size_t i = 0; i < stored.size(); ++i) {
      architecture_.layers[(*slots)[i].layer].weights[(*slots)[i].weight].tensor = stored[i].tensor;
    }
  }

  [[noreturn]] void explain_misfit(LayerId id, const Stored& stored) const {
    const std::vector<Slot> slots = trainable_first_order(architecture_, id, Freezing::as_configured);
    const std::size_t common = std::min(slots.size(), stored.size());
    std::size_t i = 0;
    while (i < common && takes(slots[i], stored[i])) ++i;
    if (i == slots.size()) fail_left_over(source_.tensors[stored[i].tensor]);
    const Layer& layer = architecture_.layers[slots[i].layer];
    const Weight& weight = weight_at(slots[i]);
    if (i == stored.size() && !holds_graph(id)) fail_missing(layer, weight);
    const std::string message = i == stored.size() ? missing_text(layer, weight)
                                                   : misfit_text(layer, weight, source_.tensors[stored[i].tensor]);
    // Inside a nested model, sharing or freezing that the config does not record can explain a misfit.
    if (holds_graph(id)) fail(ErrorCode::unsupported, message);
    throw Contradiction(message);
  }

  const Source& source_;
  Architecture& architecture_;
  bool own_config_;
};

using Pairs = std::vector<std::pair<LayerId, const LayerGroup*>>;

/// The model's layers that have weights or may have some.
std::vector<LayerId> weighted_layers(const Architecture& architecture) {
  std::vector<LayerId> layers = children_of(architecture.root());
  std::erase_if(layers, [&](LayerId id) {
    return all_weights_known(architecture, id) && weights_order(architecture, id).empty();
  });
  return layers;
}

std::optional<Pairs> pair_by_name(const Architecture& architecture, const std::vector<const LayerGroup*>& groups) {
  std::unordered_map<std::string_view, const LayerGroup*> by_name;
  for (const LayerGroup* group : groups) by_name[group->layer] = group;
  if (by_name.size() != groups.size()) return std::nullopt;
  Pairs pairs;
  for (const LayerId id : weighted_layers(architecture)) {
    if (const auto found = by_name.extract(architecture.layers[id].name)) {
      pairs.emplace_back(id, found.mapped());
    } else if (!weights_order(architecture, id).empty()) {
      return std::nullopt;
    }
  }
  return by_name.empty() ? std::optional(pairs) : std::nullopt;
}

/// Keras's own rule, under which a separate config may use other names.
std::optional<Pairs> pair_by_position(const Architecture& architecture, const std::vector<const LayerGroup*>& groups) {
  std::vector<LayerId> layers = weighted_layers(architecture);
  if (layers.size() > groups.size()) {
    std::erase_if(layers, [&](LayerId id) { return weights_order(architecture, id).empty(); });
  }
  if (layers.size() != groups.size()) return std::nullopt;
  Pairs pairs;
  for (std::size_t i = 0; i < layers.size(); ++i) pairs.emplace_back(layers[i], groups[i]);
  return pairs;
}

[[noreturn]] void explain_unpaired(const Source& source, const Architecture& architecture,
                                   const std::vector<const LayerGroup*>& groups) {
  std::vector<LayerId> layers = weighted_layers(architecture);
  std::erase_if(layers, [&](LayerId id) { return weights_order(architecture, id).empty(); });
  if (layers.size() < groups.size()) {
    std::unordered_set<std::string_view> names;
    for (const LayerId id : layers) names.insert(architecture.layers[id].name);
    const auto stranger = std::find_if(groups.rbegin(), groups.rend(),
                                       [&](const LayerGroup* group) { return !names.contains(group->layer); });
    fail_left_over(source.tensors[(stranger == groups.rend() ? groups.back() : *stranger)->weights.front().tensor]);
  }
  std::unordered_set<std::string_view> names;
  for (const LayerGroup* group : groups) names.insert(group->layer);
  const auto absent = std::find_if(layers.rbegin(), layers.rend(),
                                   [&](LayerId id) { return !names.contains(architecture.layers[id].name); });
  const Slot slot = weights_order(architecture, absent == layers.rend() ? layers.back() : *absent).front();
  fail_missing(architecture.layers[slot.layer], architecture.layers[slot.layer].weights[slot.weight]);
}

/// Files before Keras 2 do not name their backend, but only TensorFlow's variable names end in ":0".
std::string_view backend_by_names(const std::vector<const LayerGroup*>& groups) {
  if (groups.empty()) return {};
  const bool tensorflow = std::ranges::any_of(
      groups, [](const LayerGroup* group) { return group->weights.front().name.find(':') != std::string::npos; });
  return tensorflow ? "tensorflow" : "theano";
}

}  // namespace

void bind_layer_groups(const Source& source, const LayerGroups& structure, Architecture& architecture,
                       bool own_config) {
  std::vector<const LayerGroup*> groups;
  for (const LayerGroup& group : structure.groups) {
    if (!group.weights.empty()) groups.push_back(&group);
  }
  Release& release = architecture.release;
  if (release.backend.empty() && release.generation == Generation::keras1) release.backend = backend_by_names(groups);

  const bool position_is_sure = all_weights_known(architecture, 0);
  std::optional<Pairs> pairs = position_is_sure ? std::nullopt : pair_by_name(architecture, groups);
  if (!pairs) pairs = pair_by_position(architecture, groups);
  if (!pairs) explain_unpaired(source, architecture, groups);

  GroupBinder binder(source, architecture, own_config);
  for (const auto& [id, group] : *pairs) binder.bind(id, *group);
  binder.adopt(0, structure.top_level, architecture.root().name);
}

}  // namespace weightmap::converter::keras
