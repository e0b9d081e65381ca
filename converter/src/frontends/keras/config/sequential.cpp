#include "converter/src/frontends/keras/config/sequential.h"

#include <unordered_map>

#include "converter/src/frontends/keras/config/python_values.h"
#include "converter/src/frontends/keras/config/saved_arguments.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter::keras {
namespace {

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

/// Whether the input shape of a Sequential with at least one layer comes from a batch, and not from its author.
bool has_observed_shape(const json::Value& sequential, Generation generation) {
  const json::Array& entries = layer_entries(sequential["config"]);
  if (entries.front()["class_name"].text() != "InputLayer") return find_input_config(sequential) == nullptr;
  const json::Value& input = entries.front()["config"];
  if (generation == Generation::keras3) {  // It keeps the size of that batch too, which an author seldom declares.
    const std::optional<RecordedShape> shape = read_shape(input["batch_shape"]);
    return shape && !shape->empty() && shape->front() != kAnyLength;
  }
  // tf.keras names the InputLayer that it supplies after the first layer, which holds the shape if it was declared.
  return entries.size() > 1 && input["name"].text() == concat(entries[1]["config"]["name"].text(), "_input") &&
         find_input_config(entries[1]) == nullptr;
}

class SequentialReader {
 public:
  SequentialReader(const Architecture& architecture, const LayerReader& reader, Graph& graph)
      : architecture_(architecture), reader_(reader), graph_(graph) {}

  std::string read(const json::Value& sequential) {
    graph_.last_call_is_output = true;
    if (const std::optional<std::size_t> last = read_chain(sequential, 1)) {
      graph_.outputs.push_back({architecture_.layers[graph_.calls[*last].layer].name, {*last, 0}});
      graph_.input_shape_was_observed =
          graph_.inputs.size() == 1 && has_observed_shape(sequential, architecture_.release.generation);
    }
    return std::move(problem_);
  }

 private:
  /// Appends the calls of a Sequential and returns the last. Before Keras 2.2 one could start with a Merge of other
  /// Sequentials, whose layers then count as its own.
  std::optional<std::size_t> read_chain(const json::Value& sequential, std::size_t depth) {
    std::optional<std::size_t> last;
    for (const json::Value& entry : layer_entries(sequential["config"])) {
      const LayerId id = read_chain_layer(entry, depth);
      Call call;
      call.layer = id;
      if (last) {
        if (yields_several(graph_.calls[*last].layer)) problem_ = "a layer inside it has several outputs";
        call.args.push_back(tensor_argument(*last));
      } else if (entry["class_name"].text() == "Merge" && entry["config"].contains("layers")) {
        call.args.push_back(read_branches(entry["config"]["layers"], depth + 1));
      } else if (architecture_.layers[id].class_name == "InputLayer") {
        graph_.inputs.push_back({architecture_.layers[id].name, {graph_.calls.size(), 0}});
      } else {
        call.args.push_back(tensor_argument(supply_input(sequential, id)));
      }
      if (architecture_.release.generation == Generation::keras3 && !call.args.empty()) {
        call.args.front().shape = read_shape(entry["build_config"]["input_shape"]);
      }
      last = graph_.calls.size();
      graph_.calls.push_back(std::move(call));
    }
    return last;
  }

  LayerId read_chain_layer(const json::Value& entry, std::size_t depth) {
    const std::string name(entry["config"]["name"].text());
    const bool may_merge = architecture_.release.generation <= Generation::keras2 && !name.empty();
    if (may_merge && merged_layers_.contains(name)) return merged_layers_[name];
    const LayerId id = reader_.read(entry, depth);
    if (may_merge) merged_layers_[name] = id;
    graph_.layers.push_back(id);
    return id;
  }

  Argument read_branches(const json::Value& branches, std::size_t depth) {
    Argument merged;
    merged.kind = Argument::Kind::list;
    for (const json::Value& branch : branches.as_array()) {
      const std::optional<std::size_t> last =
          branch["class_name"].text() == "Sequential" ? read_chain(branch, depth) : std::nullopt;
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
  std::size_t supply_input(const json::Value& sequential, LayerId first) {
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
      if (shape.is_array() && !shape.as_array().empty()) shape.as_array().front() = {};  // Any batch size will do.
    }
    const Layer& reader = architecture_.layers[first];
    const bool splits_text = reader.class_name == "TextVectorization";
    if (splits_text || (reader.class_name == "StringLookup" && !is_truthy(reader.options["invert"]))) {
      input.dtype = "string";
      if (splits_text && shape.is_null()) shape = json::Array(1);
    }
    input.options.set("batch_shape", std::move(shape));
    graph_.inputs.push_back({input.name, {graph_.calls.size(), 0}});
    graph_.calls.emplace_back().layer = reader_.add(std::move(input));
    return graph_.calls.size() - 1;
  }

  const Architecture& architecture_;
  const LayerReader& reader_;
  Graph& graph_;
  std::string problem_;
  std::unordered_map<std::string, LayerId> merged_layers_;  ///< The branches of a Merge may share layers.
};

}  // namespace

Argument tensor_argument(std::size_t call) {
  Argument argument;
  argument.kind = Argument::Kind::tensor;
  argument.tensor.call = call;
  return argument;
}

std::string read_sequential(const Architecture& architecture, const json::Value& entry, const LayerReader& reader,
                            Graph& graph) {
  return SequentialReader(architecture, reader, graph).read(entry);
}

}  // namespace weightmap::converter::keras
