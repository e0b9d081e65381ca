#include "converter/src/frontends/tensorflow/loops/trial.h"

#include <algorithm>

#include "converter/src/frontends/tensorflow/loops/columns.h"
#include "converter/src/frontends/tensorflow/loops/tensor_list.h"
#include "converter/src/operators/shape_arithmetic.h"

namespace weightmap::converter::lowering::tf {
namespace {

Operand stand_in(const Operand& initial, std::size_t variable) {
  if (initial.as<TensorList>() != nullptr) {
    TrialList list;
    list.variable = variable;
    return list_operand(std::move(list));
  }
  if (initial.variable != nullptr) return initial;  // An inner loop may hand it back. Its writes have to show.
  if (!initial.is_dense() || initial.complex) return Refusal{"it changes from step to step"};
  return initial.value.graph->placeholder(initial.value.dtype, lengths_of(initial.value));
}

bool counts_steps(const Operand& initial, const Operand& before, const Operand& after) {
  if (!before.is_dense() || !after.is_dense() || !is_integer(before.value.dtype) || after.value.rank() != 0)
    return false;
  const auto terms = inputs_of(after.value, BinaryFunction::add);
  if (!terms || !is_filled_with(initial.value, 0)) return false;
  const auto& [a, b] = *terms;
  return (a.id == before.value.id && is_filled_with(b, 1)) || (b.id == before.value.id && is_filled_with(a, 1));
}

// False if the condition is anything but `counter < bound`, or several of those joined by "and".
bool find_bounds(Trial& trial, const Value& condition) {
  constexpr std::size_t kMostParts = 16;
  std::vector<Value> parts{condition};
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (const auto both = inputs_of(parts[i], BinaryFunction::minimum); both && parts.size() < kMostParts) {
      parts.insert(parts.end(), both->begin(), both->end());
      continue;
    }
    const std::optional<Comparison> less = comparison_in(parts[i]);
    if (!less || !less->holds_if_less || !trial.is_counter(less->left) || !is_integer(less->right.dtype)) return false;
    if (less->right.rank() != 0) return false;
    trial.bounds.push_back(less->right);
  }
  return true;
}

}  // namespace

bool Trial::keeps_shape(std::size_t variable) const {
  if (!before[variable].is_dense()) return true;
  return after[variable].is_dense() && after[variable].complex == before[variable].complex &&
         std::ranges::equal(lengths_of(before[variable].value), lengths_of(after[variable].value), declared_equal);
}

Length Trial::step_count() const {
  // A bound may have been read from the shape of a variable.
  const bool may_read_shapes = !std::ranges::all_of(bounds, [&](const Value& bound) { return is_outside(bound); });
  for (std::size_t variable = 0; may_read_shapes && variable < before.size(); ++variable) {
    if (!keeps_shape(variable)) return Length::opaque();
  }
  Length count = lengths_in(bounds.front()).front();
  for (const Value& bound : bounds) count = minimum(count, lengths_in(bound).front());
  return count;
}

std::optional<Trial> try_step(Context& context, Loop& loop) {
  Trial trial{.first_id = context.graph.placeholder(DType::f32, {}).id};
  for (std::size_t i = 0; i < loop.initial.size(); ++i) {
    trial.before.push_back(loop.is_invariant[i] ? loop.initial[i] : stand_in(loop.initial[i], i));
  }
  const std::size_t earlier_writes = context.variables.write_count();
  Operand condition;
  try {
    condition = loop.begin_step(trial.before);
    trial.after = loop.finish_step();
  } catch (const InheritedRefusal&) {  // Unrolling may fare better, since it knows each step's number.
    condition = Operand();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported) throw;
    condition = Operand();
  }
  const bool writes = context.variables.write_count() != earlier_writes;
  context.variables.undo_writes_after(earlier_writes);
  if (writes || !condition.is_dense()) return std::nullopt;
  for (std::size_t i = 0; i < loop.initial.size(); ++i) {
    if (trial.before[i].variable != trial.after[i].variable) return std::nullopt;
    if (loop.is_invariant[i] || !counts_steps(loop.initial[i], trial.before[i], trial.after[i])) continue;
    trial.counters.insert(trial.before[i].value.id);
  }
  if (!find_bounds(trial, condition.value)) return std::nullopt;
  return trial;
}

}  // namespace weightmap::converter::lowering::tf
