#include "converter/src/frontends/keras/bind.h"

#include <algorithm>

#include "converter/src/frontends/keras/binding/adopted_weights.h"
#include "converter/src/frontends/keras/binding/bind_weights.h"
#include "converter/src/frontends/keras/binding/misfit.h"
#include "converter/src/frontends/keras/binding/shared_copies.h"
#include "converter/src/frontends/keras/binding/tensor_hints.h"
#include "converter/src/frontends/keras/binding/variable_names.h"
#include "converter/src/frontends/keras/binding/vocabulary_files.h"
#include "converter/src/frontends/keras/config/complaints.h"
#include "converter/src/frontends/keras/config/identify_release.h"
#include "converter/src/frontends/keras/config/normalise.h"
#include "converter/src/frontends/keras/config/recorded_shapes.h"
#include "converter/src/frontends/keras/layers/layer_classes.h"
#include "converter/src/graph/option_text.h"

namespace weightmap::converter::keras {
namespace {

std::string custom_layers_of(const Architecture& architecture) {
  std::vector<LayerComplaint> complaints;
  for (const Layer& layer : architecture.layers) {
    if (layer.kind == Layer::Kind::custom)
      complaints.push_back({layer.name, layer.saved_class_name, "it is a custom layer"});
  }
  std::string list;
  for (const std::string& line : summarise_complaints(complaints)) list += "; " + line;
  return list;
}

/// The release that wrote the weights decides their layout, and is the best guess where a config states no version.
void learn_from_weights(const Source& source, Release& release) {
  if (!source.backend.empty()) release.backend = source.backend;
  const Release of_weights = release_of_version(source.keras_version);
  if (!release.states_version() && of_weights.generation == release.generation) release.version = of_weights.version;
}

Binding refuse_custom_model(const Layer& model) {
  Binding binding{.reason = concat("the model is of the custom class ", quote(model.saved_class_name),
                                   ", whose calls are Python code")};
  if (model.definition) {
    binding.bad_definition = concat("--define ", quote(model.definition->name),
                                    ": this is the model itself, which can only be Functional or Sequential");
  } else if (!model.problem.empty()) {
    binding.reason += "; " + model.problem;
  } else if (model.options["layers"].is_array()) {
    const std::string_view base = model.options.contains("input_layers") ? "Functional" : "Sequential";
    binding.reason += concat("; if it keeps the calls of a ", base, ", add ",
                             lowering::shell_option("--define", concat(model.saved_class_name, '=', base)));
  }
  return binding;
}

Binding read_architecture(const Source& source, const Definitions& definitions) {
  if (!source.config) {
    const bool can_be_bound = !std::holds_alternative<std::monostate>(source.structure);
    return {.reason = concat(
                "the source has no Keras config",
                can_be_bound ? "; convert it with --architecture, naming its to_json() file or a saved model" : "")};
  }
  try {
    Architecture architecture = normalise(*source.config, lowering::find_layer_class, definitions);
    const Layer& root = architecture.root();
    if (!root.graph || root.definition) return refuse_custom_model(root);
    const std::string unmatched = unmatched_definition(definitions, architecture);
    learn_from_weights(source, architecture.release);
    return {.architecture = std::move(architecture), .bad_definition = unmatched};
  } catch (const Error& error) {
    return {.reason = concat("the Keras config cannot be read: ", error.what())};
  }
}

bool has_weights(const Source& source) {
  return std::ranges::any_of(source.tensors, [](const SourceTensor& tensor) { return tensor.role == Role::weight; });
}

/// Release 1.0 could not bind a model with such a layer, so its tensors have the names that the file alone gives.
bool has_weighted_activation_but_prelu(const Layer& layer) {
  const json::Value& activation = layer.options["activation"]["layer"];
  return !layer.weights_known && !activation.is_null() && activation["class_name"] != "PReLU";
}

}  // namespace

void Binding::renumber(const NewPositions& positions) {
  hints = {};
  if (!architecture) return;
  for (Layer& layer : architecture->layers) {
    for (Weight& weight : layer.weights) {
      if (weight.tensor) weight.tensor = positions[*weight.tensor];
    }
  }
}

Binding bind(Source& source, const std::optional<KerasConfig>& given, const Definitions& definitions) {
  if (given) source.config = given;
  if (const auto* variables = std::get_if<VariableGroups>(&source.structure)) mark_variable_state(source, *variables);

  Binding binding = read_architecture(source, definitions);
  if (binding.architecture) {
    try {
      bind_weights(source, *binding.architecture, !given);
    } catch (const Error& error) {
      const std::string custom = custom_layers_of(*binding.architecture);
      // A model that was saved before it was built has a config and no weights.
      const bool certain =
          dynamic_cast<const Contradiction*>(&error) != nullptr && custom.empty() && has_weights(source);
      if (given || certain) fail_weights_do_not_fit(source, error.what());
      binding = {.reason = concat("the weights could not be matched to the config: ", error.what(), custom),
                 .bad_definition = binding.bad_definition};
    }
  }
  if (!binding.architecture) {
    binding.hints = hints_from_structure(source);
    return binding;
  }
  // This reads tensors, so an error here is the file's and says nothing about the architecture.
  if (std::holds_alternative<LayerGroups>(source.structure)) merge_shared_copies(source, *binding.architecture);
  // Only now, since binding knows the copies of a shared layer by their equal options.
  recover_unsaved_options(*binding.architecture, lowering::find_layer_class);
  mark_bound_weights(source, *binding.architecture);
  bind_vocabulary_paths(source, *binding.architecture);
  binding.hints =
      !binding.knows_order() || std::ranges::any_of(binding.architecture->layers, has_weighted_activation_but_prelu)
          ? hints_from_structure(source)
          : hints_from_architecture(source, *binding.architecture);
  resolve_deferred_layers(source, *binding.architecture, lowering::find_layer_class, definitions);
  // A definition may be for something inside one of those layers.
  if (!binding.bad_definition.empty())
    binding.bad_definition = unmatched_definition(definitions, *binding.architecture);
  return binding;
}

void fail_weights_do_not_fit(const Source& source, std::string_view detail) {
  fail(ErrorCode::damaged, printable(source.path.string()), ": the weights do not fit the architecture: ", detail);
}

}  // namespace weightmap::converter::keras
