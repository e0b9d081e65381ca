#include "converter/src/pipeline/signature_check.h"

#include <algorithm>
#include <set>

#include "converter/src/frontends/keras/config/saved_options.h"
#include "converter/src/frontends/keras/config/words.h"
#include "converter/src/frontends/tensorflow/keras_signature.h"
#include "converter/src/frontends/tensorflow/ports/ports.h"
#include "converter/src/pipeline/command_text.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter {
namespace {

using lowering::tf::Signature;
using tensorflow::SignaturePort;

bool has_key(const std::vector<SignaturePort>& ports, std::string_view key) {
  return std::ranges::count(ports, key, &SignaturePort::key) != 0;
}

// A signature's ports are sorted by key, so only a name, or being the last one left, ties one to a port of Keras's.
// Returns the key of each port, or nothing if some port has none.
std::vector<std::string> add_aliases(const keras::Architecture& architecture, const keras::Graph& model,
                                     std::vector<keras::ModelPort>& ports, const std::vector<SignaturePort>& keyed) {
  if (ports.size() != keyed.size()) return {};
  std::vector<std::string> keys;
  for (const keras::ModelPort& port : ports) {
    const std::string& layer = architecture.layers[model.calls[port.tensor.call].layer].name;
    keys.push_back(has_key(keyed, port.name) ? port.name : has_key(keyed, layer) ? layer : "");
  }
  const auto unclaimed =
      std::ranges::find_if(keyed, [&](const SignaturePort& port) { return std::ranges::count(keys, port.key) == 0; });
  if (std::ranges::count(keys, "") == 1 && unclaimed != keyed.end()) *std::ranges::find(keys, "") = unclaimed->key;
  if (std::ranges::count(keys, "") != 0 || std::set(keys.begin(), keys.end()).size() != keys.size()) return {};
  for (std::size_t i = 0; i < ports.size(); ++i) {
    if (std::ranges::count(ports, keys[i], &keras::ModelPort::name) == 0) ports[i].alias = keys[i];
  }
  return keys;
}

bool passes_causal_mask(const keras::Architecture& architecture, keras::LayerId id) {
  return std::ranges::any_of(architecture.layers, [&](const keras::Layer& model) {
    return model.graph && std::ranges::any_of(model.graph->calls, [&](const keras::Call& call) {
             return call.layer == id && std::ranges::any_of(call.kwargs, [](const keras::Keyword& keyword) {
                      return keyword.name == "use_causal_mask" && keyword.value.value == true;
                    });
           });
  });
}

// An option that some releases of Keras do not save, and an operation that the layer has only with it.
struct Telltale {
  std::string_view option;
  std::string_view operation;
};

std::optional<Telltale> telltale_of(const keras::Architecture& architecture, keras::LayerId id) {
  const keras::Layer& layer = architecture.layers[id];
  if (layer.class_name == "Normalization" && !layer.options.contains("invert")) return Telltale{"invert=True", "Mul"};
  const bool attends = layer.class_name == "Attention" || layer.class_name == "AdditiveAttention";
  if (attends && layer.options["causal"] != true && !passes_causal_mask(architecture, id)) {
    return Telltale{"causal=True", "Cumsum"};
  }
  // A function of the user's own is saved by its name alone.
  if (layer.options["activation"] == "gelu") return Telltale{"the tanh form of gelu", "Tanh"};
  return std::nullopt;
}

std::string find_omission(const lowering::tf::Program& program, const Signature& signature,
                          const keras::Architecture& architecture) {
  std::optional<lowering::tf::OperationsByScope> operations;
  for (keras::LayerId id = 0; id < architecture.layers.size(); ++id) {
    const keras::Layer& layer = architecture.layers[id];
    if (keras::is_one_of(layer.options["activation"].text(), keras::kTensorFlowActivations)) {
      return concat("layer ", quote(layer.name), ": the Keras config has only the name of its activation");
    }
    const std::optional<Telltale> telltale = telltale_of(architecture, id);
    if (!telltale) continue;
    if (!operations) operations = lowering::tf::operations_by_scope(program, signature);
    const std::string& name = architecture.layers[id].name;
    if (operations->contains({name, telltale->operation})) {
      return concat("layer ", quote(name), ": the graph shows ", telltale->option,
                    ", which the Keras config leaves out");
    }
  }
  return "";
}

}  // namespace

SignatureCheck check_signature(const lowering::tf::Program& program, keras::Architecture& architecture) {
  const Signature* signature = lowering::tf::default_signature(program);
  if (signature == nullptr && !program.signatures().empty()) signature = &program.signatures().front();
  std::optional<keras::Graph>& model = architecture.layers.front().graph;
  if (signature == nullptr || !model) return {};

  SignatureCheck check{.omission = find_omission(program, *signature, architecture),
                       .in_keras_order = {.signature = std::string(signature->name)}};
  const bool by_keras = lowering::tf::is_made_by_keras(program, *signature);
  if (!by_keras) {
    check.warning = concat("this is the Keras model alone. The SavedModel's signature ", quote(signature->name),
                           " is not Keras's own, and may give other results; to run that, convert with ",
                           options_text(check.in_keras_order));
  }
  if (by_keras || lowering::tf::stays_within_scope(program, *signature, architecture.root().name)) {
    check.in_keras_order.input_nodes = add_aliases(architecture, *model, model->inputs, signature->inputs);
    check.in_keras_order.output_nodes = add_aliases(architecture, *model, model->outputs, signature->outputs);
  }
  return check;
}

}  // namespace weightmap::converter
