#include "converter/src/graph/serialize.h"

#include <utility>

#include "converter/src/graph/matrix_uses.h"
#include "converter/src/graph/refusal.h"
#include "schema/limits.h"
#include "schema/operations.h"

namespace weightmap::converter::lowering {
namespace {

/// For each value, whether an elementwise operation reads it, perhaps after it was rearranged.
std::vector<bool> elementwise_values(const MutableGraph& graph) {
  std::vector<bool> elementwise(graph.values.size());
  for (auto operation = graph.operations.rbegin(); operation != graph.operations.rend(); ++operation) {
    const schema::OperationClass own = schema::class_of(operation->kind.type);
    const bool passes_on = own == schema::OperationClass::rearranging && elementwise[operation->outputs.front()];
    if (own != schema::OperationClass::elementwise && !passes_on) continue;
    for (const std::int32_t input : operation->inputs) {
      if (input >= 0) elementwise[input] = true;
    }
  }
  return elementwise;
}

TensorAccess access_to_input(const MutableGraph::Operation& operation, std::size_t position) {
  const schema::GatherT* gather = operation.kind.AsGather();
  const bool takes_rows = gather != nullptr && gather->axis == 0 && position == 0;
  return takes_rows || (operation.kind.type == schema::Kind::Lookup && position >= 2) ? TensorAccess::sparse
                                                                                      : TensorAccess::whole;
}

class Serializer {
 public:
  explicit Serializer(MutableGraph& graph)
      : graph_(graph),
        numbers_(graph.values.size(), -1),
        elementwise_(elementwise_values(graph)),
        matrix_uses_(matrix_uses(graph)) {
    lowered_.uses.resize(graph.stored.size());
  }

  Lowered run() {
    const auto inputs = write(graph_.inputs);
    std::vector<flatbuffers::Offset<schema::Operation>> operations;
    operations.reserve(graph_.operations.size());
    for (MutableGraph::Operation& operation : graph_.operations) operations.push_back(write(operation));
    const auto outputs = write(graph_.outputs);
    if (static_cast<std::size_t>(count_) > schema::kMaxGraphValues) refuse_size();
    schema::FinishGraphBuffer(buffer_, schema::CreateGraphDirect(buffer_, schema::kNewestGraphVersion, count_, &inputs,
                                                                 &outputs, &constants_, &operations));
    lowered_.graph.assign(buffer_.GetBufferPointer(), buffer_.GetBufferPointer() + buffer_.GetSize());
    schema::stamp_lowest_version(lowered_.graph);
    return std::move(lowered_);
  }

 private:
  [[noreturn]] static void refuse_size() { fail(ErrorCode::limit_exceeded, "the graph is too large to store"); }

  std::int32_t number(std::int32_t id, std::string_view reader, TensorAccess access = TensorAccess::whole) {
    if (id < 0) return id;
    MutableGraph::ValueInfo& value = graph_.values[id];
    const bool first = numbers_[id] < 0;
    if (first) {
      const Shape shape = known_shape(value.lengths);
      if (std::ranges::count(shape, 0) > 0)
        refuse(quote(reader), ": a value of shape ", shape_text(shape), " would be empty");
      numbers_[id] = count_++;
      if (value.tensor) add_constant(numbers_[id], *value.tensor, reader);
    }
    if (value.tensor) {
      TensorUse& use = lowered_.uses[*value.tensor];
      if (first || access == TensorAccess::whole) use.access = access;
      use.elementwise = elementwise_[id];
      use.matrix_columns = matrix_uses_[id].matrix_columns;
      use.by_rows = matrix_uses_[id].by_rows;
    }
    return numbers_[id];
  }

  /// Gives a derived tensor its final number.
  void add_constant(std::int32_t value, std::size_t& tensor, std::string_view reader) {
    if (tensor >= graph_.stored.size()) {
      const SourceTensor& derived =
          lowered_.derived.emplace_back(std::move(graph_.derived[tensor - graph_.stored.size()]));
      if (derived.dtype == DType::i32) check_integers(derived, reader);
      tensor = lowered_.uses.size();
      lowered_.uses.emplace_back();
    }
    constants_.emplace_back(value, tensor);
    lowered_.first_use.push_back(tensor);
  }

  /// An integer past 32 bits must cost the graph now, and not the whole container later.
  static void check_integers(const SourceTensor& tensor, std::string_view reader) {
    try {
      tensor.stream([](std::span<const std::byte>) {});
    } catch (const Error& error) {
      fail(error.code(), quote(reader), ": ", error.what());
    }
  }

  std::vector<flatbuffers::Offset<schema::Port>> write(const std::vector<MutableGraph::Port>& ports) {
    std::vector<flatbuffers::Offset<schema::Port>> written;
    for (const MutableGraph::Port& port : ports) {
      const auto name = buffer_.CreateString(port.name);
      const auto shape = buffer_.CreateVector(port.shape);
      const auto alias = port.alias.empty() ? 0 : buffer_.CreateString(port.alias);
      written.push_back(schema::CreatePort(buffer_, name, number(port.value, port.name),
                                           static_cast<schema::DType>(port.dtype), shape, alias, port.wide));
    }
    return written;
  }

  flatbuffers::Offset<schema::Operation> write(MutableGraph::Operation& operation) {
    if (buffer_.GetSize() > schema::kMaxIndexSize) refuse_size();
    const std::string& layer = graph_.names[operation.name];
    for (std::size_t i = 0; i < operation.inputs.size(); ++i) {
      operation.inputs[i] = number(operation.inputs[i], layer, access_to_input(operation, i));
    }
    for (std::int32_t& id : operation.outputs) id = number(id, layer);
    const auto name = buffer_.CreateSharedString(layer);
    const auto kind = operation.kind.Pack(buffer_);
    const auto inputs = buffer_.CreateVector(operation.inputs);
    const auto outputs = buffer_.CreateVector(operation.outputs);
    return schema::CreateOperation(buffer_, name, operation.kind.type, kind, inputs, outputs);
  }

  MutableGraph& graph_;
  flatbuffers::FlatBufferBuilder buffer_;
  Lowered lowered_;
  std::vector<schema::Constant> constants_;
  std::vector<std::int32_t> numbers_;
  std::vector<bool> elementwise_;
  std::vector<TensorUse> matrix_uses_;
  std::int32_t count_ = 0;
};

}  // namespace

Lowered serialize(MutableGraph graph) { return Serializer(graph).run(); }

}  // namespace weightmap::converter::lowering
