#include "converter/src/frontends/keras/remedies.h"

#include <algorithm>
#include <set>
#include <utility>

#include "converter/src/frontends/keras/binding/weight_order.h"
#include "converter/src/frontends/keras/config/definitions.h"
#include "converter/src/frontends/keras/config/words.h"
#include "converter/src/frontends/keras/expressions/layer_names.h"
#include "converter/src/graph/option_text.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter::lowering {
namespace {

constexpr std::size_t kMostSuggestions = 4;

std::string define_option(std::string_view name, std::string_view text) {
  return shell_option("--define", concat(name, '=', text));
}

/// The activation that a refusal is about, in the layer or in one that it holds.
std::string_view refused_activation(const keras::Architecture& architecture, keras::LayerId id,
                                    std::string_view cause) {
  for (const keras::LayerId inner : keras::subtree_of(architecture, id)) {
    for (const std::string_view key : keras::split(keras::kActivationOptions, ' ')) {
      const json::Value& saved = architecture.layers[inner].options[key];
      const std::string_view name = keras::activation_name(saved);
      const bool is_blamed = cause.find(concat("option ", quote(key), " = ", json::excerpt(saved))) != cause.npos ||
                             cause.ends_with(concat("activation is a layer of class ", quote(name)));
      if (is_blamed) return name;
    }
  }
  return {};
}

/// The name under which the user has said that a layer is a built-in class, if they have.
std::string_view alias_of(const keras::Architecture& architecture, const keras::Layer& layer, std::string_view path) {
  if (layer.kind != keras::Layer::Kind::builtin) return {};
  const std::string_view saved = layer.saved_class_name;
  for (const std::string_view name : {path, std::string_view(layer.name), saved, saved.substr(saved.rfind('>') + 1)}) {
    if (architecture.matched_definitions.contains(std::string(name))) return name;
  }
  return {};
}

}  // namespace

std::vector<std::string> suggest_definitions(const keras::Architecture& architecture, const RefusalLog& refusals,
                                             const GraphBuilder& graph) {
  std::vector<std::string> lines;
  std::set<std::string_view> names;
  bool has_operator = false;
  for (std::size_t i = 0; i < refusals.complaints().size() && lines.size() < kMostSuggestions; ++i) {
    const keras::LayerComplaint& complaint = refusals.complaints()[i];
    const keras::LayerId id = refusals.layers()[i];
    const keras::Layer& layer = architecture.layers[id];
    if (layer.definition || layer.graph) continue;
    const bool is_lambda = layer.class_name == "Lambda";
    const bool has_code = is_lambda || layer.kind == keras::Layer::Kind::custom;
    const std::string_view name = is_lambda  ? std::string_view(complaint.layer)
                                  : has_code ? std::string_view(layer.saved_class_name)
                                             : refused_activation(architecture, id, complaint.cause);
    const std::string_view alias = alias_of(architecture, layer, complaint.layer);
    if (name.empty() && !alias.empty() && complaint.cause.starts_with("option ") && names.insert(alias).second) {
      lines.push_back(concat("with that option ", quote(alias), " is no plain ", layer.class_name,
                             ", so say what it computes with ", define_option(alias, "<expression>"),
                             " (converting without a definition lists its weights)"));
    }
    if (layer.kind == keras::Layer::Kind::operation && complaint.cause.starts_with("operator ") &&
        !std::exchange(has_operator, true)) {
      lines.push_back(concat("write that operator in others with ", define_option(complaint.layer, "<expression>"),
                             ", or compute it yourself and feed a later layer's result with ",
                             shell_option("--input-node", "<layer>[<shape>]")));
    }
    if (name.empty() || !names.insert(name).second) continue;
    if (has_code && layer.options.contains("input_layers")) {
      lines.push_back(
          concat("if ", quote(name), " keeps the calls of a Functional, add ", define_option(name, "Functional")));
    } else {
      lines.push_back(concat("say what ", quote(name), " computes with ", define_option(name, "<expression>"),
                             ", where ",
                             has_code ? expression::LayerNames(architecture, id, graph).describe() : "x is the input"));
    }
  }
  return lines;
}

std::optional<std::string> suggest_outputs(const keras::Architecture& architecture,
                                           const std::vector<Outcome>& outcomes) {
  const keras::Graph& model = architecture.root().graph.value();
  std::vector<bool> ends(outcomes.size());
  for (const keras::ModelPort& port : model.outputs) ends[port.tensor.call] = true;
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    if (outcomes[i]) continue;
    const keras::Call& call = model.calls[i];
    const bool is_custom = architecture.layers[call.layer].kind == keras::Layer::Kind::custom;
    if (!is_custom && !keras::weights_order(architecture, call.layer).empty()) return std::nullopt;
    for (const keras::Argument& argument : call.args) {
      for (const keras::TensorRef& tensor : keras::tensors_in(argument)) ends[tensor.call] = true;
    }
  }
  std::string options;
  std::size_t count = 0;
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    const keras::Call& call = model.calls[i];
    const keras::Layer& layer = architecture.layers[call.layer];
    if (!ends[i] || !outcomes[i] || layer.class_name == "InputLayer") continue;
    if (++count > kMostSuggestions) return std::nullopt;
    const auto is_earlier = [&](const keras::Call& other) {
      return other.layer == call.layer && other.number < call.number;
    };
    const bool is_shared = std::ranges::count(model.calls, call.layer, &keras::Call::layer) > 1;
    const std::string suffix = is_shared ? concat('@', std::ranges::count_if(model.calls, is_earlier)) : "";
    options += " " + shell_option("--output-node", layer.name + suffix);
  }
  return count == 0 ? std::nullopt : std::optional("to stop before what is refused, add" + options);
}

}  // namespace weightmap::converter::lowering
