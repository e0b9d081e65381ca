// Binds, lowers and runs a Keras config. An input is JSON: the "model", the "keras" version that wrote it, and either
// the "weights" as shapes by name or the "source" fixture that has them.
#include <weightmap/weightmap.h>

#include <map>
#include <set>

#include "converter/src/frontends/keras/lower.h"
#include "converter/src/io/json/json.h"
#include "converter/src/readers/detect.h"
#include "converter/src/source/source_limits.h"
#include "runtime/src/base/message.h"
#include "tests/fuzz/exercise.h"
#include "tests/fuzz/json_mutator.h"
#include "tests/support/bound_source.h"
#include "tests/support/files.h"

namespace weightmap::fuzz {
namespace {

using namespace converter;

const std::map<std::string, Source, std::less<>>& sources_with_structure() {
  static const auto sources = [] {
    std::map<std::string, Source, std::less<>> found;
    for (const char* folder : {"binding", "tensorflow"}) {
      for (const auto& path : fixtures_in(folder, {".h5", ".keras", "model.model"})) {
        Source source = open_source(path);
        if (source.config) found.emplace(path.lexically_relative(test::fixture("")), std::move(source));
      }
    }
    return found;
  }();
  return sources;
}

Source source_of(const json::Value& input) {
  constexpr std::uint64_t kLargestWeight = 64 << 10;
  const auto named = sources_with_structure().find(input["source"].text());
  if (named != sources_with_structure().end()) return named->second;
  Source source;
  for (const json::Member& weight : input.at("weights").as_object()) {
    SourceTensor& tensor = source.tensors.emplace_back(SourceTensor{.name = weight.key, .source_name = weight.key});
    for (const json::Value& length : weight.value.as_array()) tensor.shape.push_back(length.as_integer());
    const std::uint64_t size = checked_size(tensor, "input");
    if (size > kLargestWeight) fail(ErrorCode::cancelled, "enough");
    tensor.stream = stream_of(std::vector(size, std::byte{0x3E}));
  }
  return source;
}

void run_config(std::string_view text) {
  const json::Value input = json::parse(text, "input");
  Source source = source_of(input);
  source.config = KerasConfig{json::write(input["model"]), input.at("keras").as_string(), "tensorflow"};
  const keras::Binding binding = test::bind_and_arrange(source);
  if (!binding.architecture) return;
  predict_with_lowered(source.tensors, lowering::lower(*binding.architecture, source.tensors));
}

void collect_strings(const json::Value& value, std::set<std::string, std::less<>>& strings) {
  if (value.is_string()) strings.insert(value.as_string());
  if (value.is_array()) {
    for (const json::Value& item : value.as_array()) collect_strings(item, strings);
  } else if (value.is_object()) {
    for (const json::Member& member : value.as_object()) collect_strings(member.value, strings);
  }
}

// A functional model cut down to the layers that one output mentions, directly or not.
json::Value input_for_output(const Source& bound, const json::Value& model, const json::Value& output) {
  std::set<std::string, std::less<>> needed;
  collect_strings(output, needed);
  json::Array layers = model["config"]["layers"].as_array();
  for (auto layer = layers.rbegin(); layer != layers.rend(); ++layer) {
    if (needed.contains((*layer)["name"].text())) collect_strings((*layer)["inbound_nodes"], needed);
  }
  std::erase_if(layers, [&](const json::Value& layer) { return !needed.contains(layer["name"].text()); });
  for (json::Value& layer : layers) {
    std::erase_if(layer.find("config")->as_object(), [](const json::Member& option) {
      return option.key.ends_with("izer") || option.key.ends_with("constraint");  // Only training reads these.
    });
  }
  json::Array inputs = model["config"]["input_layers"].as_array();
  std::erase_if(
      inputs, [&](const json::Value& port) { return port.is_array() && !needed.contains(port.as_array()[0].text()); });
  json::Object weights;
  for (const SourceTensor& tensor : bound.tensors) {
    if (!needed.contains(tensor.name.substr(0, tensor.name.find('/')))) continue;
    weights.push_back({tensor.name, json::Array(tensor.shape.begin(), tensor.shape.end())});
  }
  const json::Object config = {
      {"name", "m"}, {"layers", layers}, {"input_layers", inputs}, {"output_layers", json::Array(1, output)}};
  return json::Object{{"keras", bound.keras_version},
                      {"weights", weights},
                      {"model", json::Object{{"class_name", model["class_name"]}, {"config", config}}}};
}

Seeds config_seeds() {
  Seeds all;
  for (const auto& [name, source] : sources_with_structure()) {
    const json::Value model = json::parse(source.config->json, name);
    all.push_back(json::write(json::Object{{"keras", source.keras_version}, {"source", name}, {"model", model}}));
  }
  for (const auto& path : fixtures_in("layers", {".h5", ".keras"})) {
    Source source = open_source(path);
    test::bind_and_arrange(source);
    const json::Value model = json::parse(source.config.value().json, path.native());
    if (!model["config"]["output_layers"].is_array()) continue;
    for (const json::Value& output : model["config"]["output_layers"].as_array()) {
      all.push_back(json::write(input_for_output(source, model, output)));
    }
  }
  return all;
}

}  // namespace

constexpr Target kKerasConfig{"keras_config", run_config, config_seeds, mutate_json};

}  // namespace weightmap::fuzz
