// TensorFlow stacks all of an RNN's outputs and then takes `[-1]`. That costs memory, and hides that the model can be
// fed in chunks.
#include <algorithm>
#include <limits>
#include <map>

#include "converter/src/graph/passes/passes.h"

namespace weightmap::converter::lowering {
namespace {

using Operation = MutableGraph::Operation;

/// Whether a Slice takes the last position of `step_axis`, and all of the other axes.
bool takes_last_step(const Operation& slice, std::size_t step_axis, const Length& steps) {
  const std::vector<schema::Interval>& intervals = slice.kind.AsSlice()->intervals;
  for (std::size_t axis = 0; axis < intervals.size(); ++axis) {
    const Length& start = slice.lengths[2 * axis];
    const Length& stop = slice.lengths[2 * axis + 1];
    const bool to_end = stop == std::numeric_limits<std::int64_t>::max() || (axis == step_axis && stop == steps);
    const bool starts_right = axis == step_axis ? start == -1 || start == steps - 1 : start == 0;
    if (intervals[axis].step() != 1 || !to_end || !starts_right) return false;
  }
  return true;
}

class LastSteps {
 public:
  explicit LastSteps(MutableGraph& graph) : graph_(graph), producers_(graph.producers()) {}

  void run() {
    for (Operation& operation : graph_.operations) {
      if (operation.kind.type == schema::Kind::Slice) rewrite_slice(operation);
    }
    const std::vector<std::int32_t> readers = graph_.readers();
    for (const Operation& operation : graph_.operations) {
      if (gives_every_step(&operation) && readers[operation.outputs.front()] == 0) twin_of(operation);
    }
    std::vector<std::int32_t> replacements(graph_.values.size(), -1);
    std::vector<Operation> operations;
    for (Operation& operation : graph_.operations) {
      const auto twin = operation.outputs.empty() ? twins_.end() : twins_.find(operation.outputs.front());
      if (twin != twins_.end()) {
        const bool is_replaced = readers[operation.outputs.front()] == 0;
        for (std::size_t i = 1; is_replaced && i < operation.outputs.size(); ++i) {
          replacements[operation.outputs[i]] = twin->second.outputs[i];
        }
        operations.push_back(std::move(twin->second));
      }
      operations.push_back(std::move(operation));
    }
    graph_.operations = std::move(operations);
    graph_.replace_uses(replacements);
  }

 private:
  [[nodiscard]] const Operation* producer(std::int32_t value) const {
    return producers_[value] < 0 ? nullptr : &graph_.operations[producers_[value]];
  }

  static bool gives_every_step(const Operation* operation) {
    const schema::RecurrentT* table = operation == nullptr ? nullptr : operation->kind.AsRecurrent();
    return table != nullptr && table->return_sequences && !table->stateful;
  }

  /// The same Recurrent, but for its first output, which is the last step alone.
  const Operation& twin_of(const Operation& recurrent) {
    const auto [twin, is_new] = twins_.try_emplace(recurrent.outputs.front(), recurrent);
    if (!is_new) return twin->second;
    twin->second.kind.AsRecurrent()->return_sequences = false;
    for (std::size_t i = 0; i < recurrent.outputs.size(); ++i) {
      const std::int32_t like = recurrent.outputs[std::max<std::size_t>(i, 1)];
      twin->second.outputs[i] = graph_.add_value(false, graph_.values[like].lengths);
    }
    return twin->second;
  }

  /// The Recurrent's output for its last step. Where another reader needs every step, there is none with a mask.
  std::optional<std::int32_t> last_output(const Operation& recurrent, bool is_only_reader) {
    constexpr std::size_t kMask = 4;
    const bool masked = recurrent.inputs.size() > kMask && recurrent.inputs[kMask] >= 0;
    if (!masked) return recurrent.outputs[1];
    if (!is_only_reader) return std::nullopt;
    return twin_of(recurrent).outputs.front();
  }

  void rewrite_slice(Operation& slice) {
    std::int32_t steps = slice.inputs.front();
    if (readers_[slice.outputs.front()] == 0) return;
    bool is_only_reader = readers_[steps] == 1;
    std::size_t step_axis = 1;
    if (const Operation* moved = producer(steps); moved != nullptr && moved->kind.type == schema::Kind::Transpose) {
      if (moved->kind.AsTranspose()->order != std::vector<std::int32_t>{1, 0, 2}) return;
      steps = moved->inputs.front();
      is_only_reader = is_only_reader && readers_[steps] == 1;
      step_axis = 0;
    }
    const Operation* recurrent = producer(steps);
    if (!gives_every_step(recurrent) || recurrent->outputs.front() != steps) return;
    Lengths lengths = graph_.values[slice.inputs.front()].lengths;
    if (!takes_last_step(slice, step_axis, lengths[step_axis])) return;
    const std::optional<std::int32_t> last = last_output(*recurrent, is_only_reader);
    if (!last) return;
    lengths[step_axis] = 1;
    slice = {kind_of(schema::ReshapeT()), {*last}, slice.outputs, std::move(lengths), slice.name};
  }

  MutableGraph& graph_;
  const std::vector<std::int32_t> producers_;
  const std::vector<std::int32_t> readers_ = graph_.readers();
  std::map<std::int32_t, Operation> twins_;  ///< By the first output of the original.
};

}  // namespace

void keep_last_steps(MutableGraph& graph) { LastSteps(graph).run(); }

}  // namespace weightmap::converter::lowering
