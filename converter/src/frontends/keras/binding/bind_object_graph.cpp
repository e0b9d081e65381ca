#include "converter/src/frontends/keras/binding/bind_object_graph.h"

#include <algorithm>
#include <functional>
#include <unordered_map>
#include <unordered_set>

#include "converter/src/frontends/keras/binding/misfit.h"
#include "converter/src/frontends/keras/binding/names.h"
#include "converter/src/frontends/keras/binding/object_walker.h"
#include "converter/src/frontends/keras/binding/vocabulary_files.h"
#include "converter/src/frontends/keras/binding/weight_order.h"
#include "converter/src/frontends/keras/config/words.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter::keras {
namespace {

using Nodes = std::vector<std::optional<NodeId>>;

class ObjectBinder {
 public:
  ObjectBinder(const Source& source, const ObjectGraph& graph, Architecture& architecture)
      : source_(source), objects_(source, graph), layers_(architecture.layers), bound_(source.tensors.size()) {}

  void bind_root() {
    // With tf.train.Checkpoint(model=...), the model is not the root.
    const std::vector<NodeId> models = objects_.models();
    if (models.size() != 1) {
      fail(ErrorCode::unsupported, "expected the weights of one Sequential or Functional model, found ", models.size(),
           " such models");
    }
    bind(0, models.front());
    if (std::ranges::any_of(layers_, has_vocabulary)) bind_vocabularies_by_name(0, models.front());
  }

 private:
  enum class Weighted { no, perhaps, yes };

  [[nodiscard]] Weighted weightedness(LayerId id) const {
    const Layer& layer = layers_[id];
    if (!layer.weights_known) return Weighted::perhaps;
    Weighted most = layer.weights.empty() ? Weighted::no : Weighted::yes;
    for (const Part& part : layer.parts) most = std::max(most, weightedness(part.layer));
    if (layer.graph) {
      for (const LayerId inner : layer.graph->layers) most = std::max(most, weightedness(inner));
    }
    return most;
  }

  // A layer without weights need not have an object.
  void bind(LayerId id, std::optional<NodeId> node) {
    Layer& layer = layers_[id];
    if (!layer.weights_known) {
      if (node) list_weights(layer, *node);
      if (node && has_vocabulary(layer)) bind_vocabulary(layer, *node);
      return;
    }
    for (Weight& weight : layer.weights) assign(weight, find_weight(layer, weight, node));
    const auto cells = objects_.numbered(objects_.child(node, "cells"), "");
    auto cell = cells.begin();
    for (const Part& part : layer.parts) {
      if (part.role != "cells") {
        bind(part.layer, find_part(part.role, node));
      } else {
        bind(part.layer, cell == cells.end() ? std::nullopt : std::optional((cell++)->second));
      }
    }
    if (layer.graph) {
      const std::vector<LayerId>& inner = layer.graph->layers;
      const Nodes nodes = match(layer, inner, node);
      for (std::size_t position = 0; position < inner.size(); ++position) bind(inner[position], nodes[position]);
    } else if (node) {
      refuse_leftovers(*node);
    }
  }

  void bind_vocabulary(Layer& layer, NodeId node) {
    for (const auto owner :
         {std::optional(node), objects_.child(node, "_lookup_layer"), objects_.child(node, "_index_lookup_layer")}) {
      for (const std::string_view name : {"lookup_table", "_table"}) {
        const auto child = objects_.child(owner, name);
        const StoredTable* table = child ? objects_[*child].table.get() : nullptr;
        if (table == nullptr) continue;
        const auto file = std::ranges::find(source_.attachments, table->attachment, &Attachment::name);
        if (table->read) {
          layer.vocabulary = std::make_shared<const StoredVocabulary>(
              StoredVocabulary{.name = std::string(name), .entries = table->read});
        } else if (file != source_.attachments.end()) {
          layer.vocabulary = vocabulary_in(*file, StoredVocabulary::Form::users_file);
        }
      }
    }
  }

  // A layer that was given its vocabulary has no weights, so `match` need not have found its object.
  void bind_vocabularies_by_name(LayerId id, NodeId node) {
    Layer& layer = layers_[id];
    if (has_vocabulary(layer)) bind_vocabulary(layer, node);
    std::unordered_map<std::string_view, LayerId> by_name;
    for (const LayerId inner : children_of(layer)) by_name.emplace(layers_[inner].name, inner);
    for (const auto& [number, object] : objects_.numbered(node, "layer-")) {
      if (const auto inner = by_name.extract(saved_name(object))) bind_vocabularies_by_name(inner.mapped(), object);
    }
  }

  void assign(Weight& weight, std::size_t tensor) {
    weight.tensor = tensor;
    bound_[tensor] = true;
  }

  // A model may own variables that no layer uses, but one more in a layer means that its config is another's.
  void refuse_leftovers(NodeId node) {
    for (const NodeId variable : objects_.weights_below(node)) {
      const std::size_t tensor = objects_.tensor_of(variable);
      if (!bound_[tensor]) fail_left_over(source_.tensors[tensor]);
    }
  }

  std::size_t find_weight(const Layer& layer, const Weight& weight, std::optional<NodeId> node) {
    for (const auto owner : {node, objects_.child(node, "cell")}) {
      // Keras 3 hides some variables behind a property.
      for (const std::string& name : {weight.role, "_" + weight.role, weight.name}) {
        const auto variable = objects_.child(owner, name);
        const auto tensor = variable ? objects_[*variable].tensor : std::nullopt;
        if (tensor) return *tensor;
      }
    }
    fail_missing(layer, weight);
  }

  std::optional<NodeId> find_part(const std::string& role, std::optional<NodeId> node) {
    if (!is_one_of(role, {"query", "key", "value", "attention_output"})) return objects_.child(node, role);
    return objects_.child(node, concat("_", role == "attention_output" ? "output" : role, "_dense"));
  }

  // A layer holds a variable under the variable's own name too.
  std::string attribute_holding(NodeId layer, NodeId variable, const std::string& own_name) {
    for (const auto& [name, child] : objects_[layer].children) {
      if (child == variable && name != own_name) return name;
    }
    return own_name;
  }

  void list_weights(Layer& layer, NodeId node) {
    const auto trainable_list = objects_.keras_list(node, "trainable_variables");
    std::unordered_set<NodeId> trainable;
    for (const auto& [number, variable] : objects_.numbered(trainable_list, "")) trainable.insert(variable);
    const std::vector<NodeId> variables = objects_.weights_below(node);
    std::vector<std::string_view> names;
    names.reserve(variables.size());
    for (const NodeId variable : variables) names.emplace_back(objects_[variable].variable_name);
    const std::vector<std::string> paths = weight_paths(layer.name, names);
    for (std::size_t position = 0; position < variables.size(); ++position) {
      Weight& weight = layer.weights.emplace_back();
      weight.role = weight.name = paths[position];
      if (layer.definition) weight.role = attribute_holding(node, variables[position], weight.name);
      // A bare checkpoint does not record which variables are trainable.
      weight.trainable = trainable_list ? trainable.contains(variables[position])
                                        : names[position].find("/moving_") == std::string_view::npos;
      assign(weight, objects_.tensor_of(variables[position]));
    }
    if (!objects_.keras_list(node, "variables")) {
      std::stable_partition(layer.weights.begin(), layer.weights.end(), std::mem_fn(&Weight::trainable));
    }
  }

  // The object of each of a model's layers.
  Nodes match(const Layer& model, const std::vector<LayerId>& inner, std::optional<NodeId> node) {
    if (const auto functional = objects_.child(node, "_functional")) node = functional;
    if (const auto operations = objects_.child(node, "_operations")) return match_keras3(inner, *operations);
    std::vector<NodeId> all;
    std::vector<NodeId> weighted;
    for (const auto& [number, layer] : objects_.numbered(node, "layer-")) all.push_back(layer);
    for (const auto& [number, layer] : objects_.numbered(node, "layer_with_weights-")) weighted.push_back(layer);
    if (auto nodes = match_names(inner, weighted)) return *nodes;
    if (auto nodes = match_positions(inner, all, weighted)) return *nodes;
    return match_weighted(model, inner, weighted);
  }

  [[nodiscard]] bool starts_with_input(const std::vector<LayerId>& inner) const {
    return !inner.empty() && layers_[inner.front()].class_name == "InputLayer";
  }

  Nodes match_keras3(const std::vector<LayerId>& inner, NodeId operations) {
    Nodes nodes(inner.size());
    const std::size_t unlisted = starts_with_input(inner) ? 0 : 1;
    for (const auto& [number, node] : objects_.numbered(operations, "")) {
      if (number - unlisted < nodes.size()) {
        nodes[number - unlisted] = node;
      } else {
        refuse_leftovers(node);
      }
    }
    return nodes;
  }

  // Only a SavedModel records its layers' names.
  std::optional<Nodes> match_names(const std::vector<LayerId>& inner, const std::vector<NodeId>& weighted) {
    std::unordered_map<std::string_view, std::size_t> positions;
    for (std::size_t position = 0; position < inner.size(); ++position) {
      positions.emplace(layers_[inner[position]].name, position);
    }
    Nodes nodes(inner.size());
    for (const NodeId node : weighted) {
      const auto position = positions.extract(saved_name(node));
      if (position.empty()) return std::nullopt;
      nodes[position.mapped()] = node;
    }
    return nodes;
  }

  const std::string& saved_name(NodeId node) {
    const auto [name, is_new] = saved_names_.try_emplace(node);
    if (is_new && !objects_[node].keras_metadata.empty()) {
      name->second = json::parse(objects_[node].keras_metadata, "the metadata of a layer")["name"].text();
    }
    return name->second;
  }

  // Whether a Sequential's InputLayer counts depends on the release, in the config and among the objects alike.
  std::optional<Nodes> match_positions(const std::vector<LayerId>& inner, const std::vector<NodeId>& all,
                                       const std::vector<NodeId>& weighted) {
    Nodes nodes(all.begin(), all.end());
    if (starts_with_input(inner) && nodes.size() + 1 == inner.size()) nodes.emplace(nodes.begin());
    if (!starts_with_input(inner) && nodes.size() == inner.size() + 1) nodes.erase(nodes.begin());
    if (nodes.size() != inner.size()) return std::nullopt;
    const std::unordered_set<std::optional<NodeId>> has_weights(weighted.begin(), weighted.end());
    for (std::size_t position = 0; position < inner.size(); ++position) {
      const Weighted contrary = has_weights.contains(nodes[position]) ? Weighted::no : Weighted::yes;
      if (weightedness(inner[position]) == contrary) return std::nullopt;
    }
    return nodes;
  }

  // As Keras does, allow the architecture to differ in layers without weights.
  Nodes match_weighted(const Layer& model, const std::vector<LayerId>& inner, const std::vector<NodeId>& weighted) {
    std::size_t expected = 0;
    for (const Weighted least : {Weighted::perhaps, Weighted::yes}) {
      Nodes nodes(inner.size());
      expected = 0;
      for (std::size_t position = 0; position < inner.size(); ++position) {
        if (weightedness(inner[position]) < least) continue;
        if (expected < weighted.size()) nodes[position] = weighted[expected];
        ++expected;
      }
      if (expected == weighted.size()) return nodes;
    }
    fail(ErrorCode::unsupported, "model ", quote(model.name), " has ", expected,
         " layers with weights, but the checkpoint has ", weighted.size());
  }

  const Source& source_;
  ObjectWalker objects_;
  std::vector<Layer>& layers_;
  std::vector<bool> bound_;
  std::unordered_map<NodeId, std::string> saved_names_;
};

// The scope that a subclassed or Keras 3 model puts before those of its layers; empty if there is none.
std::string_view model_scope(ObjectWalker& objects, const std::vector<NodeId>& weights) {
  const std::vector<NodeId> models = objects.models();
  if (models.size() == 1 && objects.child(models.front(), "layer_with_weights-0") &&
      objects.weights_below(models.front()).size() == weights.size()) {
    return {};
  }
  std::string_view scope;
  for (const NodeId weight : weights) {
    const auto parts = split(objects[weight].variable_name, '/');
    if (parts.size() == 1) continue;
    if (parts.size() < 3 || (!scope.empty() && parts.front() != scope)) return {};
    scope = parts.front();
  }
  return scope;
}

}  // namespace

void bind_object_graph(Source& source, const ObjectGraph& graph, Architecture& architecture) {
  ObjectBinder(source, graph, architecture).bind_root();
  // Keras's own layers take their constants from the config, or from their weights.
  const bool config_tells_all =
      std::all_of(architecture.layers.begin(), architecture.layers.end(), [](const Layer& layer) {
        return layer.weights_known && layer.kind != Layer::Kind::custom && layer.class_name != "Lambda";
      });
  for (SourceTensor& tensor : source.tensors) {
    const bool in_checkpoint = tensor.source_name.find("/.ATTRIBUTES/") != std::string::npos;
    if (config_tells_all && tensor.role == Role::constant && !in_checkpoint) tensor.role = Role::state;
  }
}

TensorHints name_object_graph(const Source& source, const ObjectGraph& graph) {
  ObjectWalker objects(source, graph);
  const std::vector<NodeId> weights = objects.weights_below(0);
  const std::string_view scope = model_scope(objects, weights);

  std::vector<std::size_t> order;
  std::vector<std::string> names;
  std::unordered_set<std::size_t> listed;
  std::unordered_map<std::string, std::size_t> uses;
  for (const NodeId weight : weights) {
    const std::size_t tensor = objects.tensor_of(weight);
    if (!listed.insert(tensor).second) continue;
    std::string_view name = objects[weight].variable_name;
    if (!scope.empty() && name.starts_with(concat(scope, "/"))) name.remove_prefix(scope.size() + 1);
    const std::string_view layer = name.substr(0, name.find('/'));
    order.push_back(tensor);
    names.push_back(layer == name ? std::string() : concat(layer, "/", weight_path(layer, name)));
    ++uses[names.back()];
  }
  TensorHints hints{.order = order};
  for (std::size_t position = 0; position < order.size(); ++position) {
    const std::string& name = names[position];
    if (!name.empty() && uses[name] == 1) hints.names[order[position]] = name;
  }
  return hints;
}

}  // namespace weightmap::converter::keras
