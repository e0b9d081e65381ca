// Collects a graph's values and operations for any front end. converter/src/operators has the functions to call.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "converter/src/graph/constant_evaluator.h"
#include "converter/src/graph/lowered.h"
#include "converter/src/graph/mutable_graph.h"
#include "converter/src/graph/passes/passes.h"

namespace weightmap::converter::lowering {

/// The most elements of an integer value that are tracked as lengths.
inline constexpr std::int64_t kMaxTrackedElements = 64;

/// A value may be empty, or hold integers past 32 bits, as long as no output needs its data.
/// Throws `ErrorCode::limit_exceeded` once the graph has grown past what a container may hold.
class GraphBuilder {
 public:
  explicit GraphBuilder(std::span<const SourceTensor> tensors) : graph_{tensors}, evaluator_(graph_, producers_) {}
  GraphBuilder(const GraphBuilder&) = delete;
  GraphBuilder& operator=(const GraphBuilder&) = delete;

  /// Names the operations and derived tensors that follow.
  void set_layer(std::string_view name);
  /// Counts work that adds no value against the same limit, so that no model takes long to lower.
  void count_work(std::size_t steps);

  /// `alias` is a second name, which may be empty.
  Value input(std::string name, DType dtype, const Shape& shape, std::string alias = {});
  /// Leaves the input that was added last out of the graph, should no output need it.
  void drop_last_input_if_unread() { graph_.inputs.back().optional = true; }
  void output(std::string name, const Value& value, std::string alias = {});
  /// Stands for any value of these lengths, so that a front end can study what a piece of a model does with it.
  /// No output may come to depend on it.
  Value placeholder(DType dtype, Lengths lengths);

  [[nodiscard]] const SourceTensor& source(std::size_t position) const { return graph_.stored[position]; }
  /// A tensor of the source, read in place if its type allows.
  Value stored(std::size_t position);
  /// Any other tensor of a real type. It goes into the container only if it is needed.
  Value constant(SourceTensor tensor, const std::string& role = "constant");
  /// A `constant` that is made once for each `owner` and `role`, however often a shared layer asks.
  Value derived(const void* owner, const std::string& role, SourceTensor tensor);
  Value literal(std::span<const double> elements, Shape shape, DType dtype = DType::f32);
  Value scalar(double element, DType dtype = DType::f32) { return literal({&element, 1}, {}, dtype); }
  /// An integer value that holds these, none of which is opaque.
  Value integers(const Lengths& elements, const Shape& shape, DType dtype = DType::i32);

  /// Gives a result for each entry of `results`, in which an opaque length stands for one that only the planner can
  /// tell. `operation.inputs` has -1 for an absent one.
  std::vector<Value> add(MutableGraph::Operation operation, const std::vector<DType>& dtypes,
                         const std::vector<Lengths>& results);
  std::vector<Value> add(MutableGraph::Operation operation, DType dtype, const std::vector<Lengths>& results) {
    return add(std::move(operation), std::vector(results.size(), dtype), results);
  }

  /// Whether a value follows from constants and known lengths alone.
  [[nodiscard]] bool can_read(const Value& value) const { return states_[value.id].known; }
  /// The elements of such a value. Refuses any other.
  std::vector<double> read(const Value& value);
  /// Those of an integer value of a fixed shape and at most `kMaxTrackedElements`. Some may be opaque.
  std::optional<Lengths> elements(const Value& value);
  /// Records what such a value holds. Where none is opaque it returns `integers`, so that `value` need not be computed.
  Value with_elements(const Value& value, const Lengths& elements);

  /// Whether an integer value may come to have 64 bits. `choose_integer_widths` decides in the end.
  [[nodiscard]] bool may_be_wide(const Value& value) const { return states_[value.id].wide; }

  [[nodiscard]] const MutableGraph::ValueInfo& info(std::int32_t id) const { return graph_.values[id]; }
  /// Null for an input or a tensor. Valid until the next operation is added.
  [[nodiscard]] const MutableGraph::Operation* producer(const Value& value) const;
  /// With the dtype that it was made with.
  Value value_of(std::int32_t id);

  /// Runs the passes and serialises. The builder is of no further use.
  Lowered finish(Rewrites rewrites = Rewrites::all);

 private:
  struct ValueState {
    DType dtype = DType::f32;
    bool constant = false;
    bool known = false;  ///< See `can_read`.
    bool ragged = false;
    bool wide = false;  ///< See `may_be_wide`.
  };

  Value record(std::int32_t id, ValueState state);
  Value new_value(Lengths lengths, ValueState state);
  /// Refuses strings and rows where the operation cannot take them, and notes in `result` what it passes on.
  void follow_items(MutableGraph::Operation& operation, ValueState& result);
  Value shared_constant(const std::string& key, SourceTensor tensor, DType dtype);

  MutableGraph graph_;
  std::vector<std::int32_t> producers_;
  std::vector<ValueState> states_;
  ConstantEvaluator evaluator_;
  std::map<std::int32_t, Lengths> elements_;
  std::map<std::pair<const void*, std::string>, Value> known_constants_;
  std::map<std::string, std::vector<Value>> constant_operations_;
  std::size_t steps_ = 0;
};

}  // namespace weightmap::converter::lowering
