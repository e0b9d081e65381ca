// Evaluating nodes: turning each into values of the graph being built, after those that it depends on.
#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "converter/src/frontends/tensorflow/evaluation/attributes.h"
#include "converter/src/frontends/tensorflow/evaluation/context.h"
#include "converter/src/frontends/tensorflow/evaluation/operand.h"

namespace weightmap::converter::lowering::tf {

struct Rule;

/// One run of a function's or the main graph's nodes, in which each is evaluated at most once, and only on demand.
/// A scope is cheap to make: one step of a v1 loop is a new one, with the nodes at the frame's border bound.
class Scope {
 public:
  /// `arguments` are the function's, in order. They may be left out if nothing that is evaluated reads them.
  Scope(Context& context, const Function& function, Results arguments = {});

  [[nodiscard]] Context& context() const { return context_; }
  [[nodiscard]] const Function& function() const { return function_; }

  /// Another run of the same nodes, in which nothing has been evaluated yet.
  [[nodiscard]] Scope with_same_feeds() const;

  /// Gives a node its results, so that neither it nor its inputs are evaluated.
  void bind(const GraphNode& node, Results results);
  /// The same for one of its ports.
  void feed(const GraphNode& node, std::size_t port, Operand operand);

  /// Reports what is not understood as a refused operand. Throws only for a passed limit or a failure to read.
  Operand evaluate(const Edge& edge);

 private:
  struct Outcome {
    bool finished = false;
    Results results;
    std::optional<Operand> instead;  ///< What every port gives, of a node that is dead or refused.
  };
  struct Visit;

  /// Null for an argument, and for an edge that leads nowhere.
  [[nodiscard]] const GraphNode* source_of(const Edge& edge) const;
  [[nodiscard]] const Operand* fed(const GraphNode& node, const Edge& edge) const;
  [[nodiscard]] const GraphNode* unvisited_source(const Edge& edge) const;
  [[nodiscard]] Operand look_up(const Edge& edge) const;
  /// The same, behind the checks that the function makes of it.
  Operand look_up_guarded(const Edge& edge);
  Visit start(const GraphNode& node);
  Outcome run(const Visit& visit);

  Context& context_;
  const Function& function_;
  std::unordered_map<std::string_view, Operand> arguments_;
  std::map<std::pair<const GraphNode*, std::size_t>, Operand> feeds_;
  std::unordered_map<const GraphNode*, Outcome> outcomes_;
  std::map<const Guard*, Operand> guarded_;
};

/// Evaluates all of a function's results and effects, as a call in TensorFlow does.
Results inline_function(Context& context, const Function& function, Results arguments);

/// "node 'dense/MatMul' (MatMul): " and the parts.
Refusal refusal_of(const GraphNode& node, std::string_view why);

}  // namespace weightmap::converter::lowering::tf
