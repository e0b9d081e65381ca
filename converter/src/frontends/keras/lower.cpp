#include "converter/src/frontends/keras/lower.h"

#include <algorithm>
#include <map>
#include <set>

#include "converter/src/frontends/keras/calls/operators.h"
#include "converter/src/frontends/keras/config/words.h"
#include "converter/src/frontends/keras/layers/layers.h"
#include "converter/src/graph/derived.h"
#include "converter/src/operators/arithmetic.h"
#include "converter/src/operators/layout.h"

namespace weightmap::converter::lowering {
namespace {

using keras::Layer;
using keras::LayerId;

/// What a call gave; nothing if it or one before it was refused.
using Outcome = std::optional<Results>;

DType input_dtype(const Layer& input) {
  return input.dtype.empty() || input.dtype.starts_with("mixed_") ? DType::f32 : parse_dtype(input.dtype);
}

/// Keras checks the batch size only of a stateful model, but an operator may count on it.
bool needs_declared_batch(const keras::Architecture& architecture) {
  return std::any_of(architecture.layers.begin(), architecture.layers.end(), [](const Layer& layer) {
    return layer.kind == Layer::Kind::operation || layer.options["stateful"] == true;
  });
}

/// Walks a model's calls, carrying on past a refusal so as to name every layer that is not understood.
class Walker {
 public:
  Walker(const keras::Architecture& architecture, const keras::Writer& writer, std::span<const SourceTensor> tensors)
      : layers_(architecture.layers), graph_(tensors), context_{architecture, writer, graph_, {}} {
    context_.lower_inner = [this](LayerId id, Arguments arguments) {
      Outcome outcome = lower_call(id, std::move(arguments));
      if (!outcome) throw Blocked();
      return std::move(*outcome);
    };
  }

  Lowered run() {
    try {
      attempt(0, [&] { return lower_root(); });
      if (reasons_.empty()) return graph_.finish();
    } catch (const Error& error) {
      reasons_.emplace_back(error.what());
    }
    Lowered refused;
    refused.reasons = std::move(reasons_);
    refused.misfit = std::move(context_.misfit);
    return refused;
  }

 private:
  /// Runs `lower` on behalf of a layer, and notes a refusal under that layer's name.
  Outcome attempt(LayerId id, const std::function<Results()>& lower) {
    const Layer& layer = layers_[id];
    const std::size_t outer_length = path_.size();
    if (id != 0) path_.append(path_.empty() ? "" : "/").append(layer.name, 0, kLongestName);
    graph_.set_layer(path_);
    Outcome outcome;
    try {
      outcome = lower();
    } catch (const Error& error) {
      if (error.code() == ErrorCode::limit_exceeded) throw;
      if (refused_.insert(id).second) {
        const std::string subject = id == 0 ? "model " + quote(layer.name) : "layer " + quote(path_);
        reasons_.push_back(
            concat(subject, " (", printable(layer.saved_class_name.substr(0, kLongestName)), "): ", error.what()));
      }
    } catch (const Blocked&) {
      outcome.reset();
    }
    path_.resize(outer_length);
    graph_.set_layer(path_);
    return outcome;
  }

  Results lower_root() {
    const Layer& root = layers_.front();
    refuse_foreign(root);
    if (!root.graph) refuse("it is no Sequential or Functional model");
    const bool keep_batch = needs_declared_batch(context_.architecture);
    std::vector<Outcome> outcomes(root.graph->calls.size());
    for (const keras::Port& port : root.graph->inputs) {
      const LayerId id = root.graph->calls[port.tensor.call].layer;
      outcomes[port.tensor.call] =
          attempt(id, [&] { return Results{declare_input(port.name, layers_[id], keep_batch)}; });
    }
    const std::vector<Tensor*> results = lower_graph(*root.graph, outcomes);
    for (std::size_t i = 0; i < results.size(); ++i) {
      const auto& ports = root.graph->outputs;
      graph_.output(i < ports.size() ? ports[i].name : concat(ports.back().name, '_', i), results[i]->value);
    }
    return {};
  }

  Value declare_input(const std::string& name, const Layer& input, bool keep_batch) {
    refuse_foreign(input);
    Options options(input.options);
    const json::Value& saved = options.take("batch_shape");
    options.expect_off("sparse ragged optional");
    options.refuse_unread();
    if (!saved.is_array() || saved.as_array().empty()) refuse("the file does not give its shape");
    Shape shape;
    for (const json::Value& length : saved.as_array())
      shape.push_back(length.is_null() ? kUnknown : length.as_integer());
    context_.fixed_batch = context_.fixed_batch || shape.front() != kUnknown;
    if (!keep_batch) shape.front() = kUnknown;
    return graph_.input(name, input_dtype(input), shape);
  }

  Outcome lower_call(LayerId id, Arguments arguments) {
    graph_.count_work(1);
    return attempt(id, [&] {
      const Layer& layer = layers_[id];
      refuse_foreign(layer);
      if (layer.graph) return lower_nested(*layer.graph, arguments);
      if (layer.kind == Layer::Kind::operation) return lower_operator(context_, layer, std::move(arguments));
      LayerCall call(context_, layer, std::move(arguments));
      return lower_layer(call);
    });
  }

  /// `outcomes` has an entry for each call, and those of the inputs are filled in.
  std::vector<Tensor*> lower_graph(const keras::Graph& graph, std::vector<Outcome>& outcomes) {
    std::vector<bool> is_input(graph.calls.size());
    for (const keras::Port& port : graph.inputs) is_input[port.tensor.call] = true;
    for (std::size_t i = 0; i < graph.calls.size(); ++i) {
      if (is_input[i]) continue;
      const keras::Call& call = graph.calls[i];
      Arguments arguments;
      for (const keras::Argument& each : call.args) arguments.add("", resolve(each, outcomes, arguments.blocked));
      for (const auto& [name, each] : call.kwargs) {
        if (name.empty()) refuse("a call has a keyword without a name");
        arguments.add(name, resolve(each, outcomes, arguments.blocked));
      }
      outcomes[i] = lower_call(call.layer, std::move(arguments));
    }
    if (graph.outputs.empty()) refuse("it has no output");
    std::vector<Tensor*> results;
    for (const keras::Port& port : graph.outputs) {
      const Outcome& outcome = outcomes[port.tensor.call];
      if (!outcome) throw Blocked();
      results.push_back(find(port.tensor, outcomes));
      for (std::size_t i = 1; graph.last_call_is_output && i < outcome->size(); ++i) {
        results.push_back(find({port.tensor.call, i}, outcomes));
      }
    }
    return results;
  }

  static Tensor* find(const keras::TensorRef& reference, std::vector<Outcome>& outcomes) {
    Outcome& outcome = outcomes[reference.call];
    if (!outcome) return nullptr;
    if (reference.output >= outcome->size())
      refuse("it uses output ", reference.output, " of a layer that has no such");
    Tensor& tensor = (*outcome)[reference.output];
    return tensor.same_as != nullptr ? tensor.same_as : &tensor;
  }

  Operand resolve(const keras::Argument& argument, std::vector<Outcome>& outcomes, bool& blocked) {
    graph_.count_work(1);
    Operand operand = Operand::of(argument.value);
    operand.kind = argument.kind;
    operand.dtype = argument.dtype;
    operand.keys.assign(argument.keys.begin(), argument.keys.end());
    for (const keras::Argument& item : argument.items) operand.items.push_back(resolve(item, outcomes, blocked));
    if (argument.kind == Operand::Kind::tensor) {
      operand.tensor = find(argument.tensor, outcomes);
      blocked = blocked || operand.tensor == nullptr;
    }
    return operand;
  }

  Results lower_nested(const keras::Graph& graph, Arguments& arguments) {
    graph_.count_work(graph.inputs.size() + graph.outputs.size());
    std::vector<Outcome> outcomes(graph.calls.size());
    std::vector<Tensor*> inputs;
    if (!arguments.blocked) {
      inputs = inputs_in_order(graph, arguments.take(0, ""));
      const std::vector<Operand> masks = arguments.take("mask").leaves();
      const bool keras3 = context_.writer.generation == Generation::keras3;
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        const std::size_t call = graph.inputs[i].tensor.call;
        Tensor input = conformed(*inputs[i], layers_[graph.calls[call].layer]);
        if (keras3 && input.value.id == inputs[i]->value.id) input.same_as = inputs[i];
        if (input.mask) refuse_doubtful_mask(graph);
        if (!keras3 && arguments.has("mask")) input.mask.reset();
        outcomes[call] = Results{input};
        if (i < masks.size() && !masks[i].is_none()) find({call, 0}, outcomes)->mask = masks[i].tensors().at(0)->value;
      }
    }
    const auto check_call = [&] {
      refuse_training(arguments);
      arguments.refuse_unread("mask");
    };
    try {
      const std::set<Tensor*> outer(inputs.begin(), inputs.end());
      Results results;
      for (Tensor* output : lower_graph(graph, outcomes)) {
        results.emplace_back(*output).same_as = outer.contains(output) ? output : nullptr;
      }
      check_call();
      return results;
    } catch (const Blocked&) {
      check_call();
      throw;
    }
  }

  /// In TensorFlow 1.14 the first layer of a Sequential without an input shape is told that there is no mask. The
  /// releases up to 2.1 give the same version.
  void refuse_doubtful_mask(const keras::Graph& graph) const {
    const keras::Writer& writer = context_.writer;
    if (writer.generation != Generation::tf_keras || writer.keras.major == 0 || writer.keras >= keras::Version{2, 3})
      return;
    if (!graph.last_call_is_output || graph.calls.size() < 2) return;
    if (!layers_[graph.calls[0].layer].options["batch_shape"].is_null()) return;
    if (keras::is_one_of(layers_[graph.calls[1].layer].class_name,
                         "SimpleRNN GRU LSTM RNN Bidirectional GlobalAveragePooling1D")) {
      refuse("it has no input shape, so whether its first layer gets the mask depends on the release of TensorFlow");
    }
  }

  /// Keras matches a dict to a model's inputs by name.
  static std::vector<Tensor*> inputs_in_order(const keras::Graph& graph, const Operand& given) {
    std::vector<Tensor*> inputs = given.tensors();
    if (inputs.size() != graph.inputs.size())
      refuse("expected ", graph.inputs.size(), " inputs, found ", inputs.size());
    if (given.kind != Operand::Kind::dict || inputs.size() == 1) return inputs;
    std::map<std::string_view, Tensor*> by_name;
    for (std::size_t i = 0; i < given.keys.size(); ++i) by_name[given.keys[i]] = given.items[i].tensor;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      inputs[i] = by_name[graph.inputs[i].name];
      if (inputs[i] == nullptr) refuse("it is not given its input ", quote(graph.inputs[i].name));
    }
    return inputs;
  }

  /// From TensorFlow 2.2 on, a model casts what it is given to its input's dtype, and adds or drops a last axis of 1.
  [[nodiscard]] Tensor conformed(Tensor tensor, const Layer& input) const {
    const keras::Writer& writer = context_.writer;
    const bool old = writer.keras.major != 0 && writer.keras < keras::Version{2, 3};
    const json::Value& declared = input.options["batch_shape"];
    if (writer.generation < Generation::tf_keras || old || !declared.is_array()) return tensor;
    const json::Array& shape = declared.as_array();
    Value& x = tensor.value;
    if (x.rank() == std::ssize(shape) + 1 && x.length(-1) == 1) x = squeeze(x, {-1});
    if (x.rank() == std::ssize(shape) - 1 && shape.back() == 1) x = expand(x, -1);
    if (!input.dtype.empty()) x = cast(x, is_float(input_dtype(input)) ? DType::f32 : input_dtype(input));
    return tensor;
  }

  static constexpr std::size_t kLongestName = 200;

  const std::vector<Layer>& layers_;
  GraphBuilder graph_;
  Context context_;
  std::string path_;  ///< Of the layer being lowered, such as "encoder/dense".
  std::set<LayerId> refused_;
  std::vector<std::string> reasons_;
};

}  // namespace

Lowered lower(const keras::Architecture& architecture, std::span<const SourceTensor> tensors) {
  keras::Writer writer = architecture.writer;
  if (writer.generation != Generation::keras3 || writer.keras.major != 0) {
    return Walker(architecture, writer, tensors).run();
  }
  // Without a version, the graph has to be the same whichever release wrote the config.
  const auto [first, last] = writer.candidates;
  writer.keras = {3, last};
  Lowered lowered = Walker(architecture, writer, tensors).run();
  for (int minor = last - 1; minor >= first && lowered.reasons.empty(); --minor) {
    writer.keras = {3, minor};
    if (Walker(architecture, writer, tensors).run().graph == lowered.graph) continue;
    lowered = {};
    lowered.reasons.push_back(
        concat("the model changes its meaning in Keras 3.", minor + 1,
               ", and the config does not say which release wrote it: add 'keras_version' to its JSON"));
  }
  return lowered;
}

}  // namespace weightmap::converter::lowering
