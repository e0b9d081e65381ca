#include "converter/src/frontends/tensorflow/evaluation/scope.h"

#include <algorithm>

#include "converter/src/frontends/tensorflow/evaluation/random.h"
#include "converter/src/frontends/tensorflow/evaluation/result_names.h"
#include "converter/src/frontends/tensorflow/nodes/partitions.h"
#include "converter/src/frontends/tensorflow/nodes/ragged.h"
#include "converter/src/frontends/tensorflow/rules.h"
#include "converter/src/readers/tensorflow/parse_error.h"

namespace weightmap::converter::lowering::tf {
namespace {

// Calls a function when it goes out of scope.
template <typename Undo>
struct Finally {
  explicit Finally(Undo action) : undo(std::move(action)) {}
  Finally(const Finally&) = delete;
  Finally& operator=(const Finally&) = delete;
  ~Finally() { undo(); }
  Undo undo;
};

// The same reason, without what was known of the refused value itself.
Operand passed_on(const std::shared_ptr<const Refusal>& refusal) {
  if (refusal->known) return Refusal{refusal->reason, refusal->decides_control};
  Operand operand;
  operand.kind = Operand::Kind::refused;
  operand.refusal = refusal;
  return operand;
}

bool decides_control(const Operand& operand) { return operand.is_refused() && operand.refusal->decides_control; }

// Like a refused v1 loop, these could write to variables that are not among their inputs.
bool reaches_any_variable(const GraphNode& node) {
  return node.op.find("PyFunc") != std::string_view::npos || (node.is_variable() && !node.function.empty());
}

// What stands for all results of a node that its inputs keep from running.
std::optional<Operand> blocked_by(const Results& inputs, const Results& controls, Rule::Takes takes) {
  if (takes == Rule::Takes::anything) return std::nullopt;
  for (const Results* operands : {&inputs, &controls}) {
    if (std::ranges::any_of(*operands, &Operand::is_dead)) return Operand();
  }
  for (const Results* operands : {&inputs, &controls}) {
    const auto undecided = std::ranges::find_if(*operands, decides_control);
    if (undecided != operands->end()) return passed_on(undecided->refusal);
  }
  return std::nullopt;
}

Results apply_rule(const Rule* rule, NodeCall& call) {
  if (rule == nullptr || rule->takes == Rule::Takes::values) {
    if (std::optional<Results> folded = fold_partitions(call)) return std::move(*folded);
    const auto refused = std::ranges::find_if(call.operands, &Operand::is_refused);
    if (refused != call.operands.end()) {
      if (std::optional<Operand> folded = fold_dropout(call)) return {std::move(*folded)};
      throw InheritedRefusal{refused->refusal};
    }
    if (rule == nullptr) refuse(why_unsupported(call.node.op));
    call.context().check_dtypes(call.attributes);
    if (const Rule* overload = find_complex_overload(call)) rule = overload;
  }
  call.graph().set_layer(call.node.name);
  Results results = lower_with_ragged_parts(*rule, call);
  call.attributes.refuse_unread();
  return results;
}

}  // namespace

Refusal refusal_of(const GraphNode& node, std::string_view why) {
  constexpr std::size_t kLongestOperation = 100;
  return {concat("node ", quote(node.name), " (", printable(node.op.substr(0, kLongestOperation)), "): ", why)};
}

struct Scope::Visit {
  const GraphNode* node;
  const Rule* rule;
  // The inputs come first, so a TF1 variable is read before an update that the node merely waits for.
  std::vector<Edge> edges;
  std::size_t next = 0;
};

Scope::Scope(Context& context, const Function& function, Results arguments) : context_(context), function_(function) {
  context.count_work(arguments.size());
  for (std::size_t i = 0; i < std::min(arguments.size(), function.arguments.size()); ++i) {
    arguments_[function.arguments[i]] = std::move(arguments[i]);
  }
}

Scope Scope::with_same_feeds() const {
  context_.count_work(feeds_.size());
  Scope scope(context_, function_);
  scope.feeds_ = feeds_;
  return scope;
}

void Scope::bind(const GraphNode& node, Results results) { outcomes_[&node] = {true, std::move(results)}; }

void Scope::feed(const GraphNode& node, std::size_t port, Operand operand) {
  feeds_[{&node, port}] = std::move(operand);
}

const GraphNode* Scope::source_of(const Edge& edge) const {
  const bool names_argument = !function_.name.empty() && !edge.control && edge.result.empty();
  return names_argument && arguments_.contains(edge.node) ? nullptr : function_.find(edge.node);
}

// Nothing waits for a node of which any port is fed.
const Operand* Scope::fed(const GraphNode& node, const Edge& edge) const {
  const auto first = feeds_.lower_bound({&node, 0});
  if (first == feeds_.end() || first->first.first != &node) return nullptr;
  const auto found = edge.control ? first : feeds_.find({&node, port_of(node, edge).value_or(SIZE_MAX)});
  return found == feeds_.end() ? nullptr : &found->second;
}

const GraphNode* Scope::unvisited_source(const Edge& edge) const {
  const GraphNode* node = source_of(edge);
  return node == nullptr || outcomes_.contains(node) || fed(*node, edge) != nullptr ? nullptr : node;
}

Operand Scope::look_up(const Edge& edge) const {
  const GraphNode* node = source_of(edge);
  if (node == nullptr) {
    const auto argument = arguments_.find(edge.node);
    if (argument != arguments_.end()) return argument->second;
    return Refusal{concat("the graph refers to a node ", quote(edge.node), " that it does not have"), true};
  }
  if (const Operand* given = fed(*node, edge)) return *given;
  const Outcome& outcome = outcomes_.at(node);
  if (!outcome.finished) return Refusal{refusal_of(*node, "it depends on itself").reason, true};
  if (outcome.instead) return *outcome.instead;
  if (edge.control) {
    // A Switch has run although one side of it is dead.
    const auto undecided = std::ranges::find_if(outcome.results, decides_control);
    if (undecided != outcome.results.end()) return *undecided;
    const bool dead = !outcome.results.empty() && std::ranges::all_of(outcome.results, &Operand::is_dead);
    return dead ? Operand() : Operand(std::shared_ptr<const Opaque>());
  }
  const std::optional<std::size_t> port = port_of(*node, edge);
  if (port && *port < outcome.results.size()) return outcome.results[*port];
  return refusal_of(
      *node, concat("its result ", edge.result.empty() ? concat(edge.index) : quote(edge.result), " is not supported"));
}

Operand Scope::look_up_guarded(const Edge& edge) {
  Operand operand = look_up(edge);
  const auto [first, end] = context_.guards_in(function_).equal_range(edge.node);
  for (auto entry = first; entry != end; ++entry) {
    const Guard& guard = entry->second;
    if (!guard.ids.same_as({function_, edge})) continue;
    const auto [known, is_new] = guarded_.try_emplace(&guard);
    if (is_new) {
      context_.graph.set_layer(guard.assertion);
      const bool has_keys = guard.keys && unvisited_source(guard.keys.edge()) == nullptr;
      known->second = checked(guard, operand, has_keys ? look_up(guard.keys.edge()) : Operand());
    }
    operand = known->second;
  }
  return operand;
}

Scope::Visit Scope::start(const GraphNode& node) {
  outcomes_[&node];
  Visit visit{&node, context_.program.graph().function(node.op) != nullptr ? &kCallByName : find_rule(node.op)};
  if (visit.rule == nullptr || visit.rule->takes != Rule::Takes::nothing) visit.edges = node.edges();
  context_.count_work(1 + visit.edges.size());
  return visit;
}

Scope::Outcome Scope::run(const Visit& visit) {
  const GraphNode& node = *visit.node;
  NodeCall call{*this, node, {}, Attributes(node)};
  context_.count_work(call.attributes.all().size() / 4);
  Results controls;
  for (const Edge& edge : visit.edges) {
    (edge.control ? controls : call.operands).push_back(edge.control ? look_up(edge) : look_up_guarded(edge));
  }
  const Rule::Takes takes = visit.rule != nullptr ? visit.rule->takes : Rule::Takes::values;
  Outcome outcome{.finished = true, .instead = blocked_by(call.operands, controls, takes)};
  try {
    if (!outcome.instead) outcome.results = apply_rule(visit.rule, call);
  } catch (const InheritedRefusal& inherited) {
    outcome.instead = passed_on(inherited.refusal);
  } catch (const Error& error) {
    const bool malformed = dynamic_cast<const tensorflow::ParseError*>(&error) != nullptr;
    if (error.code() != ErrorCode::unsupported && !(malformed && error.code() == ErrorCode::damaged)) throw;
    outcome.instead = refusal_of(node, error.what());
  }
  if (outcome.instead && outcome.instead->is_refused()) {
    if (takes == Rule::Takes::nothing || reaches_any_variable(node)) {
      outcome.instead = Refusal{outcome.instead->refusal->reason, true};
    }
    context_.variables.assume_written_by(node, visit.rule != nullptr, call.operands, *outcome.instead);
    Tables::assume_written_by(node, call.operands, *outcome.instead);
  }
  return outcome;
}

// Depth first, on a stack of its own: an unrolled RNN is a chain of many thousands of nodes.
Operand Scope::evaluate(const Edge& edge) {
  context_.descend();
  const Finally ascend([this] { context_.ascend(); });
  std::vector<Visit> path;
  if (const GraphNode* first = unvisited_source(edge)) path.push_back(start(*first));
  while (!path.empty()) {
    Visit& visit = path.back();
    if (visit.next < visit.edges.size()) {
      if (const GraphNode* source = unvisited_source(visit.edges[visit.next++])) path.push_back(start(*source));
      continue;
    }
    Outcome outcome = run(visit);
    outcomes_[visit.node] = std::move(outcome);
    path.pop_back();
  }
  return look_up(edge);
}

Results inline_function(Context& context, const Function& function, Results arguments) {
  if (arguments.size() != function.arguments.size()) {
    refuse("the function ", quote(function.name), " takes ", function.arguments.size(), " arguments, but gets ",
           arguments.size());
  }
  if (!context.running.insert(&function).second) refuse("the function ", quote(function.name), " is recursive");
  const Finally leave([&] { context.running.erase(&function); });
  context.count_work(1 + function.results.size() + function.control_results.size());
  Scope scope(context, function, std::move(arguments));
  Results results;
  for (const Edge& edge : function.results) results.push_back(scope.evaluate(edge));
  for (const Edge& edge : function.control_results) {
    const Operand effect = scope.evaluate(edge);
    if (decides_control(effect)) throw InheritedRefusal{effect.refusal};
  }
  return results;
}

}  // namespace weightmap::converter::lowering::tf
