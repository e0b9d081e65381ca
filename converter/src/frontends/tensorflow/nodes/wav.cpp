#include "converter/src/frontends/tensorflow/nodes/wav.h"

#include <algorithm>

#include "converter/src/frontends/tensorflow/rules.h"

namespace weightmap::converter::lowering::tf {
namespace {

// An input of unknown rank is refused, but still tells its name.
std::shared_ptr<const Opaque> file_behind(const Operand& operand) {
  const std::shared_ptr<const Opaque>& known = operand.is_refused() ? operand.refusal->known : operand.opaque;
  if (std::dynamic_pointer_cast<const FedString>(known) || std::dynamic_pointer_cast<const WavFile>(known))
    return known;
  if (operand.is_refused()) throw InheritedRefusal{operand.refusal};
  refuse("it reads a file that is no input of the model; feed its result with --input-node");
}

Results read_file(NodeCall& call) { return {file_behind(call.operand(0))}; }

bool rate_is_read(const NodeCall& call) {
  const Function& function = call.scope.function();
  const auto is_rate = [&](const Edge& edge) {
    return edge.node == call.node.name && !edge.control && (edge.index == 1 || edge.result == "sample_rate");
  };
  return std::ranges::any_of(function.results, is_rate) ||
         std::ranges::any_of(function.nodes, [&](const GraphNode& node) {
           const std::vector<Edge> inputs = node.inputs();
           return std::ranges::any_of(inputs, is_rate);
         });
}

Results decode_wav(NodeCall& call) {
  const auto desired = [&](std::string_view name) {
    const std::int64_t length = call.attributes.integer(name, kUnknown);
    return length > 0 ? length : kUnknown;
  };
  const Shape shape{desired("desired_samples"), desired("desired_channels")};
  const std::shared_ptr<const Opaque> file = file_behind(call.operand(0));
  const auto* wav = dynamic_cast<const WavFile*>(file.get());
  if (wav == nullptr) {
    call.context().decoded_inputs.emplace(static_cast<const FedString&>(*file).name, shape);
    refuse("its file is not decoded yet");
  }
  if (wav->samples.shape != shape) refuse("another node decodes the same file to another shape");
  call.context().assumes_sample_rate |= rate_is_read(call);
  return {wav->samples, call.graph().literal({&kUsualSampleRate, 1}, Shape(), DType::i32)};
}

constexpr Rule kWavRules[] = {
    {"ReadFile", read_file, Rule::Takes::refusals},
    {"DecodeWav", decode_wav, Rule::Takes::refusals},
};

}  // namespace

Rules wav_rules() { return kWavRules; }

}  // namespace weightmap::converter::lowering::tf
