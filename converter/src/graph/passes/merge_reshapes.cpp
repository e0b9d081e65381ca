// A reshape costs nothing in a run, but it keeps what follows from joining the operation before it.
#include <algorithm>
#include <set>
#include <string>

#include "converter/src/graph/passes/passes.h"
#include "converter/src/graph/passes/rewriter.h"

namespace weightmap::converter::lowering {
namespace {

bool is_expression(const Length& length) {
  return length.term() != nullptr && length.term()->kind != schema::TermKind::axis;
}

/// Graph version 1 can name an expression such as batch * steps only through a value that has it as an axis. These
/// are the expressions that some operation may have to name so. A reshape can leave one length open instead.
std::set<std::string> expressions_in_use(const MutableGraph& graph) {
  std::set<std::string> found;
  const std::vector<std::int32_t> readers = graph.readers();
  for (const MutableGraph::Operation& operation : graph.operations) {
    if (!MutableGraph::is_live(operation, readers)) continue;
    Lengths named;
    for (const Length& length : operation.lengths) {
      Factors factors({length});
      factors.number = 1;
      if (is_expression(factors.product())) named.insert(named.end(), {length, factors.product()});
    }
    const bool leaves_open = operation.kind.type == schema::Kind::Reshape && named.size() <= 2 &&
                             std::ranges::none_of(operation.lengths, &Length::is_rest);
    if (leaves_open) continue;
    for (const Length& length : named) found.insert(length.text());
  }
  return found;
}

class ReshapeMerger {
 public:
  explicit ReshapeMerger(const MutableGraph& graph) : in_use_(expressions_in_use(graph)) {}

  ValueId operator()(Rewriter& graph, const Rewriter::Operation& operation) const {
    const schema::TransposeT* transpose = operation.kind.AsTranspose();
    if (transpose == nullptr && operation.kind.type != schema::Kind::Reshape) return kNoValue;
    const ValueId x = operation.inputs.front();
    if (transpose != nullptr && !moves_nothing(graph.lengths(x), transpose->order)) return kNoValue;
    const Lengths result = graph.lengths(operation.outputs.front());
    if (result == graph.lengths(x)) return x;
    if (const ValueId direct = without_reshapes_around(graph, x, result); direct != kNoValue) return direct;

    const ValueId source = reshaped_value(graph, x);
    if (source != kNoValue && result == graph.lengths(source)) return source;
    if (transpose != nullptr) return graph.may_add_reshape() ? graph.emit_reshape(x, result) : kNoValue;
    // The first reshape may be there to refuse an input of the wrong size, which an open length would let through.
    if (source == kNoValue || !keeps_count(graph.lengths(source), graph.lengths(x))) return kNoValue;
    return graph.emit_with_input(operation, 0, source);
  }

 private:
  static bool keeps_count(const Lengths& before, const Lengths& after) {
    Factors first(before);
    Factors second(after);
    first.cancel(second);
    return first.others.empty() && second.others.empty() && first.number == second.number;
  }

  /// The input of the Reshape that gives `value`, if the graph can do without that.
  [[nodiscard]] ValueId reshaped_value(const Rewriter& graph, ValueId value) const {
    const Rewriter::Operation* operation = graph.producer(value);
    if (operation == nullptr || operation->kind.type != schema::Kind::Reshape) return kNoValue;
    const Lengths& before = graph.lengths(operation->inputs.front());
    const bool is_needed = std::ranges::any_of(graph.lengths(value), [&](const Length& length) {
      return is_expression(length) && in_use_.contains(length.text()) &&
             std::count(before.begin(), before.end(), length) == 0;
    });
    return is_needed ? kNoValue : operation->inputs.front();
  }

  /// Tensordot makes a matrix of its input and restores the leading axes afterward, and Keras 2's LayerNormalization
  /// does likewise. These operations take any rank.
  ValueId without_reshapes_around(Rewriter& graph, ValueId rows, const Lengths& result) const {
    using schema::Kind;
    const Rewriter::Operation* operation = graph.sole_producer(rows);
    if (operation == nullptr) return kNoValue;
    const Kind kind = operation->kind.type;
    if (kind != Kind::Dense && kind != Kind::LayerNorm && kind != Kind::Softmax) return kNoValue;
    const ValueId x = reshaped_value(graph, operation->inputs.front());
    if (x == kNoValue || graph.rank(x) == 0 ||
        graph.lengths(x).back() != graph.lengths(operation->inputs.front()).back())
      return kNoValue;
    Lengths direct = graph.lengths(x);
    direct.back() = graph.lengths(rows).back();
    if (direct != result) return kNoValue;
    Rewriter::Operation moved = *operation;
    moved.inputs.front() = x;
    return graph.emit(std::move(moved), result);
  }

  std::set<std::string> in_use_;
};

}  // namespace

void merge_reshapes(MutableGraph& graph) { Rewriter::sweep(graph, ReshapeMerger(graph)); }

}  // namespace weightmap::converter::lowering
