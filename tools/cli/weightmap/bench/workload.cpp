#include "tools/cli/weightmap/bench/workload.h"

#include <weightmap/graph.h>
#include <weightmap/predictor.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "runtime/src/base/message.h"
#include "runtime/src/base/sizes.h"

namespace weightmap::cli {
namespace {

constexpr std::uint64_t kMostInputValues = std::uint64_t{1} << 28;

std::size_t value_count(const Shape& shape) {
  const auto count = byte_size(shape, 1);
  if (!count || *count > kMostInputValues) {
    fail(ErrorCode::limit_exceeded, "an input of shape ", shape_text(shape), " is too large to make up");
  }
  return *count;
}

}  // namespace

std::vector<ExampleInput> example_inputs(const Model& model) {
  std::vector<ExampleInput> inputs;
  for (const Port& input : describe_graph(model).inputs) {
    Shape& shape = inputs.emplace_back(ExampleInput{input.shape, input.dtype == DType::string}).shape;
    // Images get the usual 224; volumes must stay smaller.
    const std::int64_t length = shape.size() == 4 ? 224 : shape.size() < 4 ? 128 : 32;
    if (!shape.empty() && shape[0] < 0) shape[0] = 1;
    std::replace_if(
        shape.begin(), shape.end(), [](std::int64_t given) { return given < 0; }, length);
  }
  return inputs;
}

SyntheticInputs::SyntheticInputs(const std::vector<ExampleInput>& inputs) {
  constexpr std::string_view kSentence = "This is not the best one that I have seen, but it is still very good.";
  for (const auto& [shape, is_text] : inputs) {
    if (is_text) {
      sentences_.resize(std::max(sentences_.size(), value_count(shape)), kSentence);
    } else {
      ones_.resize(std::max(ones_.size(), value_count(shape)), 1.0F);
    }
  }
  for (const auto& [shape, is_text] : inputs) {
    const std::size_t count = value_count(shape);
    views_.push_back(is_text ? ArrayView(std::span(sentences_).first(count), shape)
                             : ArrayView(std::span(ones_).first(count), shape));
  }
}

void SyntheticInputs::predict(const Model& model, std::size_t max_scratch_bytes) const {
  Predictor(model, {.max_scratch_bytes = max_scratch_bytes}).run(views_);
}

void read_every_byte(std::span<const std::byte> bytes) {
  std::array<std::uint64_t, 8> sums{};
  std::array<std::uint64_t, 8> line{};
  std::size_t offset = 0;
  for (; bytes.size() - offset >= sizeof line; offset += sizeof line) {
    std::memcpy(line.data(), &bytes[offset], sizeof line);
    for (std::size_t i = 0; i < line.size(); ++i) sums[i] += line[i];
  }
  std::uint64_t total = 0;
  for (const std::byte byte : bytes.subspan(offset)) total += std::to_integer<std::uint64_t>(byte);
  for (const std::uint64_t sum : sums) total += sum;
  [[maybe_unused]] const volatile std::uint64_t kept = total;
}

void read_every_weight(const Model& model) {
  for (const Tensor tensor : model.tensors()) read_every_byte(tensor.bytes());
}

}  // namespace weightmap::cli
