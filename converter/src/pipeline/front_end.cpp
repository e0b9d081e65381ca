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

bool names_nodes(const ConvertOptions& options) {
  return !options.input_nodes.empty() || !options.output_nodes.empty();
}

void note_other_float(FrontEndResult& result, DType dtype) {
  result.notes.push_back(concat("the model computes in ", dtype, ", but weightmap computes it in float32"));
  result.metadata.emplace_back(concat("source_computes_in_", dtype), "true");
}

bool computes_in_float64(const keras::Architecture& architecture) {
  return std::ranges::any_of(architecture.layers, [](const keras::Layer& layer) { return layer.dtype == "float64"; });
}

FrontEndResult from_keras(const Source& source, const keras::Binding& binding, const ConvertOptions& options) {
  if (!binding.architecture) return {.lowered = {.reasons = {binding.reason}}};
  const keras::Selection selection =
      keras::select_layers(*binding.architecture, options.input_nodes, options.output_nodes);
  FrontEndResult result{.lowered = lowering::lower(*binding.architecture, source.tensors, selection)};
  if (!result.lowered.bad_definition.empty()) fail(ErrorCode::invalid_argument, result.lowered.bad_definition);
  if (!result.lowered.misfit.empty() && !options.architecture.empty()) {
    keras::fail_weights_do_not_fit(source, result.lowered.misfit);
  }
  if (!result.lowered.graph.empty() && computes_in_float64(*binding.architecture)) note_other_float(result, DType::f64);
  std::vector<std::string>& lines = result.lowered.graph.empty() ? result.lowered.reasons : result.notes;
  lines.insert(lines.end(), result.lowered.advice.begin(), result.lowered.advice.end());
  return result;
}

FrontEndResult from_graph(tf::Program& program, const tf::GraphOptions& options) {
  tf::LoweredGraph graph = tf::lower_graph(program, options);
  FrontEndResult result{std::move(graph.lowered), graph.signature, {}, std::move(graph.notes)};
  if (!graph.signature.empty()) result.metadata.emplace_back("signature", graph.signature);
  for (const DType dtype : graph.other_floats) note_other_float(result, dtype);
  for (const std::string& input : graph.wav_inputs) {
    result.metadata.emplace_back(concat("wav_input:", input), "true");
    result.notes.push_back(concat("the input ", quote(input), " takes the samples that DecodeWav would give; ",
                                  "`weightmap predict` reads them from a WAV file"));
  }
  if (graph.sample_rate) {
    const std::string rate = concat(static_cast<std::int64_t>(*graph.sample_rate));
    result.metadata.emplace_back("wav_sample_rate", rate);
    result.notes.push_back(concat("it is converted for audio of ", rate, " Hz; --fix on DecodeWav's second result, ",
                                  "as in --fix NODE:1=8000, sets the rate"));
  }
  if (graph.working_options) result.working_options = options_text(*graph.working_options);
  return result;
}

// For a SavedModel that has both. Either way, a result that may surprise is said to be so.
FrontEndResult from_config_or_signature(const Source& source, keras::Binding& binding, tf::Program& program,
                                        const ConvertOptions& options) {
  const SignatureCheck check =
      binding.architecture ? check_signature(program, *binding.architecture) : SignatureCheck();
  FrontEndResult keras =
      check.omission.empty() ? from_keras(source, binding, options) : FrontEndResult{{.reasons = {check.omission}}};
  const bool needs_config = !options.define.empty() || names_nodes(options);
  if (!keras.lowered.graph.empty() || needs_config) {
    if (!check.warning.empty()) {
      keras.notes.push_back(check.warning);
      keras.metadata.emplace_back("signature_note", check.warning);
    }
    return keras;
  }
  FrontEndResult graph = from_graph(program, check.omission.empty() ? tf::GraphOptions() : check.in_keras_order);
  if (graph.lowered.graph.empty()) {
    graph.lowered.reasons = lowering::joined(keras.lowered.reasons, graph.lowered.reasons);
  } else if (!check.omission.empty()) {
    graph.notes.push_back(check.omission + ", so the signature is run");
  }
  return graph;
}

// The graph's own names come first, so that a signature's key means the signature even where a layer has that name.
FrontEndResult from_nodes_or_layers(const Source& source, keras::Binding& binding, tf::Program& program,
                                    const tf::GraphOptions& chosen, const ConvertOptions& options) {
  std::string as_nodes;
  try {
    return from_graph(program, chosen);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::invalid_argument || !binding.architecture) throw;
    as_nodes = error.what();
  }
  try {
    return from_config_or_signature(source, binding, program, options);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::invalid_argument) throw;
    fail(error.code(), as_nodes, "; in the Keras model, ", error.what());
  }
}

void check_options_apply(const Source& source, const keras::Binding& binding, const ConvertOptions& options) {
  const auto reject = [](const auto&... parts) { fail(ErrorCode::invalid_argument, parts...); };
  const bool needs_graph = !options.signature.empty() || !options.fix.empty();
  if (!source.graph && needs_graph) reject("holds no TensorFlow graph, to which --signature and --fix apply");
  if (!source.graph && !source.config && names_nodes(options)) {
    reject("holds no TensorFlow graph or Keras config, to which --input-node and --output-node apply");
  }
  if (options.define.empty()) return;
  if (needs_graph) reject("--define applies to the Keras config, which --signature and --fix leave unused");
  if (!binding.bad_definition.empty()) reject(binding.bad_definition);
  if (!binding.architecture) reject("--define cannot apply, since ", binding.reason);
}

FrontEndResult choose_and_lower(const Source& source, keras::Binding& binding, std::span<const SourceTensor> dropped,
                                const ConvertOptions& options, const std::function<void()>& keep_alive) {
  check_options_apply(source, binding, options);
  const tf::GraphOptions chosen{options.signature, options.input_nodes, options.output_nodes, options.fix};
  const bool asks_for_graph = options.define.empty() && chosen != tf::GraphOptions();
  if (!source.graph || (!asks_for_graph && !options.architecture.empty())) return from_keras(source, binding, options);
  const bool has_config = source.config && !asks_for_graph;
  try {
    tf::Program program(source, dropped, keep_alive);
    if (has_config) return from_config_or_signature(source, binding, program, options);
    const bool may_name_layers = options.signature.empty() && options.fix.empty() && names_nodes(options);
    return may_name_layers ? from_nodes_or_layers(source, binding, program, chosen, options)
                           : from_graph(program, chosen);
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
  FrontEndResult result;
  try {
    result = choose_and_lower(source, binding, dropped, options, keep_alive);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::invalid_argument) throw;
    fail(error.code(), printable(source.path.native()), ": ", error.what());
  }
  for (const auto& [name, text] : options.define) result.metadata.emplace_back(concat(kDefinitionKey, name), text);
  const auto advises_live = [](const std::string& reason) {
    return reason.find("weightmap.convert(") != std::string::npos;
  };
  if (result.lowered.graph.empty() && holds_python_code(source, binding) &&
      std::ranges::none_of(result.lowered.reasons, advises_live)) {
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
