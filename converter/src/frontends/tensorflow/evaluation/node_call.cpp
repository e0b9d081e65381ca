#include "converter/src/frontends/tensorflow/evaluation/node_call.h"

#include "converter/src/frontends/tensorflow/evaluation/constants.h"
#include "converter/src/operators/shape_arithmetic.h"
#include "converter/src/operators/text.h"

namespace weightmap::converter::lowering::tf {
namespace {

Value real_value(const Operand& operand) {
  if (operand.complex) refuse("it is not supported on complex numbers");
  return operand.value;
}

Value string_value(GraphBuilder& graph, const GraphNode& constant) {
  return strings(graph, tensorflow::string_elements(constant), tensorflow::parse_shape(constant.value().shape));
}

}  // namespace

Operand as_dense(Context& context, const Operand& operand) {
  const bool is_reference = operand.variable != nullptr && operand.variable->by_reference;
  Operand dense = is_reference ? context.variables.read(*operand.variable) : operand;
  if (dense.is_refused()) throw InheritedRefusal{dense.refusal};
  if (dense.is_dead()) refuse("it reads a branch that is not taken");
  if (const auto* strings = dense.as<StringConstant>()) {
    if (!strings->value) strings->value = string_value(context.graph, strings->node);
    dense.kind = Operand::Kind::dense;
    dense.value = *strings->value;
  }
  if (!dense.is_dense()) refuse("expected an array, found ", dense.opaque ? dense.opaque->description() : "a resource");
  return dense;
}

const Operand& NodeCall::operand(std::size_t position) const {
  if (position >= operands.size()) refuse("it has only ", operands.size(), " inputs");
  return operands[position];
}

Operand NodeCall::dense(std::size_t position) const { return as_dense(context(), operand(position)); }

Value NodeCall::input(std::size_t position) const { return real_value(dense(position)); }

std::vector<Value> NodeCall::inputs(std::size_t first, std::size_t end) const {
  std::vector<Value> values;
  for (std::size_t position = first; position < end; ++position) values.push_back(input(position));
  return values;
}

Value NodeCall::complex_input(std::size_t position) const {
  const Operand given = dense(position);
  if (!given.complex) refuse("expected complex numbers as input ", position);
  return given.value;
}

Value NodeCall::variable_value(std::size_t position) const {
  const Operand& handle = operand(position);
  if (handle.is_refused()) throw InheritedRefusal{handle.refusal};
  if (handle.variable == nullptr) refuse("expected a variable as input ", position);
  return real_value(as_dense(context(), context().variables.read(*handle.variable)));
}

std::vector<double> NodeCall::numbers(std::size_t position) const {
  const Value value = input(position);
  if (!graph().can_read(value)) refuse("its input ", position, " must be constant, but depends on the model's inputs");
  return graph().read(value);
}

Integers NodeCall::integers(std::size_t position) const { return integers_in(input(position)); }

double NodeCall::number(std::size_t position) const {
  const Shape shape = input(position).shape;
  if (element_count(shape) != 1) refuse("expected one number as input ", position, ", found ", shape_text(shape));
  return numbers(position).at(0);
}

std::int64_t NodeCall::integer(std::size_t position) const {
  const Integers elements = integers(position);
  if (elements.size() != 1) refuse("expected one integer as input ", position, ", found ", elements.size());
  return elements.front();
}

std::string NodeCall::text(std::size_t position) const {
  const auto* strings = operand(position).as<StringConstant>();
  std::vector<std::string> elements;
  if (strings != nullptr) elements = tensorflow::string_elements(strings->node);
  if (elements.size() != 1) refuse("expected one constant string as input ", position);
  return std::move(elements.front());
}

std::optional<Length> NodeCall::length_at(const Origin& origin) const {
  const Operand found = origin ? scope.evaluate(origin.edge()) : Operand();
  const auto elements = found.is_dense() && found.value.rank() == 0 ? graph().elements(found.value) : std::nullopt;
  return elements && !elements->front().is_opaque() ? std::optional(elements->front()) : std::nullopt;
}

const Function& NodeCall::function(std::string_view attribute) {
  return context().function(attributes.required(attribute).function());
}

Results NodeCall::call(const Function& function, Results arguments) const {
  return inline_function(context(), function, std::move(arguments));
}

}  // namespace weightmap::converter::lowering::tf
