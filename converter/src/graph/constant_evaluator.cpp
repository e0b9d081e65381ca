#include "converter/src/graph/constant_evaluator.h"

#include <algorithm>
#include <memory>
#include <set>

#include "converter/src/graph/derived.h"
#include "converter/src/graph/passes/passes.h"
#include "converter/src/graph/refusal.h"
#include "converter/src/graph/serialize.h"
#include "runtime/src/predictor/evaluate.h"

namespace weightmap::converter::lowering {
namespace {

constexpr std::int64_t kMostElementsComputed = std::int64_t{1} << 32;
constexpr std::int64_t kElementsPerOperation = 4096;  // What planning an operation costs, in elements.
constexpr std::int64_t kLargestKept = 1 << 16;
constexpr std::int64_t kMostElementsKept = 1 << 24;

/// A serialised graph of one output, and the tensors to feed it.
struct ConstantProgram {
  explicit ConstantProgram(MutableGraph graph) {
    encode_lengths(graph);
    remove_dead_code(graph);
    const std::vector<std::int32_t> readers = graph.readers();
    for (std::int32_t id = 0; id < std::ssize(graph.values); ++id) {
      const auto position = std::exchange(graph.values[id].tensor, std::nullopt);
      if (!position || readers[id] == 0) continue;
      const SourceTensor& tensor = graph.tensor(*position);
      inputs.push_back(tensor.dtype == DType::i32 || tensor.dtype == DType::f32 ? tensor : as_float32(tensor));
      graph.inputs.push_back({tensor.name, id, inputs.back().dtype, tensor.shape});
    }
    bytes = serialize(std::move(graph)).graph;
  }

  void run(const ByteSink& sink) const {
    std::vector<std::vector<std::byte>> contents;
    std::vector<ArrayView> views;
    for (const SourceTensor& input : inputs) {
      views.emplace_back(input.dtype, input.shape, contents.emplace_back(read_all(input.stream)));
    }
    std::vector<executor::Array> results;
    try {
      results = executor::evaluate(bytes, views);
    } catch (const Error& error) {
      // An index out of range or an overflow is the model's fault, which must cost the graph and not the weights.
      refuse("a constant cannot be computed: ", error.what());
    }
    sink(results.front().bytes);
  }

  std::vector<std::uint8_t> bytes;
  std::vector<SourceTensor> inputs;
};

Lengths pinned(Lengths lengths) {
  for (Length& length : lengths) length = length.fixed();
  return lengths;
}

}  // namespace

const SourceTensor* ConstantEvaluator::held(std::int32_t value) const {
  if (const auto position = graph_.values[value].tensor) return &graph_.tensor(*position);
  const auto found = results_.find(value);
  return found == results_.end() ? nullptr : &found->second;
}

std::vector<std::int32_t> ConstantEvaluator::operations_behind(std::int32_t value) {
  std::set<std::int32_t> positions;
  for (std::vector<std::int32_t> pending{value}; !pending.empty();) {
    const std::int32_t next = pending.back();
    pending.pop_back();
    if (next < 0) continue;
    const std::int64_t count = element_count(known_shape(graph_.values[next].lengths));
    if (count == kUnknown || count > kMaxEvaluatedElements) refuse("a constant is too large to compute at conversion");
    if (held(next) == nullptr && !positions.insert(producers_[next]).second) continue;
    elements_computed_ += count + kElementsPerOperation;
    if (elements_computed_ > kMostElementsComputed) {
      fail(ErrorCode::limit_exceeded, "its constants take more than ", kMostElementsComputed, " steps to compute");
    }
    if (held(next) == nullptr) pending = joined(std::move(pending), graph_.operations.at(producers_[next]).inputs);
  }
  return {positions.begin(), positions.end()};
}

MutableGraph ConstantEvaluator::extract(std::int32_t value) {
  MutableGraph part;
  std::map<std::int32_t, std::int32_t> ids{{-1, -1}};
  for (const std::int32_t position : operations_behind(value)) {
    MutableGraph::Operation operation = graph_.operations[position];
    for (std::int32_t& id : operation.inputs) {
      if (!ids.contains(id)) ids[id] = part.add_constant(*held(id), 0, "constant");
      id = ids[id];
    }
    for (std::int32_t& id : operation.outputs) {
      const std::int32_t own = part.add_value(graph_.values[id].is_int, pinned(graph_.values[id].lengths));
      ids[std::exchange(id, own)] = own;
    }
    operation.lengths = pinned(std::move(operation.lengths));
    part.names.push_back(graph_.names[operation.name]);
    operation.name = part.names.size() - 1;
    part.operations.push_back(std::move(operation));
  }
  const MutableGraph::ValueInfo& result = part.values[ids[value]];
  part.outputs.push_back(
      {"constant", ids[value], result.is_int ? DType::i32 : DType::f32, known_shape(result.lengths)});
  return part;
}

SourceTensor ConstantEvaluator::evaluate(std::int32_t value) {
  if (const SourceTensor* tensor = held(value)) return *tensor;
  SourceTensor result;
  result.dtype = graph_.values[value].is_int ? DType::i32 : DType::f32;
  result.shape = known_shape(graph_.values[value].lengths);
  const std::int64_t count = element_count(result.shape);
  if (count == 0) {
    result.stream = stream_of({});
    return result;
  }
  const auto program = std::make_shared<const ConstantProgram>(extract(value));
  result.stream = [program](const ByteSink& sink) { program->run(sink); };
  if (count > kLargestKept || elements_kept_ + count > kMostElementsKept) return result;
  elements_kept_ += count;
  result.stream = stream_of(read_all(result.stream));
  return results_[value] = std::move(result);
}

}  // namespace weightmap::converter::lowering
