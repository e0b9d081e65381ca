#include "converter/src/frontends/tensorflow/loops/collect.h"

#include <algorithm>

#include "converter/src/frontends/tensorflow/loops/tensor_list.h"
#include "converter/src/operators/layout.h"
#include "schema/limits.h"

namespace weightmap::converter::lowering::tf {
namespace {

// Gives a value of the trial step for all steps, along a new first axis.
class StepStacker {
 public:
  StepStacker(const Trial& trial, Length count) : trial_(trial), count_(std::move(count)) {}

  std::optional<Value> stacked(const Value& item) {
    constexpr int kMostOperations = 64;
    const Lengths lengths = lengths_of(item);
    if (++visited_ > kMostOperations || lengths.size() == schema::kMaxGraphRank) return std::nullopt;
    if (!std::ranges::all_of(lengths, [&](const Length& length) { return is_outside(length); })) return std::nullopt;
    if (trial_.is_counter(item)) return positions(*item.graph, count_);
    if (trial_.is_outside(item)) return tile(expand(item, 0), joined({count_}, Lengths(lengths.size(), 1)));
    if (item.graph->producer(item) == nullptr) return std::nullopt;
    const MutableGraph::Operation operation = *item.graph->producer(item);
    if (operation.kind.type == schema::Kind::Gather) return gathered(*item.graph, operation);
    if (works_on_each_element(*item.graph, operation)) return for_each_element(item, operation);
    std::vector<Value> inputs;
    for (const std::int32_t id : operation.inputs) {
      const std::optional<Value> input = id < 0 ? std::nullopt : stacked(item.graph->value_of(id));
      if (!input) return std::nullopt;
      inputs.push_back(*input);
    }
    if (operation.kind.type == schema::Kind::Reshape) return reshape(inputs.front(), joined({count_}, lengths));
    if (const auto* concat = operation.kind.AsConcat()) return concatenate(inputs, concat->axis + 1);
    const schema::SliceT* part = operation.kind.AsSlice();
    if (part == nullptr || !all_numbers(operation.lengths)) return std::nullopt;
    std::vector<Interval> intervals(1);
    for (std::size_t axis = 0; axis < part->intervals.size(); ++axis) {
      intervals.push_back({operation.lengths[2 * axis], operation.lengths[2 * axis + 1], part->intervals[axis].step()});
    }
    return slice(inputs.front(), intervals);
  }

  // Whether it names no value of the trial.
  [[nodiscard]] bool is_outside(const Length& length) const {
    const Length::Term* term = length.term();
    if (term == nullptr) return !length.is_opaque();
    if (term->kind == schema::TermKind::axis) return term->value < trial_.first_id;
    return is_outside(term->left) && is_outside(term->right);
  }

 private:
  // Of its first input, with a second one that is the same in every step.
  [[nodiscard]] bool works_on_each_element(GraphBuilder& graph, const MutableGraph::Operation& operation) const {
    const schema::Kind kind = operation.kind.type;
    if (kind != schema::Kind::Bucketize && kind != schema::Kind::Binary) return false;
    const Value other = graph.value_of(operation.inputs[1]);
    return trial_.is_outside(other) && (kind == schema::Kind::Bucketize || other.rank() == 0);
  }

  std::optional<Value> for_each_element(const Value& item, const MutableGraph::Operation& operation) {
    const std::optional<Value> x = stacked(item.graph->value_of(operation.inputs[0]));
    if (!x) return std::nullopt;
    return item.graph->add({operation.kind, {x->id, operation.inputs[1]}}, item.dtype, {lengths_of(*x)}).front();
  }

  std::optional<Value> gathered(GraphBuilder& graph, const MutableGraph::Operation& operation) {
    const schema::GatherT& options = *operation.kind.AsGather();
    const Value table = graph.value_of(operation.inputs[0]);
    const std::optional<Value> ids = stacked(graph.value_of(operation.inputs[1]));
    if (!ids || !trial_.is_outside(table) || options.batch_axes != 0) return std::nullopt;
    return move_axis(gather(table, *ids, options.axis, options.wrap_negative), options.axis, 0);
  }

  const Trial& trial_;
  Length count_;
  int visited_ = 0;
};

std::optional<Operand> collected_list(const Loop& loop, const Trial& trial, std::size_t variable, const Length& count) {
  const auto* initial = loop.initial[variable].as<TensorList>();
  const auto* written = trial.after[variable].as<TrialList>();
  if (initial == nullptr || written == nullptr || !initial->is_blank() || initial->size() != count) return std::nullopt;
  if (written->variable != variable || written->writes.size() != 1) return std::nullopt;
  const auto& [index, item] = written->writes.front();
  std::optional<Value> rows = trial.is_counter(index) ? StepStacker(trial, count).stacked(item) : std::nullopt;
  if (!rows) return std::nullopt;
  rows->dtype = item.dtype;
  return list_operand(initial->with_rows(*rows));
}

}  // namespace

std::optional<Results> collect_at_once(Context& context, const Loop& loop, const Trial& trial) {
  const Length count = trial.step_count();
  if (!StepStacker(trial, count).is_outside(count) || count.known().value_or(1) < 1) return std::nullopt;
  Results finals = loop.initial;
  bool collects = false;
  for (std::size_t i = 0; i < finals.size(); ++i) {
    if (loop.is_invariant[i]) continue;
    if (trial.before[i].is_dense() && trial.is_counter(trial.before[i].value)) {
      finals[i] = context.graph.integers({count}, {}, trial.before[i].value.dtype);
      continue;
    }
    const std::optional<Operand> list = collected_list(loop, trial, i, count);
    if (!list) return std::nullopt;
    finals[i] = *list;
    collects = true;
  }
  return collects ? std::optional(finals) : std::nullopt;
}

}  // namespace weightmap::converter::lowering::tf
