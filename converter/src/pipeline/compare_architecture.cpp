// One model has a different config in each format, so two configs are compared by the graphs that they lower to.
#include "converter/src/pipeline/compare_architecture.h"

#include <algorithm>
#include <memory>

#include "converter/src/frontends/keras/bind.h"
#include "converter/src/frontends/keras/lower.h"
#include "converter/src/pipeline/tensor_pairing.h"
#include "converter/src/source/arrangement.h"
#include "runtime/src/base/message.h"
#include "schema/graph_generated.h"

namespace weightmap::converter {
namespace {

struct BoundModel {
  std::optional<keras::Architecture> architecture;
  lowering::Lowered lowered;
};

BoundModel bind_and_lower(Source source, const std::optional<KerasConfig>& given) {
  keras::Binding binding = keras::bind(source, given);
  if (!binding.architecture) return {};
  binding.renumber(arrange_tensors(source, binding.hints, TrainingState::drop).positions);
  lowering::Lowered lowered = lowering::lower(*binding.architecture, source.tensors);
  return {std::move(binding.architecture), std::move(lowered)};
}

// Keras makes up names, so those of layers and ports may differ in one model that was built twice.
std::vector<std::uint8_t> without_names(const std::vector<std::uint8_t>& serialised) {
  const std::unique_ptr<schema::GraphT> graph(schema::GetGraph(serialised.data())->UnPack());
  for (const auto& operation : graph->operations) operation->name.clear();
  for (const auto& port : graph->inputs) port->name.clear();
  for (const auto& port : graph->outputs) port->name.clear();
  flatbuffers::FlatBufferBuilder builder;
  builder.Finish(schema::Graph::Pack(builder, graph.get()));
  return {builder.GetBufferPointer(), builder.GetBufferPointer() + builder.GetSize()};
}

// An option such as BatchNormalization's epsilon shows only in the values of a derived tensor.
bool same_graph(const lowering::Lowered& left, const lowering::Lowered& right,
                const std::function<void()>& keep_alive) {
  const auto hash = [&](const SourceTensor& tensor) { return hash_of(tensor, keep_alive); };
  return !left.graph.empty() && !right.graph.empty() && without_names(left.graph) == without_names(right.graph) &&
         std::ranges::equal(left.derived, right.derived, {}, hash, hash);
}

// Only options that both have are compared, since not every format saves all.
std::string option_difference(const keras::Layer& stored, const keras::Layer& original) {
  if (!stored.options.is_object()) return "";
  for (const auto& [key, value] : stored.options.as_object()) {
    const json::Value* other = original.options.find(key);
    if (other == nullptr || *other == value) continue;
    return concat("layer ", quote(stored.name), " has ", printable(key), ' ', json::excerpt(value), ", but ",
                  json::excerpt(*other), " in the source");
  }
  return "";
}

// Not every format lists a Sequential's InputLayer.
std::vector<const keras::Layer*> computing_layers(const keras::Architecture& architecture) {
  std::vector<const keras::Layer*> layers;
  for (const keras::Layer& layer : architecture.layers) {
    if (!layer.graph && layer.class_name != "InputLayer") layers.push_back(&layer);
  }
  return layers;
}

std::string layer_difference(const keras::Architecture& stored, const keras::Architecture& original) {
  const auto ours = computing_layers(stored);
  const auto theirs = computing_layers(original);
  for (std::size_t i = 0; i < std::min(ours.size(), theirs.size()); ++i) {
    if (ours[i]->class_name != theirs[i]->class_name) {
      return concat("layer ", quote(ours[i]->name), " is of the class ", quote(ours[i]->class_name), ", but of ",
                    quote(theirs[i]->class_name), " in the source");
    }
    if (std::string how = option_difference(*ours[i], *theirs[i]); !how.empty()) return how;
  }
  return ours.size() == theirs.size() ? "" : concat("it has ", ours.size(), " layers, and the source ", theirs.size());
}

}  // namespace

std::string architecture_difference(const KerasConfig& stored, const Source& source,
                                    const std::function<void()>& keep_alive) {
  if (stored.json == source.config->json && stored.keras_version == source.config->keras_version) return "";
  const BoundModel original = bind_and_lower(source, std::nullopt);
  BoundModel ours;
  try {
    ours = bind_and_lower(source, stored);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::damaged) throw;
    return original.architecture ? "it does not fit the source's weights" : "";
  }
  if (!ours.architecture || !original.architecture) {
    return ours.architecture || original.architecture ? "only one of the two configs can be read" : "";
  }
  std::string how = layer_difference(*ours.architecture, *original.architecture);
  if (ours.lowered.graph.empty() && original.lowered.graph.empty()) return how;
  if (same_graph(ours.lowered, original.lowered, keep_alive)) return "";
  return how.empty()
             ? "its inputs or the connections of its layers differ, or two releases of Keras compute them differently"
             : how;
}

}  // namespace weightmap::converter
