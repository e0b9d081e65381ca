#include "converter/src/frontends/keras/expressions/layer_names.h"

#include <algorithm>
#include <span>

#include "converter/src/frontends/keras/binding/weight_order.h"
#include "converter/src/frontends/keras/config/words.h"
#include "converter/src/graph/option_text.h"
#include "converter/src/graph/refusal.h"

namespace weightmap::converter::lowering::expression {
namespace {

bool is_identifier(std::string_view word) {
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
  return !word.empty() && word.find_first_not_of(kLetters) == std::string_view::npos && word.front() > '9';
}

std::string_view last_part(std::string_view path) { return path.substr(path.rfind('/') + 1); }

/// "block/dense/kernel" as "block.dense.kernel". Empty if that is no name.
std::string dotted(std::string_view path) {
  std::vector<std::string_view> scopes = keras::split(path, '/');
  std::erase(scopes, std::string_view());  // A block that was named '' leaves an empty scope.
  if (!std::ranges::all_of(scopes, is_identifier)) return "";
  std::string name;
  for (const std::string_view scope : scopes) name += concat(name.empty() ? "" : ".", scope);
  return name;
}

/// A `.keras` file tells which inner layer holds a weight, even where it has no name for the weight.
std::string list_of(const keras::Weight& weight) {
  const std::string holder = dotted(std::string_view(weight.name).substr(0, weight.name.rfind('/') + 1));
  return holder.empty() ? "" : holder + ".weights";
}

/// HDF5 has the variable's name, which older layers began with their own. A checkpoint has the attribute's too.
std::vector<std::string> names_of(std::string_view layer, const keras::Weight& weight, const SourceTensor& tensor) {
  const bool in_checkpoint = tensor.source_name.find("/.ATTRIBUTES/") != std::string::npos;
  std::string_view key = last_part(in_checkpoint ? weight.role : tensor.source_name);
  key = key.substr(0, key.find(':'));
  std::vector<std::string> names;
  for (const std::string_view name : {key, last_part(weight.name)}) {
    for (const std::string_view scope : {layer, keras::without_number(layer)}) {
      if (name.starts_with(concat(scope, '_'))) names.emplace_back(name.substr(scope.size() + 1));
    }
    names.emplace_back(name);
  }
  std::erase_if(names, [](const std::string& name) { return !is_identifier(name); });
  if (std::string path = dotted(weight.name); !path.empty()) names.push_back(std::move(path));
  return names;
}

/// By the layer's first call.
std::string input_text(const keras::Architecture& architecture, keras::LayerId id) {
  for (const keras::Layer& model : architecture.layers) {
    if (!model.graph) continue;
    const auto call = std::ranges::find(model.graph->calls, id, &keras::Call::layer);
    if (call == model.graph->calls.end() || call->args.empty()) continue;
    const keras::Argument& first = call->args.front();
    std::string text = "the input";
    if (first.kind == keras::Argument::Kind::list) text = concat("a list of ", first.items.size(), " inputs");
    if (first.kind == keras::Argument::Kind::dict) text = "a dict with the keys " + list_text(first.keys);
    if (call->args.size() > 1) text = concat("a list of ", call->args.size(), " inputs");
    for (const auto& [name, value] : call->kwargs) {
      const bool is_input = name != "mask" && is_identifier(name) && !keras::tensors_in(value).empty();
      if (is_input) text += concat(", ", name, " is another input");
    }
    return text;
  }
  return "the input";
}

/// HDF5 gives a TimeDistributed, which has no weights of its own, those of a custom layer inside it.
keras::LayerId holder_of_weights(const keras::Architecture& architecture, keras::LayerId id) {
  for (; id > 0; --id) {
    const keras::Layer& before = architecture.layers[id - 1];  // A wrapper comes just before its layer.
    if (before.class_name != "TimeDistributed" || before.part("layer") != id) break;
  }
  return id;
}

const json::Value& settings_of(const keras::Layer& layer) {
  return layer.class_name == "Lambda" ? layer.options["arguments"] : layer.options;
}

}  // namespace

LayerNames::LayerNames(const keras::Architecture& architecture, keras::LayerId id, const GraphBuilder& graph)
    : architecture_(architecture), id_(id), graph_(graph), settings_(settings_of(architecture.layers[id])) {
  for (const keras::Slot slot : keras::weights_order(architecture, holder_of_weights(architecture, id))) {
    const keras::Layer& owner = architecture.layers[std::max(slot.layer, id)];
    const keras::Weight& weight = architecture.layers[slot.layer].weights[slot.weight];
    if (!weight.tensor) continue;
    weights_.push_back({*weight.tensor, names_of(owner.name, weight, graph.source(*weight.tensor)),
                        slot.layer <= id ? list_of(weight) : ""});
  }
}

std::vector<std::size_t> LayerNames::weights_named(std::string_view name) const {
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < weights_.size(); ++i) {
    if (std::ranges::count(weights_[i].names, name) > 0) found.push_back(i);
  }
  return found;
}

std::optional<std::size_t> LayerNames::find_weight(std::string_view name) const {
  const std::vector<std::size_t> found = weights_named(name);
  if (found.size() > 1) refuse(found.size(), " weights are named ", quote(name), "; ", describe());
  return found.empty() ? std::nullopt : std::optional(found.front());
}

std::vector<std::size_t> LayerNames::find_list(std::string_view name) const {
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < weights_.size() && !name.empty(); ++i) {
    if (weights_[i].list == name) found.push_back(i);
  }
  return found;
}

std::string LayerNames::weight_text(std::size_t weight) const {
  for (const std::string& name : weights_[weight].names) {
    if (weights_named(name).size() == 1 && !keras::is_one_of(name, "x inputs lambda")) return name;
  }
  const std::string& list = weights_[weight].list;
  if (list.empty()) return concat("weights[", weight, "]");
  return concat(list, '[', std::ranges::count(std::span(weights_).first(weight), list, &NamedWeight::list), ']');
}

std::string LayerNames::describe() const {
  constexpr std::size_t kMostShown = 16;
  std::vector<std::string> weights;
  for (std::size_t i = 0; i < std::min(weights_.size(), kMostShown); ++i) {
    weights.push_back(concat(weight_text(i), ' ', shape_text(graph_.source(weights_[i].tensor).shape)));
  }
  std::vector<std::string> settings;
  std::size_t count = 0;
  if (settings_.is_object()) {
    for (const auto& [key, value] : settings_.as_object()) {
      const bool is_plain =
          !value.is_null() && !value.is_object() && !keras::is_one_of(key, "autocast dtype batch_input_shape");
      if (!is_identifier(key) || !is_plain || ++count > kMostShown) continue;
      settings.push_back(concat(key, " = ", json::excerpt(value)));
    }
  }
  return concat("x is ", input_text(architecture_, id_),
                weights.empty() ? "" : ", the weights are " + enumeration(weights, weights_.size()),
                weights.size() < weights_.size() ? " (weightmap inspect lists all)" : "",
                settings.empty() ? "" : ", and the config has " + enumeration(settings, count));
}

}  // namespace weightmap::converter::lowering::expression
