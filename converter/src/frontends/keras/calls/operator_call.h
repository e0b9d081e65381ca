// One use of an operator that a model stores as a layer, as the adapter that lowers it sees it.
#pragma once

#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "converter/src/frontends/keras/config/quirks.h"
#include "converter/src/frontends/keras/layers/call_arguments.h"
#include "converter/src/graph/builder.h"

namespace weightmap::converter::lowering {

inline constexpr std::size_t kKeyword = CallArguments::kKeywordOnly;

/// Turns saved arguments into the types that converter/src/operators takes. A node's attributes and a Keras
/// operation's options count as keyword arguments. An argument is asked for by its position and by its keywords,
/// which spaces separate.
class OperatorCall {
 public:
  OperatorCall(GraphBuilder& builder, keras::Quirks& release, CallArguments own_arguments)
      : graph(builder), quirks(release), arguments(std::move(own_arguments)) {}

  GraphBuilder& graph;
  keras::Quirks& quirks;
  CallArguments arguments;

  /// A tensor, a constant, or a list of those, stacked. A constant that is no float takes the type `like`.
  Value value(const Operand& operand, std::optional<DType> like = {});
  Value value(std::size_t position, std::string_view keywords) { return value(arguments.take(position, keywords)); }
  /// The first argument.
  Value x();
  /// Two operands, of which a constant takes the other's type.
  std::pair<Value, Value> pair(const Operand& first, const Operand& second);
  /// The items of a list.
  std::vector<Value> values(std::size_t position, std::string_view keywords);
  /// The first `count` positional arguments.
  std::vector<Value> leading_values(std::size_t count);

  /// An integer or a list of them, each a constant or computed from shapes.
  Lengths lengths(const Operand& operand);
  /// Empty for None.
  Lengths lengths(std::size_t position, std::string_view keywords);
  /// One such integer; nothing for None.
  std::optional<Length> length(const Operand& operand);
  /// An integer or a list of them, known now. Nothing for None.
  std::optional<Integers> integers(std::size_t position, std::string_view keywords);
  std::int64_t integer(std::size_t position, std::string_view keywords, std::optional<std::int64_t> otherwise = {});
  double number(std::size_t position, std::string_view keywords, double otherwise);
  std::string_view text(std::size_t position, std::string_view keywords, std::string_view otherwise = "");
  std::optional<DType> dtype(std::size_t position, std::string_view keywords);
};

}  // namespace weightmap::converter::lowering
