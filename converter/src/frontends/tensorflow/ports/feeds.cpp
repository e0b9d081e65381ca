#include "converter/src/frontends/tensorflow/ports/feeds.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "converter/src/frontends/tensorflow/evaluation/scope.h"
#include "converter/src/frontends/tensorflow/ports/shape_from_use.h"
#include "converter/src/readers/tensorflow/data_type.h"
#include "runtime/src/base/message.h"
#include "schema/limits.h"

namespace weightmap::converter::lowering::tf {
namespace {

using tensorflow::PartialShape;

constexpr std::uint64_t kFloatType = 1;
constexpr std::uint64_t kInt32Type = 3;
constexpr std::uint64_t kBoolType = 10;
// Up to this version of GraphDef, a placeholder whose shape was not wholly known was saved with an empty one.
constexpr std::int64_t kLastProducerWithEmptyShapes = 21;

PartialShape listed_shape(const GraphNode& node, std::string_view attribute, std::size_t port) {
  const std::optional<Attribute> list = node.attribute(attribute);
  const std::vector<PartialShape> shapes = list ? list->shapes() : std::vector<PartialShape>();
  return port < shapes.size() ? shapes[port] : std::nullopt;
}

// The queue knows the shape of one example.
PartialShape dequeued_shape(const Function& main, const GraphNode& node, std::size_t port) {
  const std::vector<Edge> inputs = node.inputs();
  const GraphNode* queue = inputs.empty() ? nullptr : main.find(inputs.front().node);
  PartialShape shape = queue != nullptr ? listed_shape(*queue, "shapes", port) : std::nullopt;
  if (shape && inputs.size() > 1) shape->insert(shape->begin(), kUnknown);
  return shape;
}

std::optional<DType> number_dtype(std::uint64_t type) {
  const std::optional<DType> dtype = tensorflow::container_dtype(type);
  return dtype == DType::c64 || dtype == DType::c128 || tensorflow::is_quantised(type) ? std::nullopt : dtype;
}

}  // namespace

bool is_scalar_with_default(const Function& main, const GraphNode& node) {
  if (node.op != "PlaceholderWithDefault" || !number_dtype(declared_type(node, 0))) return false;
  const std::optional<Attribute> declaration = node.attribute("shape");
  if (const PartialShape shape = declaration ? declaration->shape() : std::nullopt; shape && !shape->empty())
    return false;
  const std::vector<Edge> inputs = node.inputs();
  const GraphNode* value = inputs.empty() ? nullptr : main.find(skip_identities(main, inputs.front()).node);
  if (value != nullptr && value->is_constant()) return tensorflow::parse_shape(value->value().shape).empty();
  return declared_type(node, 0) == kBoolType || (declaration && declaration->shape());
}

std::vector<GraphNode> read_placeholders(const Program& program) {
  std::set<std::string_view> read;
  for (const GraphNode& node : program.main().nodes) {
    // Saving and restoring are no part of the model.
    if (node.op.starts_with("Assign") || node.op.starts_with("Restore") || node.op.starts_with("Save")) continue;
    for (const Edge& edge : node.inputs()) read.insert(edge.node);
  }
  std::vector<GraphNode> placeholders;
  for (const GraphNode& node : program.main().nodes) {
    const bool names_checkpoint = node.name == "saver_filename" || (node.op == "PlaceholderWithDefault" &&
                                                                    declared_type(node, 0) == tensorflow::kStringType);
    if (node.op.starts_with("Placeholder") && read.contains(node.name) && !names_checkpoint)
      placeholders.push_back(node);
  }
  return placeholders;
}

std::uint64_t declared_type(const GraphNode& node, std::size_t port) {
  if (node.op == "DecodeWav") return port == 0 ? kFloatType : kInt32Type;
  if (node.op == "Mfcc" || node.op == "AudioSpectrogram" || node.op.starts_with("ResizeBi")) return kFloatType;
  for (const std::string_view prefix : {"Less", "Greater", "Equal", "NotEqual", "Logical"}) {
    if (node.op.starts_with(prefix)) return kBoolType;
  }
  for (const std::string_view name :
       {"dtype", "output_types", "component_types", "DstT", "out_type", "output_type", "Tout", "Tparams", "T"}) {
    const std::optional<Attribute> attribute = node.attribute(name);
    const std::vector<std::uint64_t> types = attribute ? attribute->types() : std::vector<std::uint64_t>();
    if (!types.empty()) return types[std::min(port, types.size() - 1)];
  }
  return 0;
}

PartialShape declared_shape(const Program& program, const GraphNode& node, std::size_t port) {
  if (const auto declaration = node.op.starts_with("Placeholder") ? node.attribute("shape") : std::nullopt) {
    PartialShape shape = declaration->shape();
    if (shape && (!shape->empty() || program.graph().producer() > kLastProducerWithEmptyShapes)) return shape;
  }
  for (const std::string_view name : {"_output_shapes", "output_shapes"}) {
    if (PartialShape shape = listed_shape(node, name, port)) return shape;
  }
  if (node.op == "DecodeWav") {
    const auto desired = [&](std::string_view name) {
      const std::optional<Attribute> attribute = node.attribute(name);
      return attribute ? std::max(attribute->integer(), kUnknown) : kUnknown;
    };
    return port == 0 ? Shape{desired("desired_samples"), desired("desired_channels")} : Shape();
  }
  if (node.op.starts_with("QueueDequeue")) return dequeued_shape(program.main(), node, port);
  const std::vector<Edge> inputs = node.inputs();
  return node.op == "Reshape" && inputs.size() == 2 ? constant_integers(program.main(), inputs[1]) : std::nullopt;
}

void FeedDescriber::describe_input(Feed& feed, const tensorflow::SignaturePort* port) {
  const GraphNode& node = *feed.node;
  const std::uint64_t type = port != nullptr && port->data_type != 0 ? port->data_type : declared_type(node, feed.port);
  std::optional<DType> dtype = type == tensorflow::kStringType ? DType::string : number_dtype(type);
  if (!feed.shape && port != nullptr) feed.shape = port->shape;
  if (!feed.shape) feed.shape = declared_shape(program_, node, feed.port);
  if (const auto computed =
          node.op.starts_with("Placeholder") || !probe_ ? std::nullopt : probe_(port_name(node.name, feed.port))) {
    dtype = computed->first;
    if (!feed.shape) feed.shape = computed->second;
  }
  if (!dtype) {
    feed.refusal = refusal_of(
        node, type == 0 ? "the file does not give its dtype"
                        : concat("inputs of the dtype ", tensorflow::data_type_name(type), " are not supported"));
    return;
  }
  feed.dtype = *dtype;
  if (!feed.shape && dtype != DType::boolean) {
    if (!readers_) readers_ = readers_in(program_.main());
    feed.shape = shape_from_use(program_.main(), *readers_, {.node = node.name, .index = feed.port});
    if (feed.shape) {
      notes_.push_back(concat("the file gives no shape for the input ", quote(feed.name), "; its use suggests ",
                              shape_text(*feed.shape), ", and --input-node 'NAME[?,28,28]' would set another"));
    }
  }
  if (!feed.shape) {
    feed.lacks_rank = true;
    feed.refusal = refusal_of(node,
                              "the file gives it no shape. Give a flag or rate its value with --fix, or an input "
                              "its shape, as in --input-node 'NAME[?,28,28]'");
  } else if (feed.shape->size() > schema::kMaxGraphRank) {
    feed.refusal = refusal_of(node, concat("it has more than ", schema::kMaxGraphRank, " axes"));
  }
}

void FeedDescriber::describe_fixed(Feed& feed, double value) const {
  const auto reject = [&](const auto&... parts) {
    fail(ErrorCode::invalid_argument, "--fix ", quote(feed.name), ": ", parts...);
  };
  const std::uint64_t type = declared_type(*feed.node, feed.port);
  if (!number_dtype(type)) reject("the node gives no number or truth value");
  feed.dtype = value_dtype(type);
  feed.shape = declared_shape(program_, *feed.node, feed.port).value_or(Shape());
  if (std::ranges::any_of(*feed.shape, [](std::int64_t length) { return length != 1; })) {
    reject("only a scalar can be fixed, and this node has the shape ", shape_text(*feed.shape));
  }
  if (feed.dtype == DType::boolean && value != 0 && value != 1) reject("expected true or false, found ", value);
  if (is_integer(feed.dtype) && (value != std::trunc(value) || value < INT32_MIN || value > INT32_MAX)) {
    reject("expected a 32-bit integer, found ", value);
  }
  feed.fixed = value;
}

void FeedDescriber::describe_flag(Feed& feed) {
  feed.dtype = value_dtype(declared_type(*feed.node, 0));
  feed.shape = Shape();
  feed.refusal = refusal_of(*feed.node, "it may be a training flag, whose default need not be the value for inference");
}

}  // namespace weightmap::converter::lowering::tf
