#include "converter/src/frontends/keras/inner_layers/fed_layer.h"

#include <algorithm>

#include "converter/src/frontends/keras/config/python_values.h"
#include "converter/src/frontends/keras/config/saved_arguments.h"
#include "converter/src/frontends/keras/model_inputs.h"
#include "converter/src/graph/option_text.h"

namespace weightmap::converter::lowering {
namespace {

bool makes_mask(const keras::Layer& layer) {
  return layer.class_name == "Masking" || keras::is_truthy(layer.options["mask_zero"]) ||
         (layer.class_name == "Lambda" && !layer.options["mask"].is_null());
}

/// Gathers what the config says of one tensor, from the calls that read it.
class Records {
 public:
  Records(const keras::Architecture& architecture, const keras::ChosenCall& fed)
      : layers_(architecture.layers), tensor_{fed.route.back(), fed.result.value()} {
    const keras::Graph* graph = &architecture.root().graph.value();
    for (std::size_t i = 0; i + 1 < fed.route.size(); ++i)
      graph = &layers_[graph->calls[fed.route[i]].layer].graph.value();
    read_input_layer(layers_[graph->calls[tensor_.call].layer]);
    for (const keras::Call& call : graph->calls) {
      for (const keras::Argument& argument : call.args) read_use(argument, layers_[call.layer]);
      for (const keras::Keyword& keyword : call.kwargs) read_use(keyword.value, layers_[call.layer]);
    }
  }

  std::optional<Shape> shape;
  std::optional<DType> dtype;

 private:
  void read_input_layer(const keras::Layer& layer) {
    if (layer.class_name != "InputLayer") return;
    if (!shape) shape = keras::read_shape(layer.options["batch_shape"]);
    if (!dtype) dtype = find_dtype(layer.dtype);
  }

  void read_use(const keras::Argument& argument, const keras::Layer& reader) {
    for (const keras::Argument& item : argument.items) read_use(item, reader);
    if (argument.kind != keras::Argument::Kind::tensor || argument.tensor.call != tensor_.call ||
        argument.tensor.output != tensor_.output) {
      return;
    }
    if (!shape) shape = argument.shape;
    if (!dtype) dtype = find_dtype(argument.value.text());
    if (reader.graph && reader.graph->inputs.size() == 1) {
      read_input_layer(layers_[reader.graph->calls[reader.graph->inputs.front().tensor.call].layer]);
    }
    if (!dtype && reader.class_name == "Embedding") dtype = DType::i32;
  }

  const std::vector<keras::Layer>& layers_;
  keras::TensorRef tensor_;
};

TensorOutline recorded_outline(const keras::Architecture& architecture, const keras::ChosenCall& fed) {
  const Records records(architecture, fed);
  TensorOutline outline{records.dtype.value_or(DType::f32), fed.shape.value_or(records.shape.value_or(Shape()))};
  if (outline.shape.empty()) {
    refuse("the file does not give the shape of ", quote(fed.name), "; give it as in ",
           shell_option("--input-node", fed.name + "[?,28,28]"));
  }
  if (!needs_declared_batch(architecture)) outline.shape.front() = kUnknown;
  if (std::ranges::any_of(architecture.layers, makes_mask)) outline.mask_rank = std::ssize(outline.shape) - 1;
  return outline;
}

}  // namespace

KerasTensor declare_fed_layer(ModelContext& context, const keras::ChosenCall& fed,
                              const std::optional<TensorOutline>& computed, DoubtfulMasks& doubts) {
  const TensorOutline outline = computed ? *computed : recorded_outline(context.architecture, fed);
  if (fed.shape && fed.shape->size() != outline.shape.size()) {
    refuse("--input-node gives ", quote(fed.name), " the shape ", shape_text(*fed.shape), ", but it has ",
           shape_text(outline.shape));
  }
  KerasTensor tensor = context.graph.input(fed.name, outline.dtype, fed.shape.value_or(outline.shape));
  if (outline.mask_rank > 0) {
    tensor.mask = doubts.mask_for(tensor.value, std::min(outline.mask_rank, tensor.value.rank()),
                                  concat("a later layer uses the mask of ", quote(fed.name),
                                         ", which cannot be fed: feed a layer before the one that makes the mask"));
  }
  return tensor;
}

}  // namespace weightmap::converter::lowering
