#include "converter/src/frontends/keras/config/normalise.h"

#include <algorithm>
#include <unordered_map>

#include "converter/src/frontends/keras/config/functional.h"
#include "converter/src/frontends/keras/config/identify_release.h"
#include "converter/src/frontends/keras/config/keras1.h"
#include "converter/src/frontends/keras/config/python_values.h"
#include "converter/src/frontends/keras/config/saved_options.h"
#include "converter/src/frontends/keras/config/words.h"
#include "runtime/src/base/message.h"
#include "schema/limits.h"

namespace weightmap::converter::keras {
namespace {

constexpr std::size_t kMaxLayers = 1'000'000;  // Parts included.

bool holds_bidirectional(const json::Value& value) {
  if (value.is_array()) return std::ranges::any_of(value.as_array(), holds_bidirectional);
  return value.is_object() && (value["class_name"].text() == "Bidirectional" ||
                               std::ranges::any_of(value.as_object(), holds_bidirectional, &json::Member::value));
}

/// The list of layers, which in older Sequential models is the whole config.
const json::Array& layer_entries(const json::Value& config) {
  return (config.is_array() ? config : config.at("layers")).as_array();
}

/// The config of the layer that holds a Sequential's input shape, or null. Wrappers and nested models pass it on.
const json::Value* find_input_config(const json::Value& entry) {
  const json::Value& config = entry["config"];
  if (config["batch_input_shape"].is_array() || config["batch_shape"].is_array()) return &config;
  if (entry["class_name"].text() == "Bidirectional") return find_input_config(config["layer"]);
  const json::Value& layers = config.is_array() ? config : config["layers"];
  return layers.is_array() && !layers.as_array().empty() ? find_input_config(layers.as_array().front()) : nullptr;
}

Argument tensor_argument(std::size_t call) {
  Argument argument;
  argument.kind = Argument::Kind::tensor;
  argument.tensor.call = call;
  return argument;
}

class Normaliser {
 public:
  Normaliser(Architecture& architecture, FindClass find_class)
      : architecture_(architecture), dialect_{architecture.release, find_class} {}

  LayerId read_layer(const json::Value& entry, std::size_t depth) {
    if (depth > kMaxModelNesting) {
      fail(ErrorCode::limit_exceeded, "layers are nested more than ", kMaxModelNesting, " deep");
    }
    // The place is taken first, so that a model precedes its layers.
    const LayerId id = add(Layer());
    Layer layer;
    classify(layer, entry, dialect_);
    const json::Value& config = entry["config"];
    layer.name = entry["name"].is_string() ? entry["name"].text() : config["name"].text();
    if (layer.name.size() > schema::kMaxNameLength) fail(ErrorCode::limit_exceeded, "a layer's name is too long");
    layer.marked_shared = entry.contains("shared_object_id");
    layer.options = json::Object();
    if (layer.kind == Layer::Kind::model) {
      read_model(layer, entry, depth);
    } else {
      read_plain_layer(layer, config, depth);
    }
    architecture_.layers[id] = std::move(layer);
    return id;
  }

 private:
  /// Runs `step`, and makes a failure the layer's problem.
  template <typename Step>
  static bool attempt(Layer& layer, const Step& step) {
    try {
      step();
      return true;
    } catch (const Error& error) {
      if (error.code() == ErrorCode::limit_exceeded) throw;
      layer.problem = error.what();
      return false;
    }
  }

  LayerId add(Layer layer) {
    if (architecture_.layers.size() >= kMaxLayers) {
      fail(ErrorCode::limit_exceeded, "the model has more than ", kMaxLayers, " layers");
    }
    architecture_.layers.push_back(std::move(layer));
    return architecture_.layers.size() - 1;
  }

  void read_plain_layer(Layer& layer, const json::Value& config, std::size_t depth) {
    const bool builtin = layer.kind == Layer::Kind::builtin;
    const bool understood = attempt(layer, [&] {
      json::Object options;
      for (const json::Member& member : config.as_object()) {
        const bool is_part = builtin && is_one_of(member.key, {"layer", "backward_layer", "cell", "cells", "layers"});
        if (!is_part) options.push_back(member);
      }
      layer.options = std::move(options);
      normalise_options(layer, dialect_);
      if (!builtin) return;
      describe(layer);
      read_parts(layer, config, depth + 1);
    });
    if (!understood || layer.kind == Layer::Kind::custom) {
      layer.weights_known = false;
      layer.weights.clear();
      layer.parts.clear();
    }
  }

  /// Fills in what a built-in layer's class and options tell: its weights, and which parts it has.
  void describe(Layer& layer) const {
    const ClassDescription* description = dialect_.find_class(layer.class_name);
    WeightList list(layer, dialect_.release);
    (description != nullptr ? description->weights : unknown_weights)(list);
    if (!layer.weights_known) layer.weights.clear();
    if (description != nullptr) layer.holds = description->holds;
  }

  void read_parts(Layer& layer, const json::Value& config, std::size_t depth) {
    switch (layer.holds) {
      case Holds::layer:
        return layer.parts.push_back({"layer", read_layer(config.at("layer"), depth)});
      case Holds::cell:
        return layer.parts.push_back({"cell", read_layer(config.at("cell"), depth)});
      case Holds::cells:
        for (const json::Value& cell : config.at("cells").as_array()) {
          layer.parts.push_back({"cells", read_layer(cell, depth)});
        }
        return;
      case Holds::directions:
        return read_directions(layer, config, depth);
      case Holds::projections:
        return add_projections(layer);
      case Holds::nothing:
      case Holds::own_cell:
        return;
    }
  }

  void read_directions(Layer& layer, const json::Value& config, std::size_t depth) {
    // The layer is read twice, so one within another would double the work at each level.
    if (holds_bidirectional(config)) fail(ErrorCode::unsupported, "it holds another Bidirectional");
    const bool mirrored = config["backward_layer"].is_null();
    const LayerId forward_id = read_layer(config.at("layer"), depth);
    const LayerId backward_id = read_layer(config.at(mirrored ? "layer" : "backward_layer"), depth);
    layer.parts = {{"forward_layer", forward_id}, {"backward_layer", backward_id}};

    Layer& forward = architecture_.layers[forward_id];
    Layer& backward = architecture_.layers[backward_id];
    if (mirrored) backward.options.set("go_backwards", !is_truthy(forward.options["go_backwards"]));
    if (!forward.name.starts_with("forward_")) forward.name.insert(0, "forward_");
    if (mirrored) backward.name = forward.name.substr(std::string_view("forward_").size());
    const bool prefixed = mirrored || dialect_.release.generation != Generation::keras3;
    if (prefixed && !backward.name.starts_with("backward_")) backward.name.insert(0, "backward_");
  }

  /// An attention layer creates these when it is built, so the config does not list them.
  void add_projections(Layer& layer) {
    const json::Value& options = layer.options;
    const auto length = [&](std::string_view key) {
      return options[key].is_null() ? kAnyLength : options[key].as_integer();
    };
    const bool use_bias = !options.contains("use_bias") || is_truthy(options["use_bias"]);
    const std::int64_t heads = length("num_heads");
    const std::int64_t value_width = length(options["value_dim"].is_null() ? "key_dim" : "value_dim");
    for (const std::string_view role : {"query", "key", "gate", "value", "attention_output"}) {
      if (role == "gate" && !is_truthy(options["use_gate"])) continue;
      Layer part;
      part.name = role;
      part.class_name = part.saved_class_name = "EinsumDense";
      part.dtype = layer.dtype;
      part.trainable = layer.trainable;
      part.options = json::Object{{"bias_axes", use_bias ? json::Value("") : json::Value()}};
      describe(part);
      part.options = json::Object();
      if (part.weights_known && is_one_of(role, {"query", "key", "value"})) {
        part.weights.front().shape = {kAnyLength, heads, role == "value" ? value_width : length("key_dim")};
      }
      layer.parts.push_back({std::string(role), add(std::move(part))});
    }
  }

  void read_model(Layer& model, const json::Value& entry, std::size_t depth) {
    const json::Value& config = entry["config"];
    model.trainable = config["trainable"] != false;
    Graph graph;
    if (model.class_name == "Functional") {
      for (const json::Value& layer : layer_entries(config)) graph.layers.push_back(read_layer(layer, depth + 1));
      attempt(model, [&] { link_functional(architecture_, config, graph); });
    } else {
      Chain chain{model, graph, {}};
      if (const std::optional<std::size_t> last = read_chain(chain, entry, depth + 1)) {
        graph.outputs.push_back({architecture_.layers[graph.calls[*last].layer].name, {*last, 0}});
      }
      graph.last_call_is_output = true;
    }
    if (model.problem.empty() && graph.outputs.empty()) model.problem = "it has no outputs";
    if (!model.problem.empty()) {
      graph.calls.clear();
      graph.inputs.clear();
      graph.outputs.clear();
    }
    model.graph = std::move(graph);
  }

  /// A Sequential that is being read.
  struct Chain {
    Layer& model;
    Graph& graph;
    std::unordered_map<std::string, LayerId> merged_layers;  ///< The branches of a Merge may share layers.
  };

  /// Appends the calls of a Sequential and returns the last. Before Keras 2.2 one could start with a Merge of other
  /// Sequentials, whose layers then count as its own.
  std::optional<std::size_t> read_chain(Chain& chain, const json::Value& sequential, std::size_t depth) {
    Graph& graph = chain.graph;
    std::optional<std::size_t> last;
    for (const json::Value& entry : layer_entries(sequential["config"])) {
      const LayerId id = read_chain_layer(chain, entry, depth);
      Call call;
      call.layer = id;
      if (last) {
        if (yields_several(graph.calls[*last].layer)) chain.model.problem = "a layer inside it has several outputs";
        call.args.push_back(tensor_argument(*last));
      } else if (entry["class_name"].text() == "Merge" && entry["config"].contains("layers")) {
        call.args.push_back(read_branches(chain, entry["config"]["layers"], depth + 1));
      } else if (architecture_.layers[id].class_name == "InputLayer") {
        graph.inputs.push_back({architecture_.layers[id].name, {graph.calls.size(), 0}});
      } else {
        call.args.push_back(tensor_argument(supply_input(graph, sequential, id)));
      }
      last = graph.calls.size();
      graph.calls.push_back(std::move(call));
    }
    return last;
  }

  LayerId read_chain_layer(Chain& chain, const json::Value& entry, std::size_t depth) {
    const std::string name(entry["config"]["name"].text());
    const bool may_merge = dialect_.release.generation <= Generation::keras2 && !name.empty();
    if (may_merge && chain.merged_layers.contains(name)) return chain.merged_layers[name];
    const LayerId id = read_layer(entry, depth);
    if (may_merge) chain.merged_layers[name] = id;
    chain.graph.layers.push_back(id);
    return id;
  }

  Argument read_branches(Chain& chain, const json::Value& branches, std::size_t depth) {
    Argument merged;
    merged.kind = Argument::Kind::list;
    for (const json::Value& branch : branches.as_array()) {
      const std::optional<std::size_t> last =
          branch["class_name"].text() == "Sequential" ? read_chain(chain, branch, depth) : std::nullopt;
      if (!last) fail(ErrorCode::unsupported, "a Sequential starts with a Merge of something other than Sequentials");
      merged.items.push_back(tensor_argument(*last));
    }
    return merged;
  }

  [[nodiscard]] bool yields_several(LayerId id) const {
    const Layer& layer = architecture_.layers[id];
    if (const auto forward = layer.part("forward_layer")) return yields_several(*forward);
    if (!layer.graph || layer.graph->outputs.empty()) return is_truthy(layer.options["return_state"]);
    return layer.graph->outputs.size() > 1 ||
           (layer.graph->last_call_is_output && yields_several(layer.graph->calls.back().layer));
  }

  /// Adds the InputLayer that older Sequential configs leave out, and returns its call.
  std::size_t supply_input(Graph& graph, const json::Value& sequential, LayerId first) {
    Layer input;
    input.class_name = input.saved_class_name = "InputLayer";
    input.name = architecture_.layers[first].name + "_input";
    json::Value shape;
    if (const json::Value* config = find_input_config(sequential)) {
      shape = (*config)[config->contains("batch_shape") ? "batch_shape" : "batch_input_shape"];
      input.dtype = (*config)[config->contains("input_dtype") ? "input_dtype" : "dtype"].text();
    } else {
      shape = sequential["config"]["build_input_shape"];
      if (shape.is_null()) shape = sequential["build_config"]["input_shape"];
      // This shape is that of the first batch that the model saw.
      if (shape.is_array() && !shape.as_array().empty()) shape.as_array().front() = {};
    }
    input.options.set("batch_shape", std::move(shape));
    graph.inputs.push_back({input.name, {graph.calls.size(), 0}});
    graph.calls.emplace_back().layer = add(std::move(input));
    return graph.calls.size() - 1;
  }

  Architecture& architecture_;
  ConfigDialect dialect_;
};

}  // namespace

Architecture normalise(const KerasConfig& config, FindClass find_class) {
  json::Value model = json::parse(config.json, "the config");
  unwrap_tuples(model);
  Architecture architecture;
  architecture.release = identify_release(config, model);
  Normaliser(architecture, find_class).read_layer(model, 0);
  if (architecture.release.generation == Generation::keras1) infer_keras1_data_format(architecture);
  return architecture;
}

}  // namespace weightmap::converter::keras
