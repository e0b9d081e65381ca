#include "converter/src/frontends/keras/shape_check.h"

#include <algorithm>

#include "converter/src/frontends/keras/config/saved_arguments.h"
#include "converter/src/frontends/keras/layers/layer_classes.h"

namespace weightmap::converter::lowering {
namespace {

bool can_be_equal(const keras::RecordedShape& recorded, const Shape& lowered) {
  return std::ranges::equal(recorded, lowered, [](std::int64_t first, std::int64_t second) {
    return first == kAnyLength || second == kUnknown || first == second;
  });
}

bool may_lack_option(const keras::Architecture& architecture, const keras::Layer& layer) {
  if (layer.definition) return true;
  if (const auto inner = layer.part("layer")) return may_lack_option(architecture, architecture.layers[*inner]);
  const keras::ClassDescription* description = find_layer_class(layer.class_name);
  return description != nullptr && description->recover != nullptr;
}

/// Keras 3 records shapes for these that their results do not have, and so for all that follows them.
bool misrecords_shape(const keras::Architecture& architecture, const keras::Layer& layer) {
  if (layer.graph) {
    return std::ranges::any_of(layer.graph->layers, [&](keras::LayerId id) {
      return misrecords_shape(architecture, architecture.layers[id]);
    });
  }
  const std::string_view mode = layer.options["output_mode"].text();
  return layer.class_name == "TextVectorization" || (!mode.empty() && mode != "int");
}

}  // namespace

void ShapeCheck::note_input(const keras::Call& input, const Value& given) {
  const auto declared = keras::read_shape(architecture_.layers[input.layer].options["batch_shape"]);
  if (!declared || !can_be_equal(*declared, given.shape)) records_apply_ = false;
}

void ShapeCheck::check(const keras::Argument& argument, const Operand& operand) {
  for (std::size_t i = 0; i < argument.items.size(); ++i) check(argument.items[i], operand.items[i]);
  if (!records_apply_ || !argument.shape || operand.tensor == nullptr) return;
  const Value& lowered = operand.tensor->value;
  if (can_be_equal(*argument.shape, lowered.shape)) {
    in_doubt_ = false;
  } else if (model_.last_call_is_output && !in_doubt_) {
    // A Sequential records the shape that each layer was first built for, perhaps as part of another model.
    records_apply_ = false;
  } else {
    const keras::Layer& producer = architecture_.layers[model_.calls[argument.tensor.call].layer];
    if (producer.definition) {
      refuse("the config records shape ", shape_text(*argument.shape), " for the result of layer ",
             quote(producer.name), ", but its definition gives ", shape_text(lowered.shape));
    }
    refuse("the config records shape ", shape_text(*argument.shape), " for the result of layer ", quote(producer.name),
           ", but the saved options give ", shape_text(lowered.shape),
           "; if Keras left an option out of the file, add it to the JSON and pass that as --architecture");
  }
}

void ShapeCheck::note_call(const keras::Call& call) {
  records_apply_ = records_apply_ && !misrecords_shape(architecture_, architecture_.layers[call.layer]);
  in_doubt_ = in_doubt_ || may_lack_option(architecture_, architecture_.layers[call.layer]);
}

}  // namespace weightmap::converter::lowering
