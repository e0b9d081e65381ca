#include "converter/src/frontends/keras/binding/adopted_weights.h"

#include <algorithm>
#include <utility>

#include "converter/src/frontends/keras/config/normalise.h"
#include "converter/src/frontends/keras/config/words.h"

namespace weightmap::converter::keras {
namespace {

/// The weights that a layer and its parts have adopted, of which each can be claimed once.
class AdoptedWeights {
 public:
  AdoptedWeights(const Source& source, std::vector<Layer>& layers, LayerId id)
      : source_(source), layers_(layers), by_position_(std::holds_alternative<VariableGroups>(source.structure)) {
    collect(id, "");
  }

  /// Binds the weights of `id` and its parts. Returns whether that accounts for everything on both sides.
  bool give_to(LayerId id) { return claim_all(id, "") && unclaimed_.empty(); }

 private:
  struct Adopted {
    std::string scope;  ///< With `by_position_`, the path of its group below the layer's.
    std::string name;
    std::size_t tensor;
  };

  void collect(LayerId id, const std::string& scope) {
    for (const Weight& weight : layers_[id].weights) {
      const std::size_t start = weight.role.rfind('/') + 1;
      const std::string name(without_number(std::string_view(weight.role).substr(start)));
      unclaimed_.push_back({scope + weight.role.substr(0, start), name, weight.tensor.value_or(0)});
    }
    for (const Part& part : layers_[id].parts) collect(part.layer, scope + part.role + "/");
  }

  bool claim_all(LayerId id, const std::string& scope) {
    Layer& layer = layers_[id];
    if (!layer.weights_known || layer.graph) return false;
    for (Weight& weight : layer.weights) {
      const auto is_it = [&](const Adopted& each) {
        if (by_position_) return each.scope == scope;
        return each.name == weight.role || each.name == weight.name ||
               (layer.weights.size() == 1 && is_one_of(each.name, {"variable", "Variable"}));
      };
      const auto found = std::ranges::find_if(unclaimed_, is_it);
      if (found == unclaimed_.end() || !weight.accepts(source_.tensors[found->tensor].shape)) return false;
      if (!by_position_ && std::ranges::count_if(unclaimed_, is_it) > 1) return false;
      weight.tensor = found->tensor;
      unclaimed_.erase(found);
    }
    if (!layer.spare_weights.empty()) {
      const std::size_t spares = std::erase_if(unclaimed_, [&](const Adopted& each) {
        return by_position_ ? each.scope == scope : is_one_of(each.name, layer.spare_weights);
      });
      if (spares == 0) return false;
    }
    return std::ranges::all_of(layer.parts,
                               [&](const Part& part) { return claim_all(part.layer, scope + part.role + "/"); });
  }

  const Source& source_;
  std::vector<Layer>& layers_;
  bool by_position_;  ///< The file has no names for a layer's weights, but lists them as they were created.
  std::vector<Adopted> unclaimed_;
};

bool is_or_wraps_custom(const std::vector<Layer>& layers, LayerId id) {
  return layers[id].kind == Layer::Kind::custom || std::ranges::any_of(layers[id].parts, [&](const Part& part) {
           return is_or_wraps_custom(layers, part.layer);
         });
}

}  // namespace

void resolve_deferred_layers(const Source& source, Architecture& architecture, FindClass find_class,
                             const Definitions& definitions) {
  std::vector<Layer>& layers = architecture.layers;
  for (LayerId id = 0, count = layers.size(); id < count; ++id) {
    const json::Value entry = std::exchange(layers[id].deferred_entry, {});
    if (entry.is_null()) continue;
    const bool is_custom = is_or_wraps_custom(layers, id);
    // A SavedModel's graph shows what a class computes, where its name only suggests it.
    if (is_custom && source.graph) continue;
    const LayerId full = read_in_full(architecture, entry, find_class, definitions);
    if (AdoptedWeights(source, layers, id).give_to(full)) {
      layers[full].name = layers[id].name;
      layers[id] = std::exchange(layers[full], {});
      continue;
    }
    if (!is_custom) {
      layers[id].problem =
          layers[full].problem.empty() ? "its weights are not those of Keras's own class" : layers[full].problem;
    }
    layers.resize(full);
  }
}

}  // namespace weightmap::converter::keras
