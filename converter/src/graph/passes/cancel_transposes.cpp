// Moves each Transpose past the operations that read it, until it meets another.
#include <algorithm>

#include "converter/src/graph/passes/passes.h"
#include "converter/src/graph/passes/rewriter.h"

namespace weightmap::converter::lowering {
namespace {

using AxisOrder = std::vector<std::int32_t>;

/// How many of an operation's inputs, from the first, are laid out like its result. 0 if it needs its own layout.
std::size_t inputs_in_layout(const Rewriter::Operation& operation) {
  using schema::Kind;
  const Kind kind = operation.kind.type;
  if (kind == Kind::Unary) return operation.kind.AsUnary()->function == schema::UnaryFunction::fill ? 0 : 1;
  if (kind == Kind::Binary || kind == Kind::Select || kind == Kind::Concat) return operation.inputs.size();
  return kind == Kind::Cast || kind == Kind::Pad || kind == Kind::Slice || kind == Kind::Reduce ? 1 : 0;
}

/// It can work in any layout that keeps the last axis last.
bool works_on_rows(const Rewriter::Operation& operation) {
  using schema::Kind;
  const Kind kind = operation.kind.type;
  return kind == Kind::Dense || kind == Kind::ScaleShift || kind == Kind::LayerNorm || kind == Kind::Softmax;
}

/// For each value, whether a Transpose that gives it could move on to another Transpose or a reduction.
std::vector<bool> values_before_transposes(const MutableGraph& graph) {
  const std::vector<std::int32_t> readers = graph.readers();
  std::vector<bool> found(graph.values.size());
  for (auto operation = graph.operations.rbegin(); operation != graph.operations.rend(); ++operation) {
    if (!MutableGraph::is_live(*operation, readers)) continue;
    const bool ends = operation->kind.type == schema::Kind::Transpose || operation->kind.type == schema::Kind::Reduce;
    if (!ends && !found[operation->outputs.front()]) continue;
    const std::size_t count = ends || works_on_rows(*operation) ? 1 : inputs_in_layout(*operation);
    for (std::size_t i = 0; i < count; ++i) found[operation->inputs[i]] = true;
  }
  return found;
}

AxisOrder inverse_of(const AxisOrder& order) {
  AxisOrder inverse(order.size());
  for (std::int32_t axis = 0; axis < std::ssize(order); ++axis) inverse[order[axis]] = axis;
  return inverse;
}

/// `entries` has the same number for each axis.
template <typename T>
std::vector<T> reordered(const std::vector<T>& entries, const AxisOrder& order) {
  const auto width = static_cast<std::ptrdiff_t>(entries.size() / order.size());
  std::vector<T> result;
  for (const std::int32_t axis : order) {
    result.insert(result.end(), entries.begin() + axis * width, entries.begin() + (axis + 1) * width);
  }
  return result;
}

const AxisOrder* order_behind(const Rewriter& graph, ValueId value) {
  const Rewriter::Operation* operation = graph.producer(value);
  const schema::TransposeT* table = operation == nullptr ? nullptr : operation->kind.AsTranspose();
  return table == nullptr ? nullptr : &table->order;
}

ValueId emit_transpose(Rewriter& graph, ValueId x, AxisOrder order) {
  Lengths result = reordered(graph.lengths(x), order);
  if (const AxisOrder* first = order_behind(graph, x)) {
    order = reordered(*first, order);
    x = graph.producer(x)->inputs.front();
  }
  if (std::ranges::is_sorted(order)) return x;
  if (graph.is_constant(x) && moves_nothing(graph.lengths(x), order)) return graph.emit_reshape(x, result);
  schema::TransposeT table;
  table.order = std::move(order);
  return graph.emit(kind_of(std::move(table)), {x}, std::move(result));
}

/// Does an operation in the layout that its input had before a Transpose by `order`.
class TransposeMover {
 public:
  TransposeMover(Rewriter& graph, const AxisOrder& order) : graph_(graph), order_(order), back_(inverse_of(order)) {}

  /// Whether an operand can be had in that layout at no cost in a run.
  [[nodiscard]] bool is_available(ValueId operand) const {
    if (const AxisOrder* own = order_behind(graph_, operand); own != nullptr && *own == order_) return true;
    if (is_single(operand)) return true;
    const bool constant = graph_.is_constant(operand);
    if (constant && graph_.element_count(operand) <= kLargestCopiedConstant) return true;
    const bool has_rank = graph_.rank(operand) == std::ssize(order_);
    return (constant || has_rank || graph_.may_add_reshape()) && moves_nothing(aligned(operand), back_);
  }

  ValueId move_past(Rewriter::Operation operation, std::size_t moved_inputs) {
    for (std::size_t i = 0; i < moved_inputs; ++i) {
      ValueId& input = operation.inputs[i];
      if (!is_single(input)) input = emit_transpose(graph_, graph_.emit_reshape(input, aligned(input)), back_);
    }
    AxisOrder after = order_;
    if (auto* concat = operation.kind.AsConcat()) concat->axis = order_[concat->axis];
    if (auto* slice = operation.kind.AsSlice()) slice->intervals = reordered(slice->intervals, back_);
    if (auto* reduce = operation.kind.AsReduce()) after = move_axes(*reduce);
    operation.lengths = reordered(operation.lengths, back_);
    const Lengths result = graph_.lengths(operation.outputs.front());
    if (after.empty()) return graph_.emit(std::move(operation), result);
    return emit_transpose(graph_, graph_.emit(std::move(operation), reordered(result, inverse_of(after))), after);
  }

 private:
  [[nodiscard]] bool is_single(ValueId value) const {
    return graph_.element_count(value) == 1 && order_behind(graph_, value) == nullptr;
  }
  [[nodiscard]] Lengths aligned(ValueId value) const {
    return joined(Lengths(order_.size() - graph_.rank(value), 1), graph_.lengths(value));
  }

  /// Gives the order that the result still needs.
  AxisOrder move_axes(schema::ReduceT& reduce) const {
    for (std::int32_t& axis : reduce.axes) axis = order_[axis];
    std::ranges::sort(reduce.axes);
    if (reduce.keep_axes) return order_;
    AxisOrder left;
    for (const std::int32_t axis : order_) {
      const auto dropped = std::ranges::lower_bound(reduce.axes, axis);
      if (dropped == reduce.axes.end() || *dropped != axis)
        left.push_back(axis - narrow(dropped - reduce.axes.begin()));
    }
    return left;
  }

  Rewriter& graph_;
  const AxisOrder& order_;
  AxisOrder back_;
};

ValueId with_transpose_moved(Rewriter& graph, const Rewriter::Operation& operation, bool meets_another) {
  const ValueId result = operation.outputs.front();
  if (graph.is_constant(result)) return kNoValue;
  if (const auto* transpose = operation.kind.AsTranspose()) {
    const ValueId x = operation.inputs.front();
    return order_behind(graph, x) == nullptr ? kNoValue : emit_transpose(graph, x, transpose->order);
  }
  const bool on_rows = works_on_rows(operation);
  const bool reduces = operation.kind.type == schema::Kind::Reduce;
  const std::span<const ValueId> inputs(operation.inputs.data(), on_rows ? 1 : inputs_in_layout(operation));
  const auto is_transposed = [&](ValueId input) {
    return order_behind(graph, input) != nullptr && !graph.is_constant(input) &&
           (reduces || graph.rank(input) == graph.rank(result));
  };
  const auto lead = std::ranges::find_if(inputs, is_transposed);
  if (lead == inputs.end()) return kNoValue;
  const AxisOrder& order = *order_behind(graph, *lead);
  if (on_rows && order.back() != std::ssize(order) - 1) return kNoValue;
  // Even with none to meet, one that is only moved lets an activation join the operation before it.
  const bool only_moves = graph.readers(*lead) == 1 && graph.lengths(*lead) == graph.lengths(result) && !on_rows;
  TransposeMover mover(graph, order);
  const bool pays = meets_another || reduces || only_moves;
  if (!pays || !std::ranges::all_of(inputs, [&](ValueId input) { return mover.is_available(input); })) return kNoValue;
  return mover.move_past(operation, inputs.size());
}

}  // namespace

void cancel_transposes(MutableGraph& graph) {
  const std::vector<bool> before_transposes = values_before_transposes(graph);
  Rewriter::sweep(graph, [&](Rewriter& rewriter, const Rewriter::Operation& operation) {
    return with_transpose_moved(rewriter, operation, before_transposes[operation.outputs.front()]);
  });
}

}  // namespace weightmap::converter::lowering
