#include "converter/src/frontends/keras/config/definitions.h"

#include <algorithm>

#include "converter/src/frontends/keras/config/words.h"
#include "converter/src/graph/option_text.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter::keras {
namespace {

std::string_view without_package(std::string_view registered) { return registered.substr(registered.rfind('>') + 1); }

/// `Activation(swish, name="swish")` must not hide the activation from the other layers.
bool is_named_as_its_activation(const json::Value& config) {
  return without_package(activation_name(config["activation"])) == config["name"].text();
}

void treat_as_class(Layer& layer, const json::Value& config, const std::string& class_name) {
  if (!is_one_of(class_name, {"Functional", "Sequential"})) {
    layer.kind = Layer::Kind::builtin;
    layer.class_name = class_name;
  } else if (!config["layers"].is_array()) {
    layer.kind = Layer::Kind::custom;
    layer.problem = concat("it cannot be a ", class_name, ", since its config lists no layers");
  } else {
    layer.kind = Layer::Kind::model;  // The config shows which of the two it is.
    layer.class_name = config.contains("input_layers") ? "Functional" : "Sequential";
  }
}

}  // namespace

std::string_view activation_name(const json::Value& saved) {
  if (saved.is_string()) return saved.text();
  return saved["config"].is_string() ? saved["config"].text() : saved["class_name"].text();
}

DefinitionMatcher::DefinitionMatcher(const Definitions& definitions, const json::Value& model,
                                     Architecture& architecture)
    : definitions_(definitions), architecture_(architecture) {
  if (!definitions.empty()) note_layer_names(model["config"]);
}

void DefinitionMatcher::note_layer_names(const json::Value& value) {
  if (value.is_array()) {
    for (const json::Value& item : value.as_array()) note_layer_names(item);
  } else if (value.is_object()) {
    const auto found = definitions_.find(value["config"]["name"].text());
    if (found != definitions_.end() && !is_named_as_its_activation(value["config"])) layer_names_.insert(found->first);
    for (const auto& [key, inner] : value.as_object()) {
      if (!is_one_of(key, kActivationOptions)) note_layer_names(inner);
    }
  }
}

std::shared_ptr<const Definition> DefinitionMatcher::match(std::string_view name, bool as_class) {
  const auto found = definitions_.find(name);
  if (found == definitions_.end() || (as_class && layer_names_.contains(name))) return nullptr;
  architecture_.matched_definitions.insert(found->first);
  return found->second;
}

void DefinitionMatcher::define_layer(Layer& layer, const json::Value& entry, std::string_view path) {
  if (definitions_.empty() || layer.class_name == "InputLayer") return;
  std::shared_ptr<const Definition> definition;
  const auto consider = [&](std::string_view name, bool as_class) {
    auto found = match(name, as_class);
    if (!definition) definition = std::move(found);
  };
  if (!is_named_as_its_activation(entry["config"])) {
    consider(path, false);
    consider(layer.name, false);
  }
  consider(entry["registered_name"].text(), true);
  consider(layer.saved_class_name, true);
  consider(without_package(layer.saved_class_name), true);
  if (!definition) return;
  if (!definition->class_name.empty()) return treat_as_class(layer, entry["config"], definition->class_name);
  layer.definition = std::move(definition);
  // Without a module the class may only have a built-in's name, so the file has to tell its weights.
  if (layer.kind == Layer::Kind::builtin && layer.class_name != "Lambda" && !entry.contains("module")) {
    layer.kind = Layer::Kind::custom;
  }
}

void DefinitionMatcher::define_activations(Layer& layer) {
  if (definitions_.empty() || layer.kind != Layer::Kind::builtin) return;
  for (auto& [key, saved] : layer.options.as_object()) {
    if (!is_one_of(key, kActivationOptions)) continue;
    auto definition = match(saved["registered_name"].text(), true);
    if (!definition) definition = match(activation_name(saved), true);
    if (!definition) definition = match(without_package(activation_name(saved)), true);
    if (!definition) continue;
    if (definition->class_name.empty()) {
      saved = definition->name;
      architecture_.defined_activations[definition->name] = definition;
    } else {
      const json::Value config = saved["config"].is_object() ? saved["config"] : json::Value(json::Object());
      saved = json::Object{{"class_name", definition->class_name}, {"module", "keras"}, {"config", config}};
    }
  }
}

std::string unmatched_definition(const Definitions& definitions, const Architecture& architecture) {
  for (const auto& [name, definition] : definitions) {
    if (architecture.matched_definitions.contains(name)) continue;
    std::set<std::string> foreign;
    std::set<std::string> others;
    for (const Layer& layer : architecture.layers) {
      const bool has_code = layer.kind == Layer::Kind::custom || layer.class_name == "Lambda";
      (has_code ? foreign : others).insert({layer.name, layer.saved_class_name});
      others.emplace(activation_name(layer.options["activation"]));
    }
    others.insert(foreign.begin(), foreign.end());
    others.erase("");
    const auto nearest = [&, &wanted = name](const std::set<std::string>& names, std::size_t count) {
      return lowering::list_text(lowering::nearest_names(wanted, {names.begin(), names.end()}, count));
    };
    return concat("--define ", quote(name), ": the model has no such layer, class or activation",
                  "; the nearest names are ", nearest(others, 3),
                  foreign.empty() ? "" : "; Python code is in " + nearest(foreign, 8));
  }
  return "";
}

}  // namespace weightmap::converter::keras
