#include "converter/src/frontends/keras/calls/operators.h"

#include <algorithm>

#include "converter/src/frontends/keras/calls/dialects.h"
#include "converter/src/frontends/keras/calls/node_attributes.h"
#include "converter/src/frontends/keras/config/words.h"

namespace weightmap::converter::lowering {
namespace {

/// Functions of other modules, such as `compat.v1.where` and `experimental.numpy.sum`, keep theirs, as they differ.
std::string_view without_module(std::string_view function) {
  for (const std::string_view module : {"math.", "nn.", "linalg.", "__operators__."}) {
    if (function.starts_with(module)) return function.substr(module.size());
  }
  return function;
}

}  // namespace

KerasTensors lower_operator(ModelContext& context, const keras::Layer& layer, CallArguments arguments) {
  Dialect dialect;
  std::string_view name = layer.class_name;
  json::Object attributes;
  const json::Object* settings = &attributes;
  LayerOptions options(layer.options);
  if (name == "TensorFlowOpLayer") {
    dialect = tensorflow_nodes();
    const json::Value& node_def = options.take("node_def");
    name = node_def["op"].text();
    attributes = node_attributes(node_def);
    options.ignore("constants");  // They are among the arguments.
  } else if (name == "TFOpLambda" || name == "SlicingOpLambda") {
    dialect = tensorflow_functions();
    name = options.text("function");
  } else if (context.quirks.has(quirk::saves_keras_operations)) {
    dialect = keras_operations();
    settings = &layer.options.as_object();
    options.ignore_all();  // They are checked as arguments.
  }
  const auto adapter = std::ranges::find(dialect, without_module(name), &NamedAdapter::name);
  if (adapter == dialect.end()) refuse("operator ", quote(name), " is not supported");
  options.refuse_unread();
  if (arguments.blocked) throw Blocked();

  context.graph.count_work(settings->size());
  for (const auto& [key, setting] : *settings) {
    const bool wrapped = keras::is_one_of(setting["class_name"].text(), {"__numpy__", "__tensor__"});
    if (!key.empty()) arguments.add(key, Operand::of(wrapped ? setting["config"]["value"] : setting));
  }
  arguments.ignore("name");
  OperatorCall call(context.graph, context.quirks, std::move(arguments));
  KerasTensors results = adapter->lower(call);
  call.arguments.refuse_unread();
  return results;
}

}  // namespace weightmap::converter::lowering
