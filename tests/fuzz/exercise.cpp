#include "tests/fuzz/exercise.h"

#include <weightmap/weightmap.h>

#include <array>

#include "converter/src/pipeline/conversion_plan.h"
#include "converter/src/source/source_limits.h"
#include "runtime/src/base/sizes.h"
#include "tests/fuzz/target.h"

namespace weightmap::fuzz {
namespace {

// Larger sizes are sound, but would leave time for few inputs.
constexpr std::uint64_t kMostStreamedBytes = 4 << 20;
constexpr std::uint64_t kMostInputBytes = 32 << 10;
constexpr std::size_t kMostScratchBytes = 1 << 20;

constexpr std::array<std::string_view, 3> kTexts = {" The cat, \xC3\xA9t\xC3\xA9!\t\xF0\x9F", "", "cat"};

void run_graph(const Model& model, const std::vector<Port>& ports, std::int64_t batch, PredictOptions options) {
  std::vector<std::vector<float>> values;
  std::vector<std::vector<std::string_view>> texts;
  std::vector<ArrayView> inputs;
  for (const Port& port : ports) {
    std::vector<std::int64_t> shape = port.shape;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] < 0) shape[axis] = axis == 0 ? batch : 3 + batch;
    }
    const auto size = byte_size(shape, sizeof(float));
    if (!size || *size > kMostInputBytes) return;
    if (port.dtype == DType::string) {
      std::vector<std::string_view>& views = texts.emplace_back(*size / sizeof(float));
      for (std::size_t i = 0; i < views.size(); ++i) views[i] = kTexts[i % kTexts.size()];
      inputs.emplace_back(views, shape);
      continue;
    }
    std::vector<float>& elements = values.emplace_back(*size / sizeof(float));
    for (std::size_t i = 0; i < elements.size(); ++i) elements[i] = static_cast<float>(i % 3);
    inputs.emplace_back(elements, shape);
  }
  options.threads = 1;
  options.max_scratch_bytes = kMostScratchBytes;
  try {
    Predictor predictor(model, std::move(options));
    predictor.run(inputs);
    if (batch == 1) predictor.run(inputs);
  } catch (const Error& error) {
    if (printable(error.what()) != error.what()) throw;
  }
}

}  // namespace

test::ContainerBuilder in_memory(const converter::ContainerContents& contents) {
  std::uint64_t total = 0;
  const auto read = [&](const converter::ByteStream& stream, std::uint64_t size) {
    std::string bytes;
    stream([&](std::span<const std::byte> piece) {
      if ((total += piece.size()) > kMostStreamedBytes) fail(ErrorCode::cancelled, "enough");
      bytes.append(reinterpret_cast<const char*>(piece.data()), piece.size());
    });
    if (bytes.size() != size) report(concat("a stream of ", size, " bytes gave ", bytes.size()));
    return bytes;
  };
  test::ContainerBuilder builder;
  const auto copy = [&](const std::vector<converter::StoredTensor>& from, std::vector<test::TensorSpec>& into) {
    for (const converter::StoredTensor& stored : from) {
      const converter::SourceTensor& tensor = stored.source;
      into.push_back({tensor.name, tensor.dtype, tensor.shape, read(tensor.stream, checked_size(tensor, "model"))});
    }
  };
  copy(contents.tensors, builder.tensors);
  copy(contents.derived, builder.derived);
  for (const auto& attachment : contents.attachments) read(attachment.stream, attachment.size);
  builder.graph.assign(contents.graph.begin(), contents.graph.end());
  return builder;
}

void predict(const Model& model) {
  const GraphInfo graph = describe_graph(model);
  run_graph(model, graph.inputs, 3, {.batch_size = 2, .profile = true});
  run_graph(model, graph.inputs, 1, {.streaming = !graph.stateful});
  run_graph(model, graph.inputs, 2, {});
}

void predict_with_lowered(const Model& model) {
  try {
    static_cast<void>(describe_graph(model));
  } catch (const Error& error) {
    report(concat("lowering made a graph that the runtime refuses: ", error.what()));
  }
  predict(model);
}

void predict_with_lowered(const std::vector<converter::SourceTensor>& tensors, converter::lowering::Lowered lowered) {
  if (lowered.graph.empty()) return;
  converter::ContainerContents contents{.graph = std::move(lowered.graph)};
  for (const converter::SourceTensor& tensor : tensors) contents.tensors.push_back({tensor});
  for (converter::SourceTensor& tensor : lowered.derived) contents.derived.push_back({std::move(tensor)});
  predict_with_lowered(in_memory(contents).model());
}

void convert_in_memory(const std::filesystem::path& source, ConvertOptions options) {
  options.keep_training_state = true;
  converter::Progress progress(options.progress, source);
  const converter::Plan plan = converter::plan_conversion(source, options, progress, converter::Outline::graph);
  const test::ContainerBuilder container = in_memory(plan.contents);
  plan.check_source();
  if (!container.graph.empty()) predict_with_lowered(container.model());
}

}  // namespace weightmap::fuzz
