#include "converter/src/frontends/keras/layers/consumers.h"

#include <algorithm>

#include "converter/src/frontends/keras/config/words.h"

namespace weightmap::converter::lowering {
namespace {

/// What a layer does with a sparse or ragged input.
enum class Treatment { unknown, passes_on, makes_dense };

Treatment treatment_of_sparse(const keras::Layer& layer) {
  if (layer.class_name == "Dense") return Treatment::makes_dense;
  return layer.class_name == "Concatenate" ? Treatment::passes_on : Treatment::unknown;
}

Treatment treatment_of_ragged(const keras::Layer& layer) {
  if (!keras::is_one_of(layer.class_name, {"StringLookup", "IntegerLookup", "Hashing", "CategoryEncoding"})) {
    return Treatment::unknown;
  }
  const std::string_view mode = layer.options["output_mode"].text();
  return mode.empty() || mode == "int" ? Treatment::passes_on : Treatment::makes_dense;
}

/// The layers that get a result of `producer`, and each model that yields one.
struct Consumers {
  std::vector<const keras::Layer*> layers;
  std::vector<const keras::Layer*> models;
};

Consumers consumers_of(const keras::Layer* producer, ModelContext& context) {
  const std::vector<keras::Layer>& layers = context.architecture.layers;
  Consumers consumers;
  for (const keras::Layer& model : layers) {
    if (!model.graph) continue;
    const std::vector<keras::Call>& calls = model.graph->calls;
    context.graph.count_work(calls.size() / 16);  // A comparison is much less work than an operation.
    const auto is_produced = [&](const keras::TensorRef& tensor) {
      return &layers[calls[tensor.call].layer] == producer;
    };
    const auto holds = [&](const keras::Argument& argument) {
      return std::ranges::any_of(keras::tensors_in(argument), is_produced);
    };
    for (const keras::Call& call : calls) {
      if (std::ranges::any_of(call.args, holds) || std::ranges::any_of(call.kwargs, holds, &keras::Keyword::value)) {
        consumers.layers.push_back(&layers[call.layer]);
      }
    }
    if (std::ranges::any_of(model.graph->outputs, is_produced, &keras::ModelPort::tensor)) {
      consumers.models.push_back(&model);
    }
  }
  return consumers;
}

void expect_consumers(LayerCall& call, Treatment (*treatment_of)(const keras::Layer&), const std::string& rule) {
  const keras::Architecture& architecture = call.context.architecture;
  std::set<const keras::Layer*> seen;
  for (std::vector pending{&call.layer}; !pending.empty();) {
    const keras::Layer* producer = pending.back();
    pending.pop_back();
    if (producer == &architecture.root()) refuse(rule, ", but it reaches an output of the model");
    if (!seen.insert(producer).second) continue;
    const Consumers consumers = consumers_of(producer, call.context);
    pending.insert(pending.end(), consumers.models.begin(), consumers.models.end());
    for (const keras::Layer* consumer : consumers.layers) {
      const Treatment treatment =
          consumer->kind == keras::Layer::Kind::builtin ? treatment_of(*consumer) : Treatment::unknown;
      if (consumer->graph && consumer->graph->inputs.size() == 1) {
        const keras::Graph& model = *consumer->graph;
        pending.push_back(&architecture.layers[model.calls[model.inputs.front().tensor.call].layer]);
      } else if (treatment == Treatment::passes_on) {
        pending.push_back(consumer);
      } else if (treatment == Treatment::unknown) {
        refuse(rule, ", but it reaches layer ", quote(consumer->name), " (", printable(consumer->saved_class_name),
               ")");
      }
    }
  }
}

}  // namespace

void expect_consumers_of_sparse(LayerCall& call) {
  expect_consumers(call, treatment_of_sparse, "with sparse=True its result may only go to Dense and Concatenate");
}

void expect_consumers_of_ragged(LayerCall& call, std::string_view cause) {
  expect_consumers(call, treatment_of_ragged,
                   concat("with ", cause, " its result may only go to lookups, Hashing and CategoryEncoding"));
}

}  // namespace weightmap::converter::lowering
