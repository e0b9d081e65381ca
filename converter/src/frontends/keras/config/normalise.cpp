#include "converter/src/frontends/keras/config/normalise.h"

#include <algorithm>

#include "converter/src/frontends/keras/config/borrowed_classes.h"
#include "converter/src/frontends/keras/config/feature_space.h"
#include "converter/src/frontends/keras/config/functional.h"
#include "converter/src/frontends/keras/config/identify_release.h"
#include "converter/src/frontends/keras/config/keras1.h"
#include "converter/src/frontends/keras/config/python_values.h"
#include "converter/src/frontends/keras/config/saved_options.h"
#include "converter/src/frontends/keras/config/sequential.h"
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

bool is_preprocessing_model(const Layer& layer) {
  return layer.kind == Layer::Kind::builtin && is_one_of(layer.class_name, {"Pipeline", "FeatureSpace"});
}

class Normaliser {
 public:
  Normaliser(Architecture& architecture, FindClass find_class, DefinitionMatcher& matcher, bool in_full = false)
      : architecture_(architecture), dialect_{architecture.release, find_class, in_full}, matcher_(matcher) {}

  LayerId read_layer(const json::Value& entry, std::size_t depth) {
    if (depth > kMaxModelNesting) {
      fail(ErrorCode::limit_exceeded, "layers are nested more than ", kMaxModelNesting, " deep");
    }
    // The place is taken first, so that a model precedes its layers.
    const LayerId id = add(Layer());
    Layer layer;
    classify(layer, entry, dialect_);
    if (const ClassDescription* borrowed = find_borrowed_class(entry, dialect_)) {
      if (dialect_.in_full) {
        layer.kind = Layer::Kind::builtin;
        layer.class_name = borrowed->name;
      } else {
        layer.deferred_entry = entry;
      }
    }
    const json::Value& config = entry["config"];
    layer.name = entry["name"].is_string() ? entry["name"].text() : config["name"].text();
    if (layer.name.size() > schema::kMaxNameLength) fail(ErrorCode::limit_exceeded, "a layer's name is too long");
    layer.marked_shared = entry.contains("shared_object_id");
    layer.options = json::Object();
    const std::size_t outer_length = path_.size();
    if (id != 0) path_ += concat(path_.empty() ? "" : "/", layer.name);
    matcher_.define_layer(layer, entry, path_);
    if (layer.kind == Layer::Kind::model) {
      layer.deferred_entry = {};
      read_model(layer, entry, depth);
    } else if (is_preprocessing_model(layer)) {
      read_preprocessing_model(layer, config, depth);
    } else {
      read_plain_layer(layer, entry, depth);
    }
    if (layer.definition) layer.deferred_entry = {};  // What the user says comes before what a name suggests.
    path_.resize(outer_length);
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

  void read_plain_layer(Layer& layer, const json::Value& entry, std::size_t depth) {
    const json::Value& config = entry["config"];
    const bool builtin = layer.kind == Layer::Kind::builtin;
    const bool understood = attempt(layer, [&] {
      json::Object options;
      for (const json::Member& member : config.as_object()) {
        const bool is_part = builtin && is_one_of(member.key, {"layer", "backward_layer", "cell", "cells", "layers"});
        if (!is_part) options.push_back(member);
      }
      layer.options = std::move(options);
      matcher_.define_activations(layer);
      normalise_options(layer, dialect_);
      if (!builtin) return;
      const json::Value activation = layer.options["activation"]["layer"];
      if ((describe(layer) || may_have_weights(activation)) && !dialect_.in_full) return defer(layer, entry);
      read_parts(layer, config, depth + 1);
      if (!activation.is_null()) layer.parts.push_back({"activation", read_layer(activation, depth + 1)});
      take_over_deferral(layer, entry);
    });
    if (!understood || layer.kind == Layer::Kind::custom) {
      layer.weights_known = false;
      layer.weights.clear();
      layer.parts.clear();
    }
  }

  [[nodiscard]] bool may_have_weights(const json::Value& entry) const {
    if (entry.is_null()) return false;
    const ClassDescription* description = dialect_.find_class(entry["class_name"].text());
    return description == nullptr || description->weights != no_weights || description->holds != Holds::nothing;
  }

  static void defer(Layer& layer, const json::Value& entry) {
    layer.deferred_entry = entry;
    layer.weights_known = false;
    layer.weights.clear();
    layer.holds = Holds::nothing;
  }

  /// HDF5 gives a wrapper the weights of a layer inside it whose own are not known, so the two are read again together.
  void take_over_deferral(Layer& wrapper, const json::Value& entry) {
    for (const Part& part : wrapper.parts) {
      json::Value& inner = architecture_.layers[part.layer].deferred_entry;
      if (!inner.is_null()) wrapper.deferred_entry = entry;
      inner = {};
    }
  }

  /// Fills in what a built-in layer's class and options tell: its weights, and which parts it has. Returns whether
  /// its weights are deferred.
  bool describe(Layer& layer) const {
    const ClassDescription* description = dialect_.find_class(layer.class_name);
    WeightList list(layer, dialect_.release);
    (description != nullptr ? description->weights : unknown_weights)(list);
    if (!layer.weights_known) layer.weights.clear();
    if (description != nullptr) layer.holds = description->holds;
    return list.is_deferred();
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
      for (const json::Value& layer : config.at("layers").as_array())
        graph.layers.push_back(read_layer(layer, depth + 1));
      attempt(model, [&] { link_functional(architecture_, config, graph); });
    } else {
      model.problem = read_sequential(architecture_, entry, reader_at(depth), graph);
    }
    finish_model(model, std::move(graph));
  }

  void read_preprocessing_model(Layer& model, const json::Value& config, std::size_t depth) {
    model.weights_known = false;
    Graph graph;
    attempt(model, [&] {
      if (model.class_name == "FeatureSpace") return read_feature_space(architecture_, config, reader_at(depth), graph);
      model.problem = read_sequential(architecture_, json::Object{{"config", config}}, reader_at(depth), graph);
    });
    finish_model(model, std::move(graph));
  }

  LayerReader reader_at(std::size_t depth) {
    return {[this, depth](const json::Value& layer, std::size_t levels) { return read_layer(layer, depth + levels); },
            [this](Layer layer) { return add(std::move(layer)); }};
  }

  void finish_model(Layer& model, Graph graph) const {
    for (Call& call : graph.calls) {
      // A Pipeline defaults to training=True, which is saved with the call but which `predict` overrides.
      if (!is_preprocessing_model(architecture_.layers[call.layer])) continue;
      std::erase_if(call.kwargs, [](const Keyword& keyword) { return keyword.name == "training"; });
    }
    if (model.problem.empty() && graph.outputs.empty()) model.problem = "it has no outputs";
    if (!model.problem.empty()) {
      graph.calls.clear();
      graph.inputs.clear();
      graph.outputs.clear();
    }
    model.graph = std::move(graph);
  }

  Architecture& architecture_;
  ConfigDialect dialect_;
  DefinitionMatcher& matcher_;
  std::string path_;  ///< Of the layer being read, such as "encoder/dense".
};

}  // namespace

Architecture normalise(const KerasConfig& config, FindClass find_class, const Definitions& definitions) {
  json::Value model = json::parse(config.json, "the config");
  unwrap_tuples(model);
  Architecture architecture;
  architecture.release = identify_release(config, model);
  DefinitionMatcher matcher(definitions, model, architecture);
  Normaliser(architecture, find_class, matcher).read_layer(model, 0);
  if (architecture.release.generation == Generation::keras1) infer_keras1_data_format(architecture);
  return architecture;
}

LayerId read_in_full(Architecture& architecture, const json::Value& entry, FindClass find_class,
                     const Definitions& definitions) {
  DefinitionMatcher matcher(definitions, entry, architecture);
  return Normaliser(architecture, find_class, matcher, true).read_layer(entry, 1);
}

}  // namespace weightmap::converter::keras
