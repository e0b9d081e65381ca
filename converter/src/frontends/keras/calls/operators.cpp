#include "converter/src/frontends/keras/calls/operators.h"

#include <map>

#include "converter/src/frontends/keras/calls/node_attributes.h"
#include "converter/src/frontends/keras/config/words.h"
#include "converter/src/graph/derived.h"
#include "converter/src/operators/layout.h"

namespace weightmap::converter::lowering {
namespace {

/// Functions of other modules, such as `compat.v1.where` and `experimental.numpy.sum`, keep theirs, as they differ.
std::string_view without_module(std::string_view function) {
  for (const std::string_view module : {"math.", "nn.", "linalg.", "__operators__."}) {
    if (function.starts_with(module)) return function.substr(module.size());
  }
  return function;
}

const OperatorRule& rule_for(std::string_view name) {
  static const auto rules = [] {
    std::map<std::string_view, const OperatorRule*> by_name;
    for (const auto family :
         {elementwise_operators(), reducing_operators(), shaping_operators(), slicing_operators()}) {
      for (const OperatorRule& rule : family) {
        for (const std::string_view each : keras::split(rule.names, ' ')) by_name.emplace(each, &rule);
      }
    }
    return by_name;
  }();
  const auto found = rules.find(without_module(name));
  if (found == rules.end()) refuse("operator ", quote(name), " is not supported");
  return *found->second;
}

DType value_type(std::string_view name) {
  const DType dtype = parse_dtype(name);
  return is_float(dtype) ? DType::f32 : dtype;
}

std::int64_t known(const Length& length) {
  if (length.source >= 0 ? length.known == kUnknown : length.is_rest()) {
    refuse("an argument that has to be a constant depends on the input");
  }
  return length.known;
}

}  // namespace

Tensor OperatorCall::tensor(const Operand& operand, DType like) {
  if (operand.kind == Operand::Kind::tensor) return *operand.tensor;
  if (operand.kind == Operand::Kind::list) {
    std::vector<Value> rows;
    for (const Operand& item : operand.items) rows.push_back(expand(tensor(item, like).value, 0));
    Tensor stacked = concatenate(rows, 0);
    if (stacked.value.rank() == 1 && is_integer(stacked.value.dtype)) stacked.lengths = lengths(operand);
    return stacked;
  }
  if (operand.is_none()) refuse("an operand is missing");
  const Numbers numbers(operand.json());
  DType dtype = operand.dtype.empty() ? numbers.dtype : value_type(operand.dtype);
  if (dtype != DType::f32 && like != DType::boolean) dtype = like;
  Tensor constant = graph.literal(numbers.elements, numbers.shape, dtype);
  if (is_integer(dtype) && numbers.dtype == DType::i32 && numbers.shape.size() <= 1)
    constant.lengths = lengths(operand);
  return constant;
}

Value OperatorCall::x() { return value(0, "x input input_tensor tensor features logits"); }

std::pair<Tensor, Tensor> OperatorCall::pair(const Operand& first, const Operand& second) {
  const auto type_of = [](const Operand& operand) {
    return operand.kind == Operand::Kind::tensor ? operand.tensor->value.dtype : DType::boolean;
  };
  return {tensor(first, type_of(second)), tensor(second, type_of(first))};
}

Results OperatorCall::list(std::size_t node_operands) {
  std::vector<Operand> operands;
  if (dialect != Dialect::node) operands = arguments.take(0, "x xs values inputs").elements();
  for (std::size_t i = 0; dialect == Dialect::node && i < node_operands; ++i) operands.push_back(arguments.take(i, ""));
  if (operands.empty()) refuse("it has no operand");
  Results tensors;
  for (const Operand& operand : operands) tensors.push_back(tensor(operand));
  return tensors;
}

Lengths OperatorCall::lengths(const Operand& operand) {
  if (operand.kind == Operand::Kind::tensor) {
    const Tensor& tensor = *operand.tensor;
    if (!tensor.lengths.empty()) return tensor.lengths;
    if (tensor.value.rank() != 0) refuse("it takes a shape that is computed from the input's values");
    return {Length::rest()};
  }
  Lengths all;
  for (const Operand& item : operand.elements()) {
    if (item.kind == Operand::Kind::tensor) {
      item.tensor->value.expect_rank(0);
      all.push_back(lengths(item).front());
    } else {
      all.emplace_back(narrow(item.json().as_integer()));
    }
  }
  return all;
}

std::optional<std::int64_t> OperatorCall::integer(const Operand& operand) {
  if (operand.is_none()) return std::nullopt;
  if (operand.kind != Operand::Kind::tensor) return operand.json().as_integer();
  operand.tensor->value.expect_rank(0);
  return known(lengths(operand).front());
}

std::optional<Integers> OperatorCall::integers(std::size_t position, std::string_view keywords) {
  const Operand& operand = arguments.take(position, keywords);
  if (operand.is_none()) return std::nullopt;
  Integers all;
  if (operand.kind == Operand::Kind::tensor) {
    for (const Length& length : lengths(operand)) all.push_back(known(length));
  } else {
    for (const Operand& item : operand.elements()) {
      const auto found = integer(item);
      if (!found) refuse("a list of integers holds None");
      all.push_back(narrow(*found));
    }
  }
  graph.count_work(all.size());
  return all;
}

std::int64_t OperatorCall::integer(std::size_t position, std::string_view keywords,
                                   std::optional<std::int64_t> otherwise) {
  const auto found = integers(position, keywords);
  if (found && found->size() == 1) return found->front();
  if (found || !otherwise) refuse("it needs one integer as ", quote(keywords.substr(0, keywords.find(' '))));
  return *otherwise;
}

double OperatorCall::number(std::size_t position, std::string_view keywords, double otherwise) {
  const json::Value& found = arguments.take(position, keywords).json();
  return found.is_null() ? otherwise : found.as_number();
}

std::string_view OperatorCall::text(std::size_t position, std::string_view keywords, std::string_view otherwise) {
  const json::Value& found = arguments.take(position, keywords).json();
  return found.is_null() ? otherwise : std::string_view(found.as_string());
}

std::optional<DType> OperatorCall::dtype(std::size_t position, std::string_view keywords) {
  const std::string_view found = text(position, keywords);
  return found.empty() ? std::nullopt : std::optional(value_type(found));
}

Results lower_operator(Context& context, const keras::Layer& layer, Arguments arguments) {
  Dialect dialect = Dialect::function;
  std::string_view name = layer.class_name;
  json::Object attributes;
  const json::Object* settings = &attributes;
  Options options(layer.options);
  if (name == "TensorFlowOpLayer") {
    dialect = Dialect::node;
    const json::Value& node_def = options.take("node_def");
    name = node_def["op"].text();
    attributes = node_attributes(node_def);
    options.ignore("constants");  // They are among the arguments.
  } else if (name == "TFOpLambda" || name == "SlicingOpLambda") {
    name = options.text("function");
  } else if (context.writer.generation == Generation::keras3) {
    dialect = Dialect::keras;
    settings = &layer.options.as_object();
    options.ignore_all();  // They are checked as arguments.
  }
  const OperatorRule& rule = rule_for(name);
  options.refuse_unread();
  if (arguments.blocked) throw Blocked();

  context.graph.count_work(settings->size());
  for (const auto& [key, setting] : *settings) {
    const bool wrapped = keras::is_one_of(setting["class_name"].text(), "__numpy__ __tensor__");
    if (!key.empty()) arguments.add(key, Operand::of(wrapped ? setting["config"]["value"] : setting));
  }
  arguments.ignore("name");
  OperatorCall call(context.graph, dialect, without_module(name), std::move(arguments));
  Results results = rule.lower(call);
  call.arguments.refuse_unread();
  for (Tensor& result : results) result.mask.reset();
  return results;
}

}  // namespace weightmap::converter::lowering
