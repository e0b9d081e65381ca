#include "converter/src/pipeline/conversion_plan.h"

#include <weightmap/model.h>

#include <algorithm>
#include <array>

#include "converter/src/frontends/keras/bind.h"
#include "converter/src/frontends/keras/config/config_file.h"
#include "converter/src/frontends/keras/expressions/read_definitions.h"
#include "converter/src/io/json/json.h"
#include "converter/src/pipeline/command_text.h"
#include "converter/src/pipeline/front_end.h"
#include "converter/src/pipeline/narrowing.h"
#include "converter/src/readers/detect.h"
#include "converter/src/source/arrangement.h"
#include "converter/src/source/folder.h"
#include "converter/src/source/format.h"
#include "converter/src/source/source_limits.h"
#include "schema/quantized.h"

namespace weightmap::converter {
namespace {

KerasConfig read_architecture(const std::filesystem::path& path, Progress& progress) {
  if (is_file(path)) {
    const InputFile file(path);
    // A config is told from a whole model by its first bytes, so that a large model is not read into memory.
    if (starts_like_json(file.read(0, std::min<std::uint64_t>(file.size(), kProbeSize)))) {
      if (auto config = keras::config_from_json(file.read_whole(json::kMaxSize), path)) return std::move(*config);
    }
  }
  Source source = open_source(path, progress.keep_alive());
  if (!source.config) {
    fail(ErrorCode::invalid_argument, printable(path.native()), ": holds no Keras config, so it cannot serve as the ",
         "architecture");
  }
  return std::move(*source.config);
}

TensorSummary summarise(const SourceTensor& tensor, DType dtype) {
  const std::uint64_t size = checked_size(tensor, "") / dtype_size(tensor.dtype) * dtype_size(dtype);
  return {tensor.name, tensor.source_name, dtype, tensor.shape, size};
}

std::vector<std::pair<std::string, std::string>> metadata_of(const Source& source, bool architecture_given) {
  std::vector<std::pair<std::string, std::string>> metadata = {{"source_kind", source.kind},
                                                               {"writer_version", std::string(version())}};
  if (!source.keras_version.empty()) metadata.emplace_back("keras_version", source.keras_version);
  if (!source.backend.empty()) metadata.emplace_back("keras_backend", source.backend);
  if (architecture_given && source.config) metadata.emplace_back(kGivenArchitectureKey, source.config->keras_version);
  const auto weights = std::count_if(source.tensors.begin(), source.tensors.end(),
                                     [](const SourceTensor& tensor) { return tensor.role == Role::weight; });
  if (weights != std::ssize(source.tensors)) metadata.emplace_back("weight_count", std::to_string(weights));
  return metadata;
}

ContainerContents contents_of(Source& source, FrontEndResult& front_end, const ConvertOptions& options) {
  lowering::Lowered& lowered = front_end.lowered;
  ContainerContents contents{.first_use = std::move(lowered.first_use),
                             .metadata = metadata_of(source, !options.architecture.empty()),
                             .graph = std::move(lowered.graph)};
  contents.metadata.insert(contents.metadata.end(), front_end.metadata.begin(), front_end.metadata.end());
  for (const std::string& reason : lowered.reasons) {
    contents.no_graph_reason += concat(contents.no_graph_reason.empty() ? "" : "; ", reason);
  }
  std::size_t position = 0;
  const auto store = [&](std::vector<SourceTensor>& from, std::vector<StoredTensor>& into) {
    into.reserve(from.size());
    for (SourceTensor& tensor : from) {
      into.push_back({std::move(tensor)});
      if (!lowered.uses.empty()) into.back().access = lowered.uses.at(position++).access;
    }
    from = {};
  };
  store(source.tensors, contents.tensors);
  store(lowered.derived, contents.derived);
  if (options.dtype)
    choose_narrowed(contents, lowered.uses, options.dtype == DType::i8 ? DType::qint8 : *options.dtype);
  contents.attachments = std::move(source.attachments);
  if (source.config) {
    contents.attachments.insert(contents.attachments.begin(),
                                text_attachment(std::string(kConfigAttachment), source.config->json));
  }
  return contents;
}

}  // namespace

Plan plan_conversion(const std::filesystem::path& path, const ConvertOptions& options, Progress& progress,
                     Outline outline) {
  constexpr std::array kNarrow = {DType::f16, DType::bf16, DType::qint8, DType::i8};
  if (options.dtype && std::ranges::count(kNarrow, *options.dtype) == 0) {
    fail(ErrorCode::invalid_argument, "expected float16, bfloat16 or qint8 as the dtype to round to, found ",
         *options.dtype);
  }
  const keras::Definitions definitions = keras::read_definitions(options.define);
  Source source = open_source(path, progress.keep_alive());
  std::optional<KerasConfig> given;
  if (!options.architecture.empty()) given = read_architecture(options.architecture, progress);
  keras::Binding binding = keras::bind(source, given, definitions);
  const Arrangement arrangement =
      arrange_tensors(source, binding.hints, options.keep_training_state ? TrainingState::keep : TrainingState::drop);
  binding.renumber(arrangement.positions);
  progress.report(0, 0);

  Plan plan{.check_source = source.check_whole};
  ConvertSummary& summary = plan.summary;
  for (const SourceTensor& tensor : arrangement.dropped) summary.dropped.push_back(summarise(tensor, tensor.dtype));
  FrontEndResult front_end = lower_source(source, binding, arrangement.dropped, options, progress.keep_alive());
  source.notes.insert(source.notes.end(), front_end.notes.begin(), front_end.notes.end());
  plan.contents = contents_of(source, front_end, options);
  summary.no_graph_reason = plan.contents.no_graph_reason;
  if (!front_end.working_options.empty()) {
    // The container travels, so it does not keep the source's path.
    constexpr std::string_view kAdvice = "; if that is what you mean, this would work: ";
    plan.contents.no_graph_reason += concat(kAdvice, convert_command_text("SOURCE", front_end.working_options));
    summary.no_graph_reason += concat(kAdvice, convert_command_text(path, front_end.working_options));
  }
  if (std::holds_alternative<VariableGroups>(source.structure) && !binding.knows_order()) {
    plan.contents.metadata.emplace_back("weight_order", "by_path");
    if (!binding.architecture) {
      source.notes.emplace_back("without an architecture, the tensors are ordered by path and not as get_weights() is");
    }
  }
  if (options.require_graph && plan.contents.graph.empty()) {
    fail(ErrorCode::unsupported, printable(path.native()),
         ": a graph is required, but there is none: ", printable(summary.no_graph_reason));
  }
  summary.kind = source.kind;
  summary.keras_version = source.keras_version;
  summary.source_files = std::move(source.files);
  summary.tensors.reserve(plan.contents.tensors.size());
  for (const StoredTensor& tensor : plan.contents.tensors) {
    summary.tensors.push_back(summarise(tensor.source, tensor.narrow_to.value_or(tensor.source.dtype)));
    if (tensor.narrow_to) ++summary.rounded_tensors;
    if (tensor.narrow_to == DType::qint8) {
      summary.tensors.back().size =
          schema::QuantizedLayout::of(tensor.form.layout, tensor.source.shape, tensor.form.row_axes).size();
    }
  }
  for (const Attachment& attachment : plan.contents.attachments) summary.attachments.push_back(attachment.name);
  summary.skipped = std::move(source.skipped);
  summary.notes = std::move(source.notes);
  summary.signature = front_end.signature;
  if (outline == Outline::graph) outline_source(source, summary);
  return plan;
}

}  // namespace weightmap::converter
