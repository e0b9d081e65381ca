#include "converter/src/frontends/keras/binding/names.h"

#include <algorithm>
#include <span>
#include <unordered_set>
#include <utility>

#include "converter/src/frontends/keras/config/words.h"
#include "runtime/src/base/message.h"
#include "schema/limits.h"

namespace weightmap::converter::keras {
namespace {

/// Keras 1 joined layer and weight with an underscore. Of two endings that both match, the longer comes first.
constexpr std::pair<std::string_view, std::string_view> kKeras1Endings[] = {
    {"_depthwise_kernel", "depthwise_kernel"},
    {"_pointwise_kernel", "pointwise_kernel"},
    {"_running_mean", "moving_mean"},
    {"_running_std", "moving_variance"},
    {"_gamma", "gamma"},
    {"_beta", "beta"},
    {"_alphas", "alpha"},
    {"_W", "kernel"},
    {"_U", "recurrent_kernel"},
    {"_b", "bias"},
};

std::string_view without_output_index(std::string_view name) {
  if (name.ends_with(":0")) name.remove_suffix(2);
  return name;
}

std::string with_keras1_scope(std::string_view name) {
  for (const auto& [ending, weight] : kKeras1Endings) {
    if (!name.ends_with(ending)) continue;
    const std::string_view layer = name.substr(0, name.size() - ending.size());
    return concat(layer, "/",
                  ending == "_W" && layer.find("embedding") != std::string_view::npos ? "embeddings" : weight);
  }
  const std::string_view gate = name.substr(name.size() - std::min<std::size_t>(name.size(), 4));
  if (gate.size() == 4 && is_one_of(gate.substr(0, 3), {"_W_", "_U_", "_b_"}) &&
      is_one_of(gate.substr(3), {"i", "c", "f", "o", "z", "r", "h"})) {
    return concat(name.substr(0, name.size() - gate.size()), "/", gate.substr(1));
  }
  return std::string(name);
}

/// How many of `scopes` it takes to pass the layer's own, which may have gained a number; 0 if it is not there.
std::size_t scopes_through(std::string_view layer, std::span<const std::string_view> scopes) {
  const std::string_view own = layer.substr(layer.rfind('/') + 1);
  auto found = std::ranges::find(scopes, own);
  if (found == scopes.end()) found = std::ranges::find(scopes, own, without_number);
  return found == scopes.end() ? 0 : static_cast<std::size_t>(found - scopes.begin()) + 1;
}

void assign_prefixes(const Architecture& architecture, LayerId id, const std::string& prefix,
                     std::vector<std::string>& prefixes) {
  if (prefix.size() > schema::kMaxNameLength) fail(ErrorCode::limit_exceeded, "the layers' names are too long");
  const Layer& layer = architecture.layers[id];
  if (!layer.weights.empty()) prefixes[id] = prefix;
  const auto descend = [&](LayerId child, bool named) {
    const std::string& name = architecture.layers[child].name;
    assign_prefixes(architecture, child, named && !name.empty() ? concat(prefix, name, "/") : prefix, prefixes);
  };
  // The scopes follow those of Keras's own variable names, which are all that a file without a config has.
  for (const Part& part : layer.parts) {
    const Layer& inner = architecture.layers[part.layer];
    const bool scoped_by_keras3 = architecture.release.generation == Generation::keras3 && !inner.graph;
    descend(part.layer, part.role == "cell" ? !inner.parts.empty() : part.role != "layer" || scoped_by_keras3);
  }
  if (layer.graph) {
    for (const LayerId child : layer.graph->layers) descend(child, true);
  }
}

}  // namespace

std::string weight_path(std::string_view layer, std::string_view variable_name) {
  const std::string_view bare = without_output_index(variable_name);
  const std::string name = bare.find('/') == std::string_view::npos ? with_keras1_scope(bare) : std::string(bare);
  std::vector<std::string_view> scopes = split(name, '/');
  const std::string_view leaf = scopes.back();
  scopes.pop_back();
  std::string path;
  for (std::size_t i = scopes_through(layer, scopes); i < scopes.size(); ++i) {
    const bool in_stack = i > 0 && without_number(scopes[i - 1]).ends_with("_cells");
    if (in_stack || !without_number(scopes[i]).ends_with("_cell")) path += concat(scopes[i], "/");
  }
  return path.append(leaf);
}

std::vector<std::string> weight_paths(std::string_view layer, const std::vector<std::string_view>& variable_names) {
  std::vector<std::string> paths;
  paths.reserve(variable_names.size());
  for (const std::string_view name : variable_names) paths.push_back(weight_path(layer, name));
  if (std::unordered_set<std::string_view>(paths.begin(), paths.end()).size() == paths.size()) return paths;
  const std::string own_scope = concat(layer, "/");
  for (std::size_t i = 0; i < paths.size(); ++i) {
    const std::string_view name = without_output_index(variable_names[i]);
    paths[i] = name.substr(name.starts_with(own_scope) ? own_scope.size() : 0);
  }
  return paths;
}

std::vector<std::string> name_prefixes(const Architecture& architecture) {
  std::vector<std::string> prefixes(architecture.layers.size());
  assign_prefixes(architecture, 0, "", prefixes);
  return prefixes;
}

}  // namespace weightmap::converter::keras
