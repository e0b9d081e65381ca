#include "runtime/src/graph/graph.h"

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "runtime/src/base/message.h"
#include "runtime/src/container/container.h"
#include "schema/header.h"
#include "schema/limits.h"

namespace weightmap::graph {
namespace {

using schema::Kind;

struct Arity {
  std::size_t required = 1;
  std::size_t most = 1;
  std::size_t most_outputs = 1;
  bool optional_inputs = true;  // Whether the inputs past the required ones may be -1.
};

Arity arity_of(const schema::Operation& operation) {
  switch (operation.kind_type()) {
    case Kind::Dense:
    case Kind::Conv:
    case Kind::DepthwiseConv:
    case Kind::ConvTranspose:
      return {2, 3};
    case Kind::MatMul:
    case Kind::Binary:
    case Kind::Gather:
      return {2, 2};
    case Kind::ScaleShift:
    case Kind::Select:
      return {3, 3};
    case Kind::LayerNorm:
      return {1, 3};
    case Kind::Reshape:
    case Kind::Concat:
      return {1, std::numeric_limits<std::size_t>::max(), 1, false};
    case Kind::Recurrent:
      return {3, 7, operation.kind_as_Recurrent()->cell() == schema::Cell::lstm ? 3U : 2U};
    default:
      return {};
  }
}

template <typename Enum>
bool known(Enum value) {
  return value <= Enum::MAX;
}

bool known(const schema::Unary* unary) { return unary == nullptr || known(unary->function()); }

bool known(const schema::Operation& operation) {
  switch (operation.kind_type()) {
    case Kind::Conv:
      return known(operation.kind_as_Conv()->window()->padding());
    case Kind::DepthwiseConv:
      return known(operation.kind_as_DepthwiseConv()->window()->padding());
    case Kind::ConvTranspose:
      return operation.kind_as_ConvTranspose()->window()->padding() == schema::Padding::listed;
    case Kind::Pool:
      return known(operation.kind_as_Pool()->function()) && known(operation.kind_as_Pool()->window()->padding());
    case Kind::Resize:
      return known(operation.kind_as_Resize()->interpolation()) && known(operation.kind_as_Resize()->sampling());
    case Kind::Unary:
      return known(operation.kind_as_Unary());
    case Kind::Binary:
      return known(operation.kind_as_Binary()->function());
    case Kind::Reduce:
      return known(operation.kind_as_Reduce()->function());
    case Kind::Pad:
      return known(operation.kind_as_Pad()->mode());
    case Kind::Recurrent: {
      const schema::Recurrent& recurrent = *operation.kind_as_Recurrent();
      return known(recurrent.cell()) && known(recurrent.activation()) && known(recurrent.gate_activation());
    }
    default:
      return known(operation.kind_type());
  }
}

class Checker {
 public:
  Checker(const Model& model, const schema::Graph& graph) : model_(model), graph_(graph) {}

  void check(std::size_t graph_size) {
    // Every value is named by at least four bytes, which bounds what a small file can make us allocate.
    require(graph_.value_count() <= std::min(schema::kMaxGraphValues, graph_size), "it has too many values");
    require(graph_.inputs()->size() > 0 && graph_.outputs()->size() > 0, "it lacks inputs or outputs");
    defined_.resize(graph_.value_count());
    budget_ = graph_size;
    for (const schema::Port* input : *graph_.inputs()) {
      check_port(*input);
      require(is_integer(dtype_of(*input)) || is_real_float(dtype_of(*input)) || dtype_of(*input) == DType::boolean,
              "an input is not of a real type");
      define(input->value());
    }
    for (const schema::Constant* constant : *graph_.constants()) {
      require(constant->tensor() < container_of(model_).entry_count(), "a constant names no tensor");
      define(constant->value());
    }
    for (const schema::Operation* operation : *graph_.operations()) check_operation(*operation);
    for (const schema::Port* output : *graph_.outputs()) {
      check_port(*output);
      const DType dtype = dtype_of(*output);
      require(is_integer(dtype) || dtype == DType::f32 || dtype == DType::boolean, "an output's type is not allowed");
      use(output->value());
    }
  }

 private:
  void require(bool condition, std::string_view problem) const {
    if (!condition) fail(ErrorCode::damaged, printable(model_.path()), ": the graph is damaged: ", problem);
  }

  // Tables may share a vector, so work that grows with their sum needs a bound of its own.
  void spend(std::size_t bytes) {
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
    spend(port.name()->size());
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

  void check_operation(const schema::Operation& operation) {
    require(operation.kind_type() != Kind::NONE && operation.kind() != nullptr, "an operation has no kind");
    require(operation.name()->size() <= schema::kMaxNameLength, "a layer's name is too long");
    if (!known(operation)) {
      fail(ErrorCode::unsupported, printable(model_.path()), ": layer ", quote(text_of(operation.name())),
           " uses an operation that this release does not know; a newer weightmap is needed to predict");
    }
    if (const auto* reshape = operation.kind_as_Reshape()) require_aligned(reshape->shape());
    if (const auto* slice = operation.kind_as_Slice()) require_aligned(slice->intervals());
    const Arity arity = arity_of(operation);
    const auto inputs = span_of(operation.inputs());
    const auto outputs = span_of(operation.outputs());
    constexpr std::size_t kMostNameSharing = 16;  // The operations of one layer share its name.
    spend(inputs.size() + operation.name()->size() / kMostNameSharing);
    require(inputs.size() >= arity.required && inputs.size() <= arity.most && !outputs.empty() &&
                outputs.size() <= arity.most_outputs,
            "an operation has the wrong number of inputs or outputs");
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i] != -1 || i < arity.required || !arity.optional_inputs) use(inputs[i]);
    }
    for (const std::int32_t output : outputs) define(output);
  }

  const Model& model_;
  const schema::Graph& graph_;
  std::vector<bool> defined_;
  std::size_t budget_ = 0;
};

std::vector<Port> describe_ports(const flatbuffers::Vector<flatbuffers::Offset<schema::Port>>& ports) {
  std::vector<Port> described;
  for (const schema::Port* port : ports) {
    const auto shape = span_of(port->shape());
    described.push_back({port->name()->str(), dtype_of(*port), {shape.begin(), shape.end()}});
  }
  return described;
}

}  // namespace

const schema::Graph& checked_graph(const Model& model) {
  const std::span<const std::byte> bytes = container_of(model).graph_bytes();
  if (bytes.empty()) {
    fail(ErrorCode::unsupported, printable(model.path()),
         ": cannot predict, because the container has no graph: ", printable(model.no_graph_reason()));
  }
  constexpr flatbuffers::uoffset_t kMaxDepth = 16;
  const auto most_tables = static_cast<flatbuffers::uoffset_t>(bytes.size() / 4);
  flatbuffers::Verifier verifier(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size(), kMaxDepth,
                                 most_tables);
  if (!schema::VerifyGraphBuffer(verifier)) {
    fail(ErrorCode::damaged, printable(model.path()), ": the graph is damaged: it is not a sound FlatBuffer");
  }
  const schema::Graph& graph = *schema::GetGraph(bytes.data());
  if (graph.version() != schema::kGraphVersion) {
    fail(ErrorCode::unsupported, printable(model.path()), ": the graph has version ", graph.version(),
         " and this release runs version ", schema::kGraphVersion, "; a newer weightmap is needed to predict");
  }
  Checker(model, graph).check(bytes.size());
  return graph;
}

const char* kind_name(const schema::Operation& operation) {
  if (const auto* unary = operation.kind_as_Unary()) return schema::EnumNameUnaryFunction(unary->function());
  if (const auto* binary = operation.kind_as_Binary()) return schema::EnumNameBinaryFunction(binary->function());
  return schema::EnumNameKind(operation.kind_type());
}

std::string describe_failing(const schema::Graph& graph, std::uint32_t operation) {
  const schema::Operation& failing = *graph.operations()->Get(operation);
  std::vector<bool> feeds(graph.value_count());
  feeds[failing.outputs()->Get(0)] = true;
  for (std::uint32_t position = operation + 1; position-- > 0;) {
    const schema::Operation& earlier = *graph.operations()->Get(position);
    const auto outputs = span_of(earlier.outputs());
    if (std::none_of(outputs.begin(), outputs.end(), [&](std::int32_t value) { return feeds[value]; })) continue;
    for (const std::int32_t input : *earlier.inputs()) {
      if (input >= 0) feeds[input] = true;
    }
  }
  std::string text = concat("layer ", quote(text_of(failing.name())), " (", kind_name(failing), ")");
  const char* separator = ", fed by input ";
  for (const schema::Port* input : *graph.inputs()) {
    if (feeds[input->value()]) text += concat(std::exchange(separator, ", "), quote(text_of(input->name())));
  }
  return text;
}

}  // namespace weightmap::graph

namespace weightmap {

GraphInfo describe_graph(const Model& model) {
  const schema::Graph& checked = graph::checked_graph(model);
  GraphInfo info{graph::describe_ports(*checked.inputs()), graph::describe_ports(*checked.outputs())};
  for (const schema::Operation* operation : *checked.operations()) {
    info.operations.push_back({operation->name()->str(), graph::kind_name(*operation)});
    const schema::Recurrent* recurrent = operation->kind_as_Recurrent();
    info.stateful = info.stateful || (recurrent != nullptr && recurrent->stateful());
  }
  return info;
}

}  // namespace weightmap
