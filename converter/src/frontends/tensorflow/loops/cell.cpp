#include "converter/src/frontends/tensorflow/loops/cell.h"

#include <algorithm>

#include "converter/src/frontends/tensorflow/loops/activation.h"
#include "converter/src/frontends/tensorflow/loops/gate.h"
#include "converter/src/operators/shaping.h"

namespace weightmap::converter::lowering::tf {
namespace {

using schema::Cell;
using schema::GateOrder;

// function(x W + h R + the rest)
struct Gate {
  Unary function;
  KernelProduct of_input;
  KernelProduct of_state;
  GateSum rest;

  [[nodiscard]] bool has_only_biases() const { return rest.offset == 0 && rest.others.empty(); }
};

std::optional<Gate> gate_of(const Columns& result, const Columns& h) {
  const Activated activated = activation_of(result);
  GateSum sum(activated.argument);
  const std::optional<KernelProduct> of_state = sum.take_product_of(h);
  if (!of_state || sum.products.size() != 1) return std::nullopt;
  return Gate{activated.function, sum.products.front(), *of_state, sum};
}

// The other factor, if `product` has `factor` as one.
std::optional<Columns> cofactor(const Columns& product, const Columns& factor) {
  for (const auto& [one, other] : either_way(product, BinaryFunction::multiply)) {
    if (one == factor) return other;
  }
  return std::nullopt;
}

// The kernel and the recurrent kernel of gates that lie in this order.
std::optional<std::array<Value, 2>> kernels_of(const std::vector<Gate>& gates, std::int64_t units) {
  std::vector<KernelProduct> of_input;
  std::vector<KernelProduct> of_state;
  for (const Gate& gate : gates) {
    of_input.push_back(gate.of_input);
    of_state.push_back(gate.of_state);
  }
  const std::optional<Value> kernel = joined_kernel(of_input, units);
  const std::optional<Value> recurrent_kernel = joined_kernel(of_state, units);
  if (!kernel || !recurrent_kernel) return std::nullopt;
  return std::array{*kernel, *recurrent_kernel};
}

// Completes `recurrence` with the weights of gates that lie in this order.
std::optional<CellFormula> with_weights(Recurrence recurrence, const std::vector<Gate>& gates, std::int64_t units) {
  const Columns& input = gates.front().of_input.input;
  std::vector<std::vector<Columns>> biases;
  for (const Gate& gate : gates) {
    if (gate.of_input.input != input) return std::nullopt;
    biases.push_back(gate.rest.biases);
  }
  auto kernels = kernels_of(gates, units);
  if (!kernels && recurrence.cell == Cell::gru) {
    const auto candidate = kernels_of({gates.back()}, units);
    if (!candidate) return std::nullopt;
    recurrence.candidate_kernel = (*candidate)[0];
    recurrence.candidate_recurrent_kernel = (*candidate)[1];
    kernels = kernels_of({gates[0], gates[1]}, units);
  }
  if (!kernels) return std::nullopt;
  recurrence.kernel = (*kernels)[0];
  recurrence.recurrent_kernel = (*kernels)[1];
  if (!std::ranges::all_of(biases, &std::vector<Columns>::empty)) {
    recurrence.bias = joined_bias(*input.value.graph, biases, units);
  }
  return CellFormula{std::move(recurrence), input};
}

std::optional<CellFormula> in_either_order(Recurrence recurrence, const std::vector<Gate>& keras,
                                           const std::vector<Gate>& tensorflow, std::int64_t units) {
  if (std::optional<CellFormula> formula = with_weights(recurrence, keras, units)) return formula;
  recurrence.gate_order = GateOrder::tensorflow;
  return with_weights(std::move(recurrence), tensorflow, units);
}

// h = activation(x W + h R + b)
std::optional<CellFormula> match_simple(const Columns& h, const Columns& new_h) {
  const std::optional<Gate> gate = gate_of(new_h, h);
  if (!gate || !gate->has_only_biases()) return std::nullopt;
  return with_weights({.cell = Cell::simple, .activation = gate->function}, {*gate}, h.count);
}

// The parts of h = o * activation(c), where c = clip(f * old c + i * candidate).
struct LstmParts {
  Columns i, f, candidate, o, old_c, new_c;
  Unary activation;
  double cell_clip;
};

// The gate's one further term must be a constant vector times `c`.
std::optional<Value> peephole_of(const Gate& gate, const Columns& c) {
  const std::optional<Columns> weights = gate.rest.others.size() == 1 ? cofactor(gate.rest.others[0], c) : std::nullopt;
  if (!weights || !is_constant_row(*weights) || weights->count != c.count) return std::nullopt;
  return reshape(weights->sliced(), {c.count});
}

std::optional<CellFormula> lstm_from(const LstmParts& parts, const Columns& h) {
  const std::optional<Gate> i = gate_of(parts.i, h);
  const std::optional<Gate> f = gate_of(parts.f, h);
  const std::optional<Gate> candidate = gate_of(parts.candidate, h);
  const std::optional<Gate> o = gate_of(parts.o, h);
  if (!i || !f || !candidate || !o || parts.old_c.count != h.count) return std::nullopt;
  if (!same_function(i->function, f->function) || !same_function(o->function, f->function) ||
      !same_function(candidate->function, parts.activation)) {
    return std::nullopt;
  }
  if (i->rest.offset != 0 || o->rest.offset != 0 || !candidate->has_only_biases()) return std::nullopt;
  Recurrence recurrence{.cell = Cell::lstm,
                        .activation = parts.activation,
                        .gate_activation = f->function,
                        .forget_bias = f->rest.offset,
                        .cell_clip = parts.cell_clip};
  if (!i->rest.others.empty() || !f->rest.others.empty() || !o->rest.others.empty()) {
    const std::optional<Value> of_i = peephole_of(*i, parts.old_c);
    const std::optional<Value> of_f = peephole_of(*f, parts.old_c);
    const std::optional<Value> of_o = peephole_of(*o, parts.new_c);
    if (!of_i || !of_f || !of_o) return std::nullopt;
    recurrence.peepholes = stack({*of_i, *of_f, *of_o}, 0);
  }
  std::optional<CellFormula> formula =
      in_either_order(std::move(recurrence), {*i, *f, *candidate, *o}, {*i, *candidate, *f, *o}, h.count);
  if (formula) formula->cell_state = {parts.old_c, parts.new_c};
  return formula;
}

std::optional<CellFormula> match_lstm(const Columns& h, const Columns& o, const Activated& shown) {
  const std::optional<Activated> clipped = clip_of(shown.argument);
  const double limit = clipped ? clipped->function.beta : 0;
  if (clipped && (!(limit > 0) || clipped->function.alpha != -limit)) return std::nullopt;
  for (const auto& [kept, added] : either_way(clipped ? clipped->argument : shown.argument, BinaryFunction::add)) {
    for (const auto& [f, old_c] : either_way(kept, BinaryFunction::multiply)) {
      for (const auto& [i, candidate] : either_way(added, BinaryFunction::multiply)) {
        if (old_c.value.graph->producer(old_c.value) != nullptr) continue;
        if (auto formula = lstm_from({i, f, candidate, o, old_c, shown.argument, shown.function, limit}, h))
          return formula;
      }
    }
  }
  return std::nullopt;
}

std::optional<CellFormula> gru_from(Cell cell, const Gate& z, const Columns& reset, const Gate& candidate,
                                    const Columns& h) {
  const std::optional<Gate> r = gate_of(reset, h);
  if (!r || !same_function(r->function, z.function)) return std::nullopt;
  if (!z.has_only_biases() || !r->has_only_biases() || !candidate.has_only_biases()) return std::nullopt;
  return in_either_order({.cell = cell, .activation = candidate.function, .gate_activation = z.function},
                         {z, *r, candidate}, {*r, z, candidate}, h.count);
}

// candidate = activation(x W + (r * h) R + b)
std::optional<CellFormula> match_gru(const Columns& h, const Gate& z, const Columns& candidate) {
  for (const KernelProduct& product : GateSum(activation_of(candidate).argument).products) {
    const std::optional<Columns> r = cofactor(product.input, h);
    const std::optional<Gate> gate = r ? gate_of(candidate, product.input) : std::nullopt;
    if (r && gate) return gru_from(Cell::gru, z, *r, *gate, h);
  }
  return std::nullopt;
}

// candidate = activation(x W + b + r * (h R + recurrent b))
std::optional<CellFormula> match_gru_reset_after(const Columns& h, const Gate& z, const Columns& candidate) {
  const Activated activated = activation_of(candidate);
  GateSum outer(activated.argument);
  if (outer.products.size() != 1 || outer.others.size() != 1) return std::nullopt;
  const Columns reset_term = std::exchange(outer.others, {}).front();
  for (const auto& [r, recurrent] : either_way(reset_term, BinaryFunction::multiply)) {
    GateSum inner(recurrent);
    const std::optional<KernelProduct> of_state = inner.take_product_of(h);
    if (!of_state || !inner.products.empty() || !inner.others.empty() || inner.offset != 0) continue;
    const Gate gate{activated.function, outer.products.front(), *of_state, outer};
    std::optional<CellFormula> formula = gru_from(Cell::gru_reset_after, z, r, gate, h);
    if (!formula) continue;
    // Only the candidate tells the two rows of the bias apart. The gates have the sum of theirs in the first.
    std::optional<Value>& bias = formula->recurrence.bias;
    if (!bias && inner.biases.empty()) return formula;
    GraphBuilder& graph = *h.value.graph;
    const Value first_row = bias ? *bias : joined_bias(graph, {{}, {}, {}}, h.count);
    bias = stack({first_row, joined_bias(graph, {{}, {}, inner.biases}, h.count)}, 0);
    return formula;
  }
  return std::nullopt;
}

// h = z * h + (1 - z) * candidate
std::optional<CellFormula> match_gru_update(const Columns& h, const Columns& kept, const Columns& added) {
  const std::optional<Columns> update = cofactor(kept, h);
  const std::optional<Gate> z = update ? gate_of(*update, h) : std::nullopt;
  if (!update || !z) return std::nullopt;
  for (const auto& [complement, candidate] : either_way(added, BinaryFunction::multiply)) {
    const std::optional<ColumnPair> difference = operands_of(complement, BinaryFunction::subtract);
    if (!difference || !is_filled_with((*difference)[0].value, 1) || (*difference)[1] != *update) continue;
    if (std::optional<CellFormula> formula = match_gru(h, *z, candidate)) return formula;
    return match_gru_reset_after(h, *z, candidate);
  }
  return std::nullopt;
}

}  // namespace

std::optional<CellFormula> match_cell(const Columns& old_h, const Columns& new_h) {
  if (old_h.count < 1 || new_h.count != old_h.count) return std::nullopt;
  for (const auto& [o, shown] : either_way(new_h, BinaryFunction::multiply)) {
    if (std::optional<CellFormula> formula = match_lstm(old_h, o, activation_of(shown))) return formula;
  }
  for (const auto& [kept, added] : either_way(new_h, BinaryFunction::add)) {
    if (std::optional<CellFormula> formula = match_gru_update(old_h, kept, added)) return formula;
  }
  return match_simple(old_h, new_h);
}

}  // namespace weightmap::converter::lowering::tf
