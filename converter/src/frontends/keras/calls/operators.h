// Operators that a model stores as layers: TensorFlow functions, TensorFlow graph nodes and Keras 3 operations.
#pragma once

#include <span>
#include <string_view>

#include "converter/src/frontends/keras/layers/layer_call.h"

namespace weightmap::converter::lowering {

inline constexpr std::size_t kKeyword = Arguments::kKeywordOnly;

enum class Dialect {
  function,  ///< TFOpLambda and SlicingOpLambda.
  node,      ///< TensorFlowOpLayer.
  keras,
};

/// One use of an operator. A node's attributes and a Keras operation's options count as keyword arguments, so one
/// function serves every dialect. An argument is asked for by its position and by all its keywords.
class OperatorCall {
 public:
  OperatorCall(GraphBuilder& builder, Dialect own_dialect, std::string_view own_name, Arguments own_arguments)
      : graph(builder), dialect(own_dialect), name(own_name), arguments(std::move(own_arguments)) {}

  GraphBuilder& graph;
  Dialect dialect;
  std::string_view name;
  Arguments arguments;

  /// A tensor, a constant, or a list of those, stacked. A constant takes the type `like` if it can.
  Tensor tensor(const Operand& operand, DType like = DType::boolean);
  Value value(std::size_t position, std::string_view keywords) {
    return tensor(arguments.take(position, keywords)).value;
  }
  /// The first argument.
  Value x();
  /// Two operands, of which a constant takes the other's type.
  std::pair<Tensor, Tensor> pair(const Operand& first, const Operand& second);
  /// The tensors in the first argument, or the first `node_operands` operands of a node.
  Results list(std::size_t node_operands);

  /// A list of integers, each a constant or taken from a shape. One that is only known at run time is `rest()`.
  static Lengths lengths(const Operand& operand);
  /// An integer or a list of them, known now. Nothing for None.
  std::optional<Integers> integers(std::size_t position, std::string_view keywords);
  static std::optional<std::int64_t> integer(const Operand& operand);
  std::int64_t integer(std::size_t position, std::string_view keywords, std::optional<std::int64_t> otherwise = {});
  double number(std::size_t position, std::string_view keywords, double otherwise);
  std::string_view text(std::size_t position, std::string_view keywords, std::string_view otherwise = "");
  std::optional<DType> dtype(std::size_t position, std::string_view keywords);
};

struct OperatorRule {
  /// Separated by spaces: functions without their module, and the classes of nodes and Keras operations. Where a node
  /// and an operation of one name differ, the function looks at the dialect.
  std::string_view names;
  Results (*lower)(OperatorCall&);
};

std::span<const OperatorRule> elementwise_operators();
std::span<const OperatorRule> reducing_operators();
std::span<const OperatorRule> shaping_operators();
std::span<const OperatorRule> slicing_operators();

Results lower_operator(Context& context, const keras::Layer& layer, Arguments arguments);

}  // namespace weightmap::converter::lowering
