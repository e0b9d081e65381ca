#include "converter/src/frontends/keras/binding/layer_group_names.h"

#include <algorithm>
#include <unordered_map>

#include "converter/src/frontends/keras/binding/names.h"
#include "converter/src/frontends/keras/binding/weight_order.h"
#include "converter/src/frontends/keras/config/identify_release.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter::keras {

std::vector<std::string> paths_of(std::string_view layer, const std::vector<LayerGroups::Weight>& stored) {
  std::vector<std::string_view> names;
  names.reserve(stored.size());
  for (const LayerGroups::Weight& weight : stored) names.push_back(weight.name);
  return weight_paths(layer, names);
}

std::vector<std::size_t> stored_order(const LayerGroups& structure) {
  std::vector<std::size_t> order;
  for (const LayerGroups::Group& group : structure.groups) {
    for (const LayerGroups::Weight& weight : group.weights) order.push_back(weight.tensor);
  }
  return order;
}

TensorHints name_layer_groups(const Source& source, const LayerGroups& structure) {
  const bool regroup = models_keep_layer_order(release_of_version(source.keras_version));
  TensorHints hints;
  const auto add = [&](std::string_view layer, const std::vector<LayerGroups::Weight>& stored) {
    const std::vector<std::string> paths = paths_of(layer, stored);
    for (std::size_t i = 0; i < stored.size(); ++i) {
      hints.names[stored[i].tensor] = layer.empty() ? paths[i] : concat(layer, "/", paths[i]);
    }
    // A nested model is stored with its trainable weights first, but lists each layer's weights together.
    std::unordered_map<std::string_view, std::size_t> scope_ranks;
    std::vector<std::pair<std::size_t, std::size_t>> ranked;
    for (std::size_t i = 0; i < stored.size(); ++i) {
      const std::string_view scope = std::string_view(paths[i]).substr(0, paths[i].rfind('/') + 1);
      const bool statistic = std::string_view(paths[i]).substr(scope.size()).starts_with("moving_");
      if (!statistic || !regroup) scope_ranks[scope] = i;
      ranked.emplace_back(scope_ranks.emplace(scope, i).first->second, i);
    }
    std::ranges::sort(ranked);
    for (const auto& [rank, i] : ranked) hints.order.push_back(stored[i].tensor);
  };
  for (const LayerGroups::Group& group : structure.groups) add(group.layer, group.weights);
  add("", structure.top_level);
  return hints;
}

}  // namespace weightmap::converter::keras
