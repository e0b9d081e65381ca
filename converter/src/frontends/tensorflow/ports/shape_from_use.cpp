#include "converter/src/frontends/tensorflow/ports/shape_from_use.h"

#include <algorithm>
#include <initializer_list>

namespace weightmap::converter::lowering::tf {
namespace {

using tensorflow::PartialShape;

bool is_among(std::string_view op, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, op) != names.end();
}

class ShapeFinder {
 public:
  ShapeFinder(const Function& main, const Readers& readers) : main_(main), readers_(readers) {}

  PartialShape of(const Edge& edge) {
    const auto readers = readers_.find(main_.find(edge.node));
    if (readers == readers_.end()) return std::nullopt;
    for (const Reader& reader : readers->second) {
      if (reader.edge.control || reader.edge.index != edge.index) continue;
      if (++visited_ > kMostVisited) break;
      if (PartialShape shape = asked_by(*reader.node, reader.input)) return shape;
    }
    return std::nullopt;
  }

 private:
  // Of a constant or a variable.
  [[nodiscard]] PartialShape weight_shape(const Edge& edge) const {
    const GraphNode* node = main_.find(skip_identities(main_, edge).node);
    if (node == nullptr) return std::nullopt;
    if (node->is_constant()) return tensorflow::parse_shape(node->value().shape);
    const auto shape = node->is_variable() || node->op == "ImmutableConst" ? node->attribute("shape") : std::nullopt;
    return shape ? shape->shape() : std::nullopt;
  }

  static bool has_flag(const GraphNode& node, std::string_view name) {
    const std::optional<Attribute> attribute = node.attribute(name);
    return attribute && attribute->flag();
  }

  static bool is_transposed(const GraphNode& product, std::size_t position) {
    return position == 0 ? has_flag(product, "transpose_a") || has_flag(product, "adj_x")
                         : has_flag(product, "transpose_b") || has_flag(product, "adj_y");
  }

  static Shape image_shape(const GraphNode& node, std::size_t rank, std::int64_t channels) {
    const std::optional<Attribute> format = node.attribute("data_format");
    Shape shape(rank, kUnknown);
    shape[format && format->text().starts_with("NC") ? 1 : rank - 1] = channels;
    return shape;
  }

  PartialShape asked_by(const GraphNode& node, std::size_t position) {
    const std::string_view op = node.op;
    const std::vector<Edge> inputs = node.inputs();
    const auto result = [&] { return of({.node = node.name}); };
    if (is_among(op, {"Identity", "StopGradient", "Cast", "Relu", "Tanh", "Sigmoid", "Neg", "Abs", "Log", "Square"})) {
      return result();
    }
    if (position == 0 && is_among(op, {"MaxPool", "AvgPool", "ResizeBilinear", "ResizeNearestNeighbor"})) {
      const PartialShape pooled = result();
      return pooled && pooled->size() == 4 && op.ends_with("Pool") ? pooled : Shape(4, kUnknown);
    }
    if (inputs.size() < 2 || position > 1) return std::nullopt;
    const PartialShape other = weight_shape(inputs[1 - position]);
    if (!other) return std::nullopt;
    if (is_among(op, {"Add", "AddV2", "Sub", "Mul", "Div", "RealDiv", "BiasAdd", "Maximum", "Minimum"})) {
      return other->size() <= 1 || element_count(*other) == other->back() ? result() : std::nullopt;
    }
    // From TensorFlow 1.14 on, `tf.matmul` makes a BatchMatMul where it does not know a rank.
    if ((op == "MatMul" || op.starts_with("BatchMatMul")) && other->size() == 2) {
      const bool own = is_transposed(node, position);
      const bool others = is_transposed(node, 1 - position);
      const std::int64_t depth = (*other)[(position == 0) == others ? 1 : 0];
      return (position == 0) != own ? Shape{kUnknown, depth} : Shape{depth, kUnknown};
    }
    if (position != 0) return std::nullopt;
    if (is_among(op, {"Conv2D", "DepthwiseConv2dNative", "Conv3D"}) && other->size() >= 4) {
      return image_shape(node, other->size(), (*other)[other->size() - 2]);
    }
    if (op.starts_with("FusedBatchNorm") && other->size() == 1) return image_shape(node, 4, other->front());
    const std::optional<Integers> numbers = constant_integers(main_, inputs[1]);
    return numbers ? before_rearranging(op, *numbers, result()) : std::nullopt;
  }

  // `numbers` are the operation's second input.
  static PartialShape before_rearranging(std::string_view op, const Integers& numbers, PartialShape after) {
    if (op == "Reshape") {
      if (std::ranges::count(numbers, kUnknown) == 0) return numbers.empty() ? std::nullopt : PartialShape(numbers);
      if (numbers.size() < 2 || numbers.front() != kUnknown) return std::nullopt;
      return Shape{kUnknown, element_count({numbers.begin() + 1, numbers.end()})};
    }
    if (op == "Pad" || op == "MirrorPad") {
      if (!after || after->size() * 2 != numbers.size()) return Shape(numbers.size() / 2, kUnknown);
      for (std::size_t i = 0; i < numbers.size(); ++i) {
        if (numbers[i] != 0) (*after)[i / 2] = kUnknown;
      }
      return after;
    }
    if (op == "Transpose") {
      Shape shape(numbers.size(), kUnknown);
      for (std::size_t i = 0; after && after->size() == shape.size() && i < shape.size(); ++i) {
        if (numbers[i] >= 0 && numbers[i] < std::ssize(shape)) shape[numbers[i]] = (*after)[i];
      }
      return shape;
    }
    if (op != "ExpandDims" || !after || numbers.size() != 1) return std::nullopt;
    const std::int64_t axis = numbers[0] < 0 ? numbers[0] + std::ssize(*after) : numbers[0];
    if (axis < 0 || axis >= std::ssize(*after)) return std::nullopt;
    after->erase(after->begin() + axis);
    return after;
  }

  static constexpr int kMostVisited = 64;

  const Function& main_;
  const Readers& readers_;
  int visited_ = 0;
};

}  // namespace

PartialShape shape_from_use(const Function& main, const Readers& readers, const Edge& input) {
  return ShapeFinder(main, readers).of(input);
}

}  // namespace weightmap::converter::lowering::tf
