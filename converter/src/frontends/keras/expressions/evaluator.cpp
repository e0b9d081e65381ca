#include "converter/src/frontends/keras/expressions/evaluator.h"

#include <algorithm>
#include <map>
#include <span>

#include "converter/src/frontends/keras/config/words.h"
#include "converter/src/frontends/keras/expressions/functions.h"
#include "converter/src/frontends/keras/expressions/tokens.h"
#include "converter/src/graph/option_text.h"

namespace weightmap::converter::lowering::expression {
namespace {

using keras::is_one_of;

constexpr std::pair<std::string_view, std::string_view> kOperatorFunctions[] = {
    {"+", "add"},        {"-", "subtract"},    {"*", "multiply"}, {"/", "divide"},         {"//", "floordiv"},
    {"%", "floormod"},   {"**", "pow"},        {"@", "matmul"},   {"==", "equal"},         {"!=", "not_equal"},
    {"<", "less"},       {"<=", "less_equal"}, {">", "greater"},  {">=", "greater_equal"}, {"&", "logical_and"},
    {"|", "logical_or"}, {"^", "logical_xor"}};

class Evaluator {
 public:
  Evaluator(const Program& program, Objects& objects, const Surroundings& surroundings)
      : program_(program), objects_(objects), surroundings_(surroundings) {}

  Evaluation run() {
    at(0, [&] { bind_parameters(); });
    Evaluation evaluation;
    for (const Statement& statement : program_.statements) {
      at(statement.value.place, [&] {
        if (statement.target) return assign(*statement.target, evaluate(statement.value));
        evaluation.results = tensors_of(result(statement.value));
      });
    }
    if (const auto masks = variables_.find("output_mask"); masks != variables_.end()) {
      evaluation.out_masks = masks->second.leaves();
      const auto is_mask = [](const Operand& each) { return each.is_none() || is_tensor(each); };
      if (!std::ranges::all_of(*evaluation.out_masks, is_mask)) {
        throw DefinitionError(program_.text, program_.text.rfind("output_mask"), "a mask is a tensor or None");
      }
    }
    return evaluation;
  }

 private:
  /// Runs `step`, and blames `place` for an error that has no place yet.
  template <typename Step>
  void at(std::size_t place, const Step& step) const {
    try {
      step();
    } catch (const DefinitionError&) {
      throw;
    } catch (const Error& error) {
      if (error.code() == ErrorCode::limit_exceeded) throw;
      throw DefinitionError(program_.text, place, error.what());
    }
  }

  void bind_parameters() {
    const std::vector<Operand>& inputs = surroundings_.inputs;
    const std::vector<Parameter>& parameters = program_.parameters;
    if (parameters.empty() && !inputs.empty()) {
      variables_["x"] = variables_["inputs"] = inputs.size() == 1 ? inputs.front() : objects_.list(inputs);
    }
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      const auto& [name, fallback] = parameters[i];
      const std::optional<Operand> given = i < inputs.size() ? inputs[i] : surroundings_.find(name);
      if (!given && !fallback) {
        refuse("nothing gives the parameter ", quote(name), " a value; several inputs come as one list");
      }
      const Operand value = given ? *given : evaluate(*fallback);
      variables_[name] = value;
    }
  }

  /// As in `Lambda(K.abs)`, a function alone is applied to the input.
  Operand result(const Node& node) {
    const std::string name = lone_name(program_);
    if (!name.empty() && !look_up(node)) {
      if (const auto applied = call_function(objects_, name, {surroundings_.inputs})) return *applied;
    }
    return evaluate(node);
  }

  static std::vector<Operand> tensors_of(const Operand& result) {
    std::vector<Operand> all = result.leaves();
    if (is_constant(result) && result.json().is_string()) refuse("the result is a string; remove the quotes around it");
    if (all.empty() || !std::ranges::all_of(all, is_tensor)) refuse("the result is no tensor or list of tensors");
    return all;
  }

  void assign(const Node& target, const Operand& value) {
    if (target.kind == Node::Kind::name) {
      variables_[target.text] = value;
      return;
    }
    const std::vector<Operand> items = (is_tensor(value) ? apply("unstack", {value}) : value).elements();
    if (items.size() != target.children.size()) {
      refuse("it assigns ", items.size(), " values to ", target.children.size(), " names");
    }
    for (std::size_t i = 0; i < items.size(); ++i) assign(target.children[i], items[i]);
  }

  Operand apply(std::string_view function, std::vector<Operand> operands) {
    return call_function(objects_, concat("tf.", function), {std::move(operands)}).value();
  }

  Operand evaluate(const Node& node) {
    Operand value;
    at(node.place, [&] { value = compute(node); });
    objects_.context.graph.count_work(1 + value.items.size());
    return value;
  }

  std::vector<Operand> evaluate_each(std::span<const Node> nodes) {
    std::vector<Operand> values;
    for (const Node& node : nodes) values.push_back(evaluate(node));
    return values;
  }

  Operand compute(const Node& node) {
    const std::vector<Node>& children = node.children;
    switch (node.kind) {
      case Node::Kind::literal:
        return Operand::of(node.value);
      case Node::Kind::name:
      case Node::Kind::attribute:
        if (const auto found = look_up(node)) return *found;
        refuse("there is no name ", quote(dotted_name(node)), "; ", surroundings_.describe());
      case Node::Kind::call:
        return call(children.front(), std::span(children).subspan(1));
      case Node::Kind::keyword:
        return evaluate(children.front());
      case Node::Kind::subscript:
        return subscript(evaluate(children.front()), std::span(children).subspan(1));
      case Node::Kind::list:
        return objects_.list(evaluate_each(children));
      case Node::Kind::unary:
        return unary(node.text, evaluate(children.front()));
      case Node::Kind::binary:
        return binary(node.text, evaluate(children[0]), children[1]);
      case Node::Kind::conditional:
        return evaluate(children[truth_of(evaluate(children[1])) ? 0 : 2]);
      case Node::Kind::slice:
      case Node::Kind::ellipsis:
        break;
    }
    refuse("'...' belongs in a subscript");
  }

  std::optional<Operand> look_up(const Node& node) {
    if (node.kind != Node::Kind::name && node.kind != Node::Kind::attribute) return evaluate(node);
    const std::string path = dotted_name(node);
    if (const auto variable = variables_.find(path); variable != variables_.end()) return variable->second;
    if (!path.empty() && !variables_.contains(path.substr(0, path.find('.')))) {
      constexpr std::string_view kSelf = "self.";
      if (auto found = surroundings_.find(path.substr(path.starts_with(kSelf) ? kSelf.size() : 0))) return found;
      if (const auto found = module_constant(path)) return objects_.constant(*found);
    }
    const std::optional<Operand> owner = node.children.empty() ? std::nullopt : look_up(node.children.front());
    return owner ? std::optional(attribute(*owner, node.text)) : std::nullopt;
  }

  Operand attribute(const Operand& owner, std::string_view name) {
    if (is_tensor(owner)) {
      const Value& x = owner.tensor->value;
      if (is_one_of(name, "shape get_shape _keras_shape")) return objects_.shape(x);
      if (name == "dtype") return objects_.constant(dtype_name(x.dtype));
      if (name == "ndim") return objects_.constant(x.rank());
      if (name == "T") return apply("transpose", {owner});
    }
    // Those of a TensorShape and its dimensions.
    if (is_list(owner) && is_one_of(name, "rank ndims")) return objects_.constant(owner.elements().size());
    if (is_list(owner) ? name == "as_list" : name == "value") return owner;
    refuse("there is no attribute ", quote(name), "; a tensor has shape, dtype, ndim and T");
  }

  Operand call(const Node& callee, std::span<const Node> given) {
    if (given.empty() && is_one_of(callee.text, "get_shape as_list")) return evaluate(callee);
    // The branch for training is not looked at, since it usually draws random numbers.
    if (is_one_of(callee.text, "in_train_phase in_test_phase") && (given.size() == 2 || given.size() == 3)) {
      if (given[0].kind == Node::Kind::keyword) refuse("its first argument must not have a keyword");
      const bool training = given.size() == 3 && truth_of(evaluate(given[2]));
      return evaluate(given[training == (callee.text == "in_train_phase") ? 0 : 1]);
    }
    Arguments arguments;
    for (const Node& each : given) {
      if (each.kind == Node::Kind::keyword) {
        arguments.keywords.emplace_back(each.text, evaluate(each));
      } else {
        arguments.positional.push_back(evaluate(each));
      }
    }
    std::string path = dotted_name(callee);
    if (const auto found = call_function(objects_, path, arguments)) return *found;
    // A layer's `activation` is saved as a name.
    if (const auto named = look_up(callee); named && is_constant(*named) && named->json().is_string()) {
      path = concat("activations.", named->json().text());
      if (const auto found = call_function(objects_, path, arguments)) return *found;
    }
    if (path.find("random") != std::string::npos || path.ends_with("dropout")) {
      refuse("a prediction draws no random numbers; write what the layer gives without them");
    }
    refuse("there is no function ", quote(path), "; the nearest names are ", list_text(similar_functions(path)));
  }

  Operand subscript(const Operand& owner, std::span<const Node> entries) {
    Operand key;
    key.kind = Operand::Kind::list;
    for (const Node& entry : entries) {
      Operand& index = key.items.emplace_back();
      if (entry.kind == Node::Kind::ellipsis) {
        index.kind = Operand::Kind::ellipsis;
      } else if (entry.kind == Node::Kind::slice) {
        index.kind = Operand::Kind::slice;
        index.items = evaluate_each(entry.children);
      } else {
        index = evaluate(entry);
        if (is_list(index) || (is_tensor(index) && index.tensor->value.rank() > 0)) {
          refuse("a subscript cannot be a list or an array; use gather()");
        }
      }
    }
    if (is_tensor(owner)) return apply("getitem", {owner, key});
    if (entries.size() > 1) refuse("only a tensor takes several subscripts");
    return objects_.item(owner, key.items.front());
  }

  void expect_truth_values(std::string_view sign, const Operand& operand) {
    const DType dtype = objects_.value(operand).dtype;
    if (dtype != DType::boolean) {
      refuse(quote(sign), " needs truth values, not ", dtype, sign == "^" ? "; a power is '**'" : "");
    }
  }

  Operand unary(std::string_view sign, const Operand& operand) {
    if (sign == "not") return objects_.constant(!truth_of(operand));
    if (sign == "+") return operand;
    if (sign == "~") {
      expect_truth_values(sign, operand);
      return apply("logical_not", {operand});
    }
    if (is_number(operand)) return objects_.python_operation("*", operand, objects_.constant(-1)).value();
    return apply("negative", {operand});
  }

  Operand binary(std::string_view sign, const Operand& left, const Node& second) {
    if (sign == "and" || sign == "or") return truth_of(left) == (sign == "or") ? left : evaluate(second);
    const Operand right = evaluate(second);
    if (const auto result = objects_.python_operation(sign, left, right)) return *result;
    if (is_one_of(sign, "& | ^")) {
      expect_truth_values(sign, left);
      expect_truth_values(sign, right);
    }
    const auto* row = std::ranges::find_if(kOperatorFunctions, [&](const auto& each) { return each.first == sign; });
    return apply(row->second, {left, right});
  }

  const Program& program_;
  Objects& objects_;
  const Surroundings& surroundings_;
  std::map<std::string, Operand> variables_;
};

}  // namespace

Evaluation evaluate(const Program& program, Objects& objects, const Surroundings& surroundings) {
  return Evaluator(program, objects, surroundings).run();
}

}  // namespace weightmap::converter::lowering::expression
