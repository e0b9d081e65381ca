// The checks of a graph that need no input shapes.
#include <algorithm>
#include <map>
#include <vector>

#include "runtime/src/base/message.h"
#include "runtime/src/container/container.h"
#include "runtime/src/graph/graph.h"
#include "runtime/src/graph/lengths.h"
#include "schema/limits.h"

namespace weightmap::graph {
namespace {

class Checker {
 public:
  Checker(std::string_view path, const schema::Graph& graph) : path_(path), graph_(graph) {}

  void check(std::size_t graph_size, std::size_t tensor_count) {
    // Every value is named by at least four bytes, which bounds what a small file can make us allocate.
    require(graph_.value_count() <= std::min(schema::kMaxGraphValues, graph_size), "it has too many values");
    require(graph_.outputs()->size() > 0, "it has no outputs");
    defined_.resize(graph_.value_count());
    budget_ = graph_size;
    for (const schema::Port* input : *graph_.inputs()) {
      check_port(*input);
      require(dtype_traits(dtype_of(*input)).is_real() || dtype_of(*input) == DType::string,
              "an input is not of a real type, nor of strings");
      define(input->value());
    }
    for (const schema::Constant* constant : *graph_.constants()) {
      require(constant->tensor() < tensor_count, "a constant names no tensor");
      define(constant->value());
    }
    for (const schema::Operation* operation : *graph_.operations()) check_operation(*operation);
    for (const schema::Port* output : *graph_.outputs()) {
      check_port(*output);
      const DType dtype = dtype_of(*output);
      require(
          dtype_traits(dtype).is_integer() || dtype == DType::f32 || dtype == DType::boolean || dtype == DType::string,
          "an output's type is not allowed");
      use(output->value());
    }
    require(graph_.version() >= schema::lowest_version(graph_), "it uses what its version does not have");
  }

 private:
  void require(bool condition, std::string_view problem) const {
    if (!condition) fail(ErrorCode::damaged, printable(path_), ": the graph is damaged: ", problem);
  }

  // Many tables can point to one vector. Counting what they list against the graph's size bounds the work on them.
  void charge(std::size_t bytes) {
    require(bytes <= budget_, "its lists overlap");
    budget_ -= bytes;
  }

  void define(std::int32_t value) {
    require(value >= 0 && static_cast<std::size_t>(value) < defined_.size() && !defined_[value],
            "a value is out of range or defined twice");
    defined_[value] = true;
  }

  void use(std::int32_t value) const {
    require(value >= 0 && static_cast<std::size_t>(value) < defined_.size() && defined_[value],
            "a value is used before it is defined");
  }

  void check_port(const schema::Port& port) {
    charge(port.name()->size() + (port.alias() != nullptr ? port.alias()->size() : 0));
    const auto shape = span_of(port.shape());
    require(shape.size() <= schema::kMaxGraphRank, "an input or output has too many axes");
    require_aligned(port.shape());
    for (const std::int64_t length : shape) require(length == -1 || length > 0, "an input or output is empty");
  }

  // The verifier checks the alignment of a vector's length, but not of 8-byte elements.
  template <typename Vector>
  void require_aligned(const Vector* vector) const {
    require(vector->size() == 0 || reinterpret_cast<std::uintptr_t>(vector->Data()) % 8 == 0, "a list is misaligned");
  }

  void check_lengths(const schema::Lengths& lengths, std::size_t input_count) {
    require_aligned(lengths.terms());
    charge(lengths.terms()->size() + lengths.elements()->size());
    require(references_are_sound(lengths, input_count), "a length refers to a term or an input that is not there");
  }

  void check_state(const schema::Operation& operation) {
    if (const auto* read = operation.kind_as_ReadState()) {
      require(slot_is_written_.emplace(read->slot(), false).second, "a slot of state is read twice");
    }
    if (const auto* write = operation.kind_as_WriteState()) {
      const auto slot = slot_is_written_.find(write->slot());
      require(slot != slot_is_written_.end() && !slot->second,
              "a slot of state is written twice, or before it is read");
      slot->second = true;
    }
  }

  void check_operation(const schema::Operation& operation) {
    require(operation.kind_type() != schema::Kind::NONE && operation.kind() != nullptr, "an operation has no kind");
    require(operation.name()->size() <= schema::kMaxNameLength, "a layer's name is too long");
    if (const auto* reshape = operation.kind_as_Reshape()) require_aligned(reshape->shape());
    if (const auto* slice = operation.kind_as_Slice()) require_aligned(slice->intervals());
    if (const auto* lengths = operation.kind_as_Lengths()) check_lengths(*lengths, operation.inputs()->size());
    if (schema::lowest_version(operation) == schema::kUnknownVersion) {
      fail(ErrorCode::unsupported, printable(path_), ": layer ", quote(text_of(operation.name())),
           " uses an operation that this release does not know; a newer weightmap is needed to predict");
    }
    check_state(operation);
    const schema::OperationTraits traits = schema::traits_of(operation.kind_type());
    const auto inputs = span_of(operation.inputs());
    const auto outputs = span_of(operation.outputs());
    constexpr std::size_t kMostNameSharing = 16;  // The operations of one layer share its name.
    charge(inputs.size() + operation.name()->size() / kMostNameSharing);
    require(inputs.size() >= traits.fewest_inputs && inputs.size() <= traits.most_inputs && !outputs.empty() &&
                outputs.size() <= traits.most_outputs,
            "an operation has the wrong number of inputs or outputs");
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i] != -1 || i < traits.fewest_inputs || traits.most_inputs == schema::OperationTraits::kAny)
        use(inputs[i]);
    }
    for (const std::int32_t output : outputs) define(output);
  }

  std::string_view path_;
  const schema::Graph& graph_;
  std::vector<bool> defined_;
  std::map<std::int32_t, bool> slot_is_written_;
  std::size_t budget_ = 0;
};

}  // namespace

const schema::Graph& checked_graph(std::span<const std::byte> bytes, std::string_view path, std::size_t tensor_count) {
  constexpr flatbuffers::uoffset_t kMaxDepth = 16;
  const auto most_tables = static_cast<flatbuffers::uoffset_t>(bytes.size() / 4);
  flatbuffers::Verifier verifier(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size(), kMaxDepth,
                                 most_tables);
  if (!schema::VerifyGraphBuffer(verifier)) {
    fail(ErrorCode::damaged, printable(path), ": the graph is damaged: it is not a sound FlatBuffer");
  }
  const schema::Graph& graph = *schema::GetGraph(bytes.data());
  if (graph.version() > schema::kNewestGraphVersion) {
    fail(ErrorCode::unsupported, printable(path), ": the graph has version ", graph.version(),
         " and this release runs versions up to ", schema::kNewestGraphVersion,
         "; a newer weightmap is needed to predict");
  }
  Checker(path, graph).check(bytes.size(), tensor_count);
  return graph;
}

const schema::Graph& checked_graph(const Model& model) {
  const Container& container = container_of(model);
  if (container.graph_bytes().empty()) {
    fail(ErrorCode::unsupported, printable(model.path()),
         ": cannot predict, because the container has no graph: ", printable(model.no_graph_reason()));
  }
  return checked_graph(container.graph_bytes(), model.path(), container.entry_count());
}

}  // namespace weightmap::graph
