// One sweep over a graph, in which a rule may give each operation's result a cheaper replacement.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "converter/src/graph/mutable_graph.h"

namespace weightmap::converter::lowering {

using ValueId = std::int32_t;
inline constexpr ValueId kNoValue = -1;

/// What a rule sees: the graph up to the current operation, with all earlier replacements made.
/// A rule looks back a bounded number of operations, which keeps a sweep linear. Each question takes `kNoValue` too,
/// except those about lengths and types.
class Rewriter {
 public:
  using Operation = MutableGraph::Operation;
  /// Gives a value of the same shape and type as the operation's result, or `kNoValue`.
  using Rule = std::function<ValueId(Rewriter&, const Operation&)>;

  /// Shows `rule` each operation that has to run, has one result and keeps no state.
  static void sweep(MutableGraph& graph, const Rule& rule);

  /// Valid until a value is added.
  [[nodiscard]] const Lengths& lengths(ValueId value) const { return graph_.values[value].lengths; }
  [[nodiscard]] std::int64_t rank(ValueId value) const { return std::ssize(lengths(value)); }
  [[nodiscard]] std::int64_t element_count(ValueId value) const { return graph_.element_count(value); }
  [[nodiscard]] bool is_int(ValueId value) const { return graph_.values[value].is_int; }
  [[nodiscard]] bool is_constant(ValueId value) const { return value >= 0 && facts_[value].constant; }

  /// Null for an input or a tensor. It stays valid for the whole sweep.
  [[nodiscard]] const Operation* producer(ValueId value) const { return value < 0 ? nullptr : facts_[value].producer; }
  /// Null too if the value has more than one reader.
  [[nodiscard]] const Operation* sole_producer(ValueId value) const;
  [[nodiscard]] std::int32_t readers(ValueId value) const { return facts_[value].readers; }
  /// The operand, if `function` gives the value.
  [[nodiscard]] ValueId operand(ValueId value, schema::UnaryFunction function) const;
  [[nodiscard]] std::pair<ValueId, ValueId> operands(ValueId value, schema::BinaryFunction function) const;
  /// Whether `result` follows from `x` and constants in a few operations, whose other results nothing else reads.
  [[nodiscard]] bool encloses(ValueId result, ValueId x) const;

  /// Whether the current result goes on, cell by cell, into a jump such as `floor` or a comparison. There the least
  /// change in rounding can become a large one.
  [[nodiscard]] bool feeds_jump() const { return feeds_jump_[current_->outputs.front()]; }
  /// False if the model declares its batch size. A new Reshape would then name that number, and stop batch splitting.
  [[nodiscard]] bool may_add_reshape() const { return may_add_reshape_; }

  /// The element of a tensor that has just one.
  std::optional<double> scalar(ValueId value);
  /// Those of a tensor of `count` elements, or its one element `count` times. Nothing once the sweep has read too many.
  std::optional<std::vector<double>> numbers(ValueId value, std::int64_t count);

  /// The rest add values. They cost nothing unless the rule's answer needs them.
  ValueId emit(schema::KindUnion kind, std::vector<ValueId> inputs, Lengths result, Lengths parameters = {});
  /// Under the name of `operation`, whose inputs the caller has changed. Its result has the type of its old one.
  ValueId emit(Operation operation, Lengths result);
  /// `original` with one input replaced, and the same lengths.
  ValueId emit_with_input(const Operation& original, std::size_t position, ValueId input);
  ValueId emit_unary(ValueId x, schema::UnaryFunction function, double alpha = 0, double beta = 0);
  ValueId emit_binary(schema::BinaryFunction function, ValueId a, ValueId b, Lengths result);
  ValueId emit_reshape(ValueId x, const Lengths& result);
  /// A constant's elements along one axis.
  ValueId flattened(ValueId constant);
  ValueId vector_of(const std::vector<double>& elements);

 private:
  struct Facts {
    const Operation* producer = nullptr;
    std::int32_t readers = 0;
    ValueId replacement = kNoValue;
    bool constant = false;
  };

  explicit Rewriter(MutableGraph& graph);
  const Operation& append(Operation operation);
  void add_readers(ValueId value, std::int32_t count);
  [[nodiscard]] ValueId behind_reshapes(ValueId value) const;

  MutableGraph& graph_;
  std::deque<Operation> operations_;
  std::vector<Facts> facts_;
  std::vector<bool> feeds_jump_;
  std::map<ValueId, double> scalars_;
  std::map<std::vector<std::uint32_t>, ValueId> vectors_;
  const Operation* current_ = nullptr;
  std::int64_t elements_read_ = 0;
  bool may_add_reshape_ = true;
};

/// Dense or a convolution. It takes a bias as its third input, and the planner lets what follows join it.
bool is_weighted_sum(const Rewriter::Operation& operation);

inline ValueId optional_input(const Rewriter::Operation& operation, std::size_t position) {
  return position < operation.inputs.size() ? operation.inputs[position] : kNoValue;
}

/// Whether a transposition of a value with these lengths leaves each element where it is.
bool moves_nothing(const Lengths& lengths, const std::vector<std::int32_t>& order);

/// A constant of more elements is read where it lies, since a rearranged copy would swell the container.
inline constexpr std::int64_t kLargestCopiedConstant = 1 << 16;

}  // namespace weightmap::converter::lowering
