#include "converter/src/frontends/keras/config/feature_space.h"

#include <map>

#include "runtime/src/base/message.h"

namespace weightmap::converter::keras {
namespace {

class FeatureSpaceReader {
 public:
  FeatureSpaceReader(const Architecture& architecture, const LayerReader& reader, Graph& graph)
      : architecture_(architecture), reader_(reader), graph_(graph) {}

  void read(const json::Value& config) {
    // Keras stores the preprocessors in the order of the config, but joins their results in that of their names.
    std::map<std::string, std::pair<LayerId, const json::Value*>> preprocessors;
    for (const auto& [name, feature] : config.at("features").as_object()) {
      graph_.layers.push_back(reader_.read(feature.at("config").at("preprocessor"), 1));
      preprocessors[name] = {graph_.layers.back(), &feature.at("config")};
    }
    for (const auto& [name, preprocessor] : preprocessors) {
      const auto& [id, feature] = preprocessor;
      const std::size_t input = add_input(name, feature->at("dtype").as_string());
      features_[name] = {call(id, {input}), is_one_hot(*feature)};
    }
    if (config["crosses"].is_array()) {
      for (const json::Value& cross : config["crosses"].as_array()) add_cross(cross.at("config"));
    }
    add_outputs(config.at("output_mode").as_string());
  }

 private:
  struct Result {
    std::size_t call = 0;
    bool one_hot = false;
  };

  static bool is_one_hot(const json::Value& config) { return config["output_mode"].text() == "one_hot"; }

  LayerId add_layer(std::string_view class_name, std::string name, json::Object options, std::string dtype = {}) {
    Layer layer;
    layer.class_name = layer.saved_class_name = class_name;
    layer.name = std::move(name);
    layer.dtype = std::move(dtype);
    layer.options = std::move(options);
    return reader_.add(std::move(layer));
  }

  std::size_t call(LayerId id, const std::vector<std::size_t>& producers) {
    Argument list{.kind = Argument::Kind::list};
    for (const std::size_t producer : producers) list.items.push_back(tensor_argument(producer));
    Call& added = graph_.calls.emplace_back();
    added.layer = id;
    if (!producers.empty()) added.args.push_back(producers.size() == 1 ? list.items.front() : list);
    return graph_.calls.size() - 1;
  }

  std::size_t add_input(const std::string& name, const std::string& dtype) {
    // Keras 3 declares int32, but a FeatureSpace that is called casts nothing.
    const json::Object options{{"batch_shape", json::Array{json::Value(), 1}}};
    const std::size_t input = call(add_layer("InputLayer", name, options, dtype == "int32" ? "int64" : dtype), {});
    graph_.inputs.push_back({name, {input, 0}});
    return input;
  }

  void add_cross(const json::Value& cross) {
    std::string name;
    std::vector<std::size_t> producers;
    for (const json::Value& feature : cross.at("feature_names").as_array()) {
      const auto found = features_.find(feature.as_string());
      if (found == features_.end()) fail(ErrorCode::damaged, "there is no feature ", quote(feature.text()));
      name += concat(producers.empty() ? "" : "_X_", found->first);
      producers.push_back(found->second.call);
    }
    const LayerId crossing = add_layer("HashedCrossing", name, {{"num_bins", cross.at("crossing_dim")}});
    crosses_[name] = {call(crossing, producers), is_one_hot(cross)};
  }

  std::size_t encoded(const std::string& name, const Result& result) {
    if (!result.one_hot) return result.call;
    const json::Value& options = architecture_.layers[graph_.calls[result.call].layer].options;
    for (const std::string_view key : {"vocabulary_size", "num_tokens", "num_bins"}) {
      if (options[key].is_null()) continue;
      return call(add_layer("CategoryEncoding", name + "_one_hot", {{"num_tokens", options[key]}}), {result.call});
    }
    fail(ErrorCode::unsupported, "the config does not tell how many values its feature ", quote(name),
         " has; adapt it before it is saved");
  }

  void add_outputs(std::string_view mode) {
    std::vector<std::size_t> in_order;
    std::map<std::string, std::size_t> by_name;
    for (const auto* results : {&features_, &crosses_}) {
      for (const auto& [name, result] : *results) by_name[name] = in_order.emplace_back(encoded(name, result));
    }
    if (mode == "dict") {
      for (const auto& [name, result] : by_name) graph_.outputs.push_back({name, {result, 0}});
    } else if (mode == "concat") {
      graph_.outputs.push_back({"features", {call(add_layer("Concatenate", "features", {}), in_order), 0}});
    } else {
      fail(ErrorCode::unsupported, "option 'output_mode' = ", quote(mode), " is not supported");
    }
  }

  const Architecture& architecture_;
  const LayerReader& reader_;
  Graph& graph_;
  std::map<std::string, Result> features_;
  std::map<std::string, Result> crosses_;
};

}  // namespace

void read_feature_space(const Architecture& architecture, const json::Value& config, const LayerReader& reader,
                        Graph& graph) {
  FeatureSpaceReader(architecture, reader, graph).read(config);
}

}  // namespace weightmap::converter::keras
