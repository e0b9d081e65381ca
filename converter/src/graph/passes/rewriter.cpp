#include "converter/src/graph/passes/rewriter.h"

#include <weightmap/error.h>

#include <algorithm>
#include <bit>
#include <iterator>

#include "converter/src/graph/derived.h"
#include "schema/operations.h"

namespace weightmap::converter::lowering {
namespace {

constexpr std::size_t kLargestPattern = 32;  // Reads of values.
constexpr int kLongestReshapeChain = 8;
constexpr std::int64_t kMostElementsPerSweep = 1 << 24;

bool is_jump(const MutableGraph::Operation& operation) {
  using B = schema::BinaryFunction;
  using F = schema::UnaryFunction;
  if (const auto* unary = operation.kind.AsUnary()) {
    const F function = unary->function;
    return function == F::floor || function == F::ceil || function == F::round || function == F::sign;
  }
  if (const auto* binary = operation.kind.AsBinary()) {
    const B function = binary->function;
    return schema::is_comparison(function) || function == B::floor_divide || function == B::modulo ||
           function == B::truncate_divide || function == B::truncate_modulo;
  }
  // A gather truncates float ids.
  const schema::Kind kind = operation.kind.type;
  return kind == schema::Kind::Cast || kind == schema::Kind::Gather || kind == schema::Kind::Bucketize;
}

std::vector<bool> values_before_jumps(const MutableGraph& graph, const std::vector<std::int32_t>& readers) {
  std::vector<bool> found(graph.values.size());
  for (auto operation = graph.operations.rbegin(); operation != graph.operations.rend(); ++operation) {
    if (!MutableGraph::is_live(*operation, readers)) continue;
    const schema::Kind kind = operation->kind.type;
    const bool sums = is_weighted_sum(*operation) || kind == schema::Kind::MatMul || kind == schema::Kind::LayerNorm ||
                      kind == schema::Kind::Softmax || kind == schema::Kind::Recurrent;
    const bool passes_on = !sums && found[operation->outputs.front()];
    if (!passes_on && !is_jump(*operation)) continue;
    for (std::size_t i = kind == schema::Kind::Gather && !passes_on ? 1 : 0; i < operation->inputs.size(); ++i) {
      if (operation->inputs[i] >= 0) found[operation->inputs[i]] = true;
    }
  }
  return found;
}

}  // namespace

bool is_weighted_sum(const Rewriter::Operation& operation) {
  using schema::Kind;
  const Kind kind = operation.kind.type;
  return kind == Kind::Dense || kind == Kind::Conv || kind == Kind::DepthwiseConv || kind == Kind::ConvTranspose;
}

bool moves_nothing(const Lengths& lengths, const std::vector<std::int32_t>& order) {
  std::vector<std::int32_t> long_axes = order;
  std::erase_if(long_axes, [&](std::int32_t axis) { return lengths[axis] == 1; });
  return std::ranges::is_sorted(long_axes);
}

Rewriter::Rewriter(MutableGraph& graph) : graph_(graph), facts_(graph.values.size()) {
  const std::vector<std::int32_t> counts = graph.readers();
  feeds_jump_ = values_before_jumps(graph, counts);
  for (std::size_t id = 0; id < facts_.size(); ++id) {
    facts_[id] = {.readers = counts[id], .constant = graph.values[id].tensor.has_value()};
  }
  may_add_reshape_ = std::ranges::none_of(
      graph.inputs, [](const MutableGraph::Port& input) { return !input.shape.empty() && input.shape.front() > 1; });
}

void Rewriter::sweep(MutableGraph& graph, const Rule& rule) {
  Rewriter rewriter(graph);
  const auto update = [&](ValueId& value) {
    if (value >= 0 && rewriter.facts_[value].replacement >= 0) value = rewriter.facts_[value].replacement;
  };
  for (Operation& next : graph.operations) {
    std::ranges::for_each(next.inputs, update);
    const Operation& operation = rewriter.append(std::move(next));
    if (operation.outputs.size() != 1 || operation.has_state()) continue;
    const ValueId result = operation.outputs.front();
    const std::int32_t count = rewriter.readers(result);
    if (count == 0) continue;
    rewriter.current_ = &operation;
    const ValueId replacement = rule(rewriter, operation);
    if (replacement == kNoValue) continue;
    rewriter.facts_[result].replacement = replacement;
    rewriter.add_readers(replacement, count);
    rewriter.add_readers(result, -count);
  }
  for (MutableGraph::Port& port : graph.outputs) update(port.value);
  graph.operations.assign(std::make_move_iterator(rewriter.operations_.begin()),
                          std::make_move_iterator(rewriter.operations_.end()));
}

const Rewriter::Operation& Rewriter::append(Operation operation) {
  const Operation& placed = operations_.emplace_back(std::move(operation));
  const bool constant =
      placed.can_fold() && all_numbers(placed.lengths) &&
      std::ranges::all_of(placed.inputs, [&](ValueId input) { return input < 0 || is_constant(input); });
  facts_.resize(graph_.values.size());
  for (const ValueId output : placed.outputs) {
    facts_[output].producer = &placed;
    facts_[output].constant = constant;
  }
  return placed;
}

/// An operation counts as a reader of its inputs only while its own result has one.
void Rewriter::add_readers(ValueId value, std::int32_t count) {
  for (std::vector<std::pair<ValueId, std::int32_t>> pending{{value, count}}; !pending.empty();) {
    const auto [next, change] = pending.back();
    pending.pop_back();
    Facts& facts = facts_[next];
    const bool was_dead = facts.readers == 0;
    facts.readers += change;
    const bool turns = was_dead || facts.readers == 0;
    if (!turns || facts.producer == nullptr || facts.producer->outputs.size() != 1 || facts.producer->has_state())
      continue;
    for (const ValueId input : facts.producer->inputs) {
      if (input >= 0) pending.emplace_back(input, was_dead ? 1 : -1);
    }
  }
}

const Rewriter::Operation* Rewriter::sole_producer(ValueId value) const {
  return value >= 0 && readers(value) == 1 ? producer(value) : nullptr;
}

ValueId Rewriter::operand(ValueId value, schema::UnaryFunction function) const {
  const Operation* operation = producer(value);
  const schema::UnaryT* unary = operation == nullptr ? nullptr : operation->kind.AsUnary();
  return unary != nullptr && unary->function == function ? operation->inputs.front() : kNoValue;
}

std::pair<ValueId, ValueId> Rewriter::operands(ValueId value, schema::BinaryFunction function) const {
  const Operation* operation = producer(value);
  const schema::BinaryT* binary = operation == nullptr ? nullptr : operation->kind.AsBinary();
  if (binary == nullptr || binary->function != function) return {kNoValue, kNoValue};
  return {operation->inputs[0], operation->inputs[1]};
}

bool Rewriter::encloses(ValueId result, ValueId x) const {
  // A value is searched once all its readers have been, so the search stops at the first that has one elsewhere.
  std::vector<ValueId> reads;
  std::int64_t readers_missing = 0;
  for (std::vector<ValueId> pending{result}; !pending.empty();) {
    const Operation* operation = producer(pending.back());
    pending.pop_back();
    if (operation == nullptr || operation->inputs.size() + reads.size() > kLargestPattern) return false;
    for (const ValueId input : operation->inputs) {
      if (input < 0 || input == x || is_constant(input)) continue;
      reads.push_back(input);
      const std::int64_t count = std::ranges::count(reads, input);
      readers_missing += (count == 1 ? readers(input) : 0) - 1;
      if (count == readers(input)) pending.push_back(input);
    }
  }
  return readers_missing == 0;
}

ValueId Rewriter::behind_reshapes(ValueId value) const {
  for (int depth = 0; depth < kLongestReshapeChain; ++depth) {
    const Operation* operation = producer(value);
    if (operation == nullptr || operation->kind.type != schema::Kind::Reshape) break;
    value = operation->inputs.front();
  }
  return value;
}

std::optional<double> Rewriter::scalar(ValueId value) {
  if (!is_constant(value)) return std::nullopt;
  if (const auto found = scalars_.find(value); found != scalars_.end()) return found->second;
  const auto tensor = graph_.values[behind_reshapes(value)].tensor;
  if (!tensor || element_count(value) != 1) return std::nullopt;
  try {
    return scalars_[value] = read_numbers(graph_.tensor(*tensor)).front();
  } catch (const Error& error) {
    // An integer past 32 bits. If its data is needed, `serialize` refuses it and names the reader.
    if (error.code() != ErrorCode::unsupported) throw;
    return std::nullopt;
  }
}

std::optional<std::vector<double>> Rewriter::numbers(ValueId value, std::int64_t count) {
  if (!is_constant(value) || count > kMostElementsPerSweep - elements_read_) return std::nullopt;
  elements_read_ += count;
  if (const auto element = scalar(value)) return std::vector(count, *element);
  const auto tensor = graph_.values[behind_reshapes(value)].tensor;
  if (!tensor || element_count(value) != count) return std::nullopt;
  return read_numbers(graph_.tensor(*tensor));
}

ValueId Rewriter::emit(schema::KindUnion kind, std::vector<ValueId> inputs, Lengths result, Lengths parameters) {
  const ValueId output = graph_.add_value(is_int(inputs.front()), std::move(result));
  append({std::move(kind), std::move(inputs), {output}, std::move(parameters), current_->name});
  return output;
}

ValueId Rewriter::emit(Operation operation, Lengths result) {
  while (!operation.inputs.empty() && operation.inputs.back() < 0) operation.inputs.pop_back();
  operation.outputs = {graph_.add_value(is_int(operation.outputs.front()), std::move(result))};
  return append(std::move(operation)).outputs.front();
}

ValueId Rewriter::emit_with_input(const Operation& original, std::size_t position, ValueId input) {
  Operation changed = original;
  changed.inputs.resize(std::max(changed.inputs.size(), position + 1), kNoValue);
  changed.inputs[position] = input;
  return emit(std::move(changed), lengths(original.outputs.front()));
}

ValueId Rewriter::emit_unary(ValueId x, schema::UnaryFunction function, double alpha, double beta) {
  schema::UnaryT table;
  table.function = function;
  table.alpha = static_cast<float>(alpha);
  table.beta = static_cast<float>(beta);
  return emit(kind_of(table), {x}, lengths(x));
}

ValueId Rewriter::emit_binary(schema::BinaryFunction function, ValueId a, ValueId b, Lengths result) {
  schema::BinaryT table;
  table.function = function;
  return emit(kind_of(table), {a, b}, std::move(result));
}

ValueId Rewriter::emit_reshape(ValueId x, const Lengths& result) {
  if (is_constant(x)) x = behind_reshapes(x);
  return lengths(x) == result ? x : emit(kind_of(schema::ReshapeT()), {x}, result, result);
}

ValueId Rewriter::flattened(ValueId constant) { return emit_reshape(constant, {element_count(constant)}); }

ValueId Rewriter::vector_of(const std::vector<double>& elements) {
  const std::vector<float> floats(elements.begin(), elements.end());
  std::vector<std::uint32_t> bits;
  bits.reserve(floats.size());
  for (const float element : floats) bits.push_back(std::bit_cast<std::uint32_t>(element));
  // An unrolled loop asks for the same vector at each step.
  const auto [entry, is_new] = vectors_.try_emplace(std::move(bits));
  if (is_new) {
    entry->second = graph_.add_constant(tensor_holding(floats, {std::ssize(floats)}), current_->name, "folded");
    facts_.push_back({.constant = true});
  }
  return entry->second;
}

}  // namespace weightmap::converter::lowering
