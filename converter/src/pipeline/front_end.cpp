#include "converter/src/pipeline/front_end.h"

#include <algorithm>

#include "converter/src/frontends/keras/lower.h"
#include "converter/src/frontends/tensorflow/lower.h"
#include "converter/src/frontends/tensorflow/outline.h"
#include "converter/src/pipeline/command_text.h"
#include "converter/src/pipeline/signature_check.h"
#include "converter/src/readers/tensorflow/parse_error.h"

namespace weightmap::converter {
namespace {

namespace tf = lowering::tf;

void note_other_float(FrontEndResult& result, DType dtype) {
  result.notes.push_back(concat("the model computes in ", dtype, ", but weightmap computes it in float32"));
  result.metadata.emplace_back(concat("source_computes_in_", dtype), "true");
}

bool computes_in_float64(const keras::Architecture& architecture) {
  return std::ranges::any_of(architecture.layers, [](const keras::Layer& layer) { return layer.dtype == "float64"; });
}

FrontEndResult from_keras(const Source& source, const keras::Binding& binding, const ConvertOptions& options) {
  FrontEndResult result{.lowered = binding.architecture ? lowering::lower(*binding.architecture, source.tensors)
                                                        : lowering::Lowered{.reasons = {binding.reason}}};
  if (!result.lowered.misfit.empty() && !options.architecture.empty()) {
    keras::fail_weights_do_not_fit(source, result.lowered.misfit);
  }
  if (!result.lowered.graph.empty() && computes_in_float64(*binding.architecture)) note_other_float(result, DType::f64);
  return result;
}

FrontEndResult from_graph(const Source& source, tf::Program& program, const tf::GraphOptions& options) {
  tf::LoweredGraph graph;
  try {
    graph = tf::lower_graph(program, options);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::invalid_argument) throw;
    fail(error.code(), printable(source.path.native()), ": ", error.what());
  }
  FrontEndResult result{std::move(graph.lowered), graph.signature, {}, std::move(graph.notes)};
  if (!graph.signature.empty()) result.metadata.emplace_back("signature", graph.signature);
  for (const DType dtype : graph.other_floats) note_other_float(result, dtype);
  if (graph.working_options) result.working_options = options_text(*graph.working_options);
  return result;
}

// For a SavedModel that has both. Either way, a result that may surprise is said to be so.
FrontEndResult from_config_or_signature(const Source& source, keras::Binding& binding, tf::Program& program) {
  const SignatureCheck check =
      binding.architecture ? check_signature(program, *binding.architecture) : SignatureCheck();
  FrontEndResult keras =
      check.omission.empty() ? from_keras(source, binding, {}) : FrontEndResult{{.reasons = {check.omission}}};
  if (!keras.lowered.graph.empty()) {
    if (!check.warning.empty()) {
      keras.notes.push_back(check.warning);
      keras.metadata.emplace_back("signature_note", check.warning);
    }
    return keras;
  }
  FrontEndResult graph =
      from_graph(source, program, check.omission.empty() ? tf::GraphOptions() : check.in_keras_order);
  if (graph.lowered.graph.empty()) {
    graph.lowered.reasons = lowering::joined(keras.lowered.reasons, graph.lowered.reasons);
  } else if (!check.omission.empty()) {
    graph.notes.push_back(check.omission + ", so the signature is run");
  }
  return graph;
}

FrontEndResult choose_and_lower(const Source& source, keras::Binding& binding, std::span<const SourceTensor> dropped,
                                const ConvertOptions& options, const std::function<void()>& keep_alive) {
  const tf::GraphOptions chosen{options.signature, options.input_nodes, options.output_nodes, options.fix};
  const bool asks_for_graph = chosen != tf::GraphOptions();
  if (asks_for_graph && !source.graph) {
    fail(ErrorCode::invalid_argument, printable(source.path.native()), ": holds no TensorFlow graph, to which ",
         "--signature, --input-node, --output-node and --fix apply");
  }
  if (!source.graph || (!asks_for_graph && !options.architecture.empty())) return from_keras(source, binding, options);
  const bool has_config = source.config && !asks_for_graph;
  try {
    tf::Program program(source, dropped, keep_alive);
    return has_config ? from_config_or_signature(source, binding, program) : from_graph(source, program, chosen);
  } catch (const tensorflow::ParseError& error) {
    FrontEndResult result = has_config ? from_keras(source, binding, options) : FrontEndResult();
    (result.lowered.graph.empty() ? result.lowered.reasons : result.notes)
        .push_back(concat("the TensorFlow graph cannot be read: ", error.what()));
    return result;
  }
}

bool holds_python_code(const Source& source, const keras::Binding& binding) {
  if (!binding.architecture) return source.config && binding.reason.find("custom") != std::string::npos;
  return std::ranges::any_of(binding.architecture->layers, [](const keras::Layer& layer) {
    return layer.kind == keras::Layer::Kind::custom || layer.class_name == "Lambda";
  });
}

}  // namespace

FrontEndResult lower_source(const Source& source, keras::Binding& binding, std::span<const SourceTensor> dropped,
                            const ConvertOptions& options, const std::function<void()>& keep_alive) {
  FrontEndResult result = choose_and_lower(source, binding, dropped, options, keep_alive);
  if (result.lowered.graph.empty() && holds_python_code(source, binding)) {
    result.lowered.reasons.emplace_back(
        "in Python, weightmap.convert(model, ...) converts the live model with its code");
  }
  return result;
}

void outline_source(const Source& source, ConvertSummary& summary) {
  if (!source.graph) return;
  try {
    tf::outline_graph(tf::Program(source, {}, [] {}), summary);
  } catch (const Error& error) {
    summary.notes.push_back(concat("the TensorFlow graph cannot be outlined: ", error.what()));
  }
}

}  // namespace weightmap::converter
