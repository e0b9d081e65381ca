#include "converter/src/graph/builder.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "converter/src/graph/derived.h"
#include "converter/src/graph/refusal.h"
#include "schema/header.h"
#include "schema/limits.h"

namespace weightmap::converter::lowering {
namespace {

constexpr std::size_t kLongestName = 200;
constexpr std::size_t kElementsPerStep = 64;  // A literal this long costs about as much memory as an operation.

}  // namespace

void GraphBuilder::set_layer(std::string_view name) {
  std::string shown = printable(name.substr(name.size() - std::min(name.size(), kLongestName)));
  if (shown != names_.back()) names_.push_back(std::move(shown));
}

void GraphBuilder::count_work(std::size_t steps) {
  steps_ += steps;
  if (steps_ > schema::kMaxGraphValues) {
    fail(ErrorCode::limit_exceeded, "the model unfolds to more than ", schema::kMaxGraphValues, " calls and values");
  }
}

Value GraphBuilder::new_value(DType dtype, Shape shape) {
  if (shape.size() > schema::kMaxGraphRank) refuse("it needs more than ", schema::kMaxGraphRank, " axes");
  for (const std::int64_t length : shape) {
    if (narrow(length) < kUnknown) refuse("a length of ", length, " is impossible");
    if (length == 0) refuse("a value of shape ", shape_text(shape), " would be empty");
  }
  count_work(1);
  Value value;
  value.graph = this;
  value.id = value_count_++;
  value.dtype = dtype;
  value.shape = std::move(shape);
  return value;
}

Value GraphBuilder::input(std::string name, DType dtype, Shape shape) {
  Value value = new_value(dtype, std::move(shape));
  inputs_.push_back({std::move(name), value});
  if (is_float(dtype)) value.dtype = DType::f32;
  return value;
}

void GraphBuilder::output(std::string name, const Value& value) { outputs_.push_back({std::move(name), value}); }

Value GraphBuilder::constant(std::size_t tensor, DType dtype, Shape shape) {
  Value value = new_value(dtype, std::move(shape));
  value.constant = true;
  tensor_of_constant_[value.id] = tensor;
  return value;
}

Value GraphBuilder::add_derived(const std::string& role, SourceTensor tensor, DType dtype) {
  tensor.name = tensor.source_name = names_.back() + "/" + role;
  derived_.push_back(std::move(tensor));
  return constant(tensors_.size() + derived_.size() - 1, dtype, derived_.back().shape);
}

Value GraphBuilder::stored(std::size_t position) {
  const SourceTensor& tensor = tensors_[position];
  if (tensor.dtype == DType::f64) return derived(&tensor, "float32", as_float32(tensor));
  Value& known = known_constants_[{&tensor, ""}];
  if (known.graph == nullptr) known = constant(position, DType::f32, tensor.shape);
  return known;
}

Value GraphBuilder::derived(const void* owner, const std::string& role, SourceTensor tensor) {
  Value& known = known_constants_[{owner, concat(role, shape_text(tensor.shape))}];
  if (known.graph == nullptr) known = add_derived(role, std::move(tensor), DType::f32);
  return known;
}

Value GraphBuilder::literal(std::span<const double> elements, Shape shape, DType dtype) {
  if (element_count(shape) != std::ssize(elements)) {
    refuse(elements.size(), " numbers do not make shape ", shape_text(shape));
  }
  count_work(elements.size() / kElementsPerStep);
  std::vector<std::uint32_t> words;
  for (const double element : elements) {
    if (!is_integer(dtype)) {
      words.push_back(std::bit_cast<std::uint32_t>(static_cast<float>(element)));
    } else if (element == std::trunc(element) && element >= INT32_MIN && element <= INT32_MAX) {
      words.push_back(static_cast<std::uint32_t>(static_cast<std::int32_t>(element)));
    } else {
      refuse(element, " is no 32-bit integer");
    }
  }
  const auto bytes = std::as_bytes(std::span(words));
  SourceTensor tensor;
  tensor.dtype = is_integer(dtype) ? DType::i32 : DType::f32;
  tensor.shape = std::move(shape);
  tensor.stream = stream_of({bytes.begin(), bytes.end()});
  if (!tensor.shape.empty()) return add_derived("constant", std::move(tensor), dtype);
  Value& known = known_constants_[{nullptr, concat(dtype, ' ', words.front())}];
  if (known.graph == nullptr) known = add_derived("constant", std::move(tensor), dtype);
  return known;
}

std::vector<Value> GraphBuilder::operation(schema::KindUnion kind, std::vector<std::int32_t> inputs, DType dtype,
                                           std::vector<Shape> shapes) {
  count_work(inputs.size() / kElementsPerStep);
  while (inputs.back() < 0) inputs.pop_back();
  std::vector<Value> results;
  std::vector<std::int32_t> outputs;
  outputs.reserve(shapes.size());
  for (Shape& shape : shapes) outputs.push_back(results.emplace_back(new_value(dtype, std::move(shape))).id);
  operations_.push_back({names_.size() - 1, std::move(kind), std::move(inputs), std::move(outputs)});
  return results;
}

// Layers compute masks and shapes that nothing may go on to read.
void GraphBuilder::drop_unused_operations() {
  std::vector<bool> read(value_count_);
  for (const Port& port : outputs_) read[port.value.id] = true;
  for (auto operation = operations_.rbegin(); operation != operations_.rend(); ++operation) {
    while (!operation->outputs.empty() && !read[operation->outputs.back()]) operation->outputs.pop_back();
    if (operation->outputs.empty()) continue;
    for (const std::int32_t input : operation->inputs) {
      if (input >= 0) read[input] = true;
    }
  }
  std::erase_if(operations_, [](const Operation& operation) { return operation.outputs.empty(); });
}

/// Numbers the values and derived tensors afresh, in order of first use.
class GraphBuilder::Serializer {
 public:
  explicit Serializer(GraphBuilder& graph) : graph_(graph), numbers_(graph.value_count_, -1) {
    lowered_.uses.resize(graph.tensors_.size());
  }

  Lowered run() {
    using schema::Kind;
    elementwise_.resize(numbers_.size());
    for (auto each = graph_.operations_.rbegin(); each != graph_.operations_.rend(); ++each) {
      const Kind kind = each->kind.type;
      const bool rearranges =
          kind == Kind::Reshape || kind == Kind::Transpose || kind == Kind::Slice || kind == Kind::Tile;
      if (rearranges ? elementwise_[each->outputs[0]]
                     : kind == Kind::Unary || kind == Kind::Binary || kind == Kind::Select ||
                           kind == Kind::ScaleShift || kind == Kind::LayerNorm) {
        for (const std::int32_t input : each->inputs) {
          if (input >= 0) elementwise_[input] = true;
        }
      }
    }
    const auto inputs = write(graph_.inputs_);
    std::vector<flatbuffers::Offset<schema::Operation>> operations;
    operations.reserve(graph_.operations_.size());
    for (Operation& operation : graph_.operations_) operations.push_back(write(operation));
    const auto outputs = write(graph_.outputs_);
    schema::FinishGraphBuffer(buffer_, schema::CreateGraphDirect(buffer_, schema::kGraphVersion, count_, &inputs,
                                                                 &outputs, &constants_, &operations));
    lowered_.graph.assign(buffer_.GetBufferPointer(), buffer_.GetBufferPointer() + buffer_.GetSize());
    return std::move(lowered_);
  }

 private:
  std::int32_t number(std::int32_t id, TensorAccess access = TensorAccess::whole) {
    if (id < 0) return id;
    const bool first = numbers_[id] < 0;
    if (first) numbers_[id] = count_++;
    if (const auto constant = graph_.tensor_of_constant_.find(id); constant != graph_.tensor_of_constant_.end()) {
      std::size_t& tensor = constant->second;
      if (first) {
        if (tensor >= graph_.tensors_.size()) {
          lowered_.derived.push_back(std::move(graph_.derived_[tensor - graph_.tensors_.size()]));
          tensor = lowered_.uses.size();
          lowered_.uses.emplace_back();
        }
        constants_.emplace_back(numbers_[id], tensor);
        lowered_.first_use.push_back(tensor);
      }
      if (first || access == TensorAccess::whole) lowered_.uses[tensor].access = access;
      if (elementwise_[id]) lowered_.uses[tensor].elementwise = true;
    }
    return numbers_[id];
  }

  std::vector<flatbuffers::Offset<schema::Port>> write(const std::vector<Port>& ports) {
    std::vector<flatbuffers::Offset<schema::Port>> written;
    for (const auto& [name, value] : ports) {
      const auto text = buffer_.CreateString(name);
      const auto shape = buffer_.CreateVector(value.shape);
      written.push_back(
          schema::CreatePort(buffer_, text, number(value.id), static_cast<schema::DType>(value.dtype), shape));
    }
    return written;
  }

  flatbuffers::Offset<schema::Operation> write(Operation& operation) {
    if (buffer_.GetSize() > schema::kMaxIndexSize) fail(ErrorCode::limit_exceeded, "the graph is too large to store");
    const schema::GatherT* gather = operation.kind.AsGather();
    auto access = gather != nullptr && gather->axis == 0 ? TensorAccess::sparse : TensorAccess::whole;
    for (std::int32_t& id : operation.inputs) id = number(id, std::exchange(access, TensorAccess::whole));
    for (std::int32_t& id : operation.outputs) id = number(id);
    const auto name = buffer_.CreateSharedString(graph_.names_[operation.name]);
    const auto kind = operation.kind.Pack(buffer_);
    const auto inputs = buffer_.CreateVector(operation.inputs);
    const auto outputs = buffer_.CreateVector(operation.outputs);
    return schema::CreateOperation(buffer_, name, operation.kind.type, kind, inputs, outputs);
  }

  GraphBuilder& graph_;
  flatbuffers::FlatBufferBuilder buffer_;
  Lowered lowered_;
  std::vector<schema::Constant> constants_;
  std::vector<std::int32_t> numbers_;
  std::vector<bool> elementwise_;
  std::int32_t count_ = 0;
};

Lowered GraphBuilder::finish() {
  drop_unused_operations();
  return Serializer(*this).run();
}

}  // namespace weightmap::converter::lowering
