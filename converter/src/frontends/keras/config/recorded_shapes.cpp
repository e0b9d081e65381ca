#include "converter/src/frontends/keras/config/recorded_shapes.h"

#include "converter/src/frontends/keras/config/words.h"

namespace weightmap::converter::keras {
namespace {

using RecordedShapes = std::vector<std::optional<RecordedShape>>;

void note_shapes(const Argument& argument, RecordedShapes& results) {
  if (argument.shape && argument.tensor.output == 0) results[argument.tensor.call] = argument.shape;
  for (const Argument& item : argument.items) note_shapes(item, results);
}

/// The usual layers that keep their input's shape, but have no weights and so may record none in a Sequential.
bool keeps_shape(const Layer& layer) {
  return layer.class_name.find("Dropout") != std::string::npos ||
         is_one_of(layer.class_name, {"Activation", "ReLU", "LeakyReLU", "ELU", "Softmax", "GaussianNoise", "Identity",
                                      "Rescaling", "ActivityRegularization"});
}

/// For each call, the shape of its first result as the calls that use it record it.
RecordedShapes result_shapes(const Architecture& architecture, const Graph& graph) {
  RecordedShapes results(graph.calls.size());
  for (std::size_t i = graph.calls.size(); i-- > 0;) {
    const Call& call = graph.calls[i];
    const bool takes_tensor = !call.args.empty() && call.args.front().kind == Argument::Kind::tensor;
    if (takes_tensor && results[i] && keeps_shape(architecture.layers[call.layer])) {
      results[call.args.front().tensor.call] = results[i];
    }
    for (const Argument& argument : call.args) note_shapes(argument, results);
    for (const Keyword& keyword : call.kwargs) note_shapes(keyword.value, results);
  }
  return results;
}

class OptionRecovery {
 public:
  OptionRecovery(Architecture& architecture, FindClass find_class)
      : architecture_(architecture), find_class_(find_class) {}

  void recover_graph(const Graph& graph) {
    const RecordedShapes results = result_shapes(architecture_, graph);
    for (std::size_t i = 0; i < graph.calls.size(); ++i) {
      const Call& call = graph.calls[i];
      const std::optional<RecordedShape> input = call.args.empty() ? std::nullopt : call.args.front().shape;
      if (const std::optional<RecordedShape>& result = results[i]; input && result)
        recover(call.layer, *input, *result);
    }
  }

 private:
  void recover(LayerId id, RecordedShape input, RecordedShape result) {
    Layer& layer = architecture_.layers[id];
    if (layer.kind != Layer::Kind::builtin || !layer.problem.empty()) return;
    if (const auto inner = layer.part("layer"); inner && input.size() > 1 && result.size() > 1) {
      input.erase(input.begin() + 1);  // A TimeDistributed's layer sees no axis of steps.
      result.erase(result.begin() + 1);
      return recover(*inner, std::move(input), std::move(result));
    }
    const ClassDescription* description = find_class_(layer.class_name);
    if (description != nullptr && description->recover != nullptr) description->recover(layer, input, result);
  }

  Architecture& architecture_;
  FindClass find_class_;
};

}  // namespace

void recover_unsaved_options(Architecture& architecture, FindClass find_class) {
  OptionRecovery recovery(architecture, find_class);
  for (const Layer& layer : architecture.layers) {
    if (layer.graph) recovery.recover_graph(*layer.graph);
  }
}

}  // namespace weightmap::converter::keras
