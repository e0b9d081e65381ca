#include "runtime/src/operations/cell_update.h"

#include "runtime/src/operations/operations.h"

namespace weightmap::executor {

Index CellUpdate::offset_of(int block) const {
  if (plan.settings->gate_order() == schema::GateOrder::keras) return block * plan.units;
  constexpr std::array<Index, 4> kLstm = {0, 2, 1, 3};
  constexpr std::array<Index, 4> kGru = {1, 0, 2};
  return (plan.settings->cell() == schema::Cell::lstm ? kLstm : kGru)[block] * plan.units;
}

void CellUpdate::apply(const schema::Unary* function, const schema::Softmax* softmax, const float* values,
                       float* result) const {
  if (softmax != nullptr) return context.kernels.softmax(softmax->logarithm(), values, result, 1, count);
  context.kernels.unary(activation_of(*function), values, result, count);
}

void CellUpdate::activate(const float* values, float* result) const {
  apply(plan.settings->activation(), plan.settings->softmax(), values, result);
}

void CellUpdate::activate_gate(float* gate) const {
  apply(plan.settings->gate_activation(), plan.settings->gate_softmax(), gate, gate);
}

void CellUpdate::add_peephole(Index row, float* gate) const {
  for (Index i = 0; i < count && peepholes != nullptr; ++i) gate[i] += peepholes[row * plan.units + i] * cell[i];
}

void CellUpdate::reset_hidden(float* result) const {
  for (const int block : {0, 1}) activate_gate(gates + offset_of(block));
  context.kernels.binary(schema::BinaryFunction::multiply, {gates + offset_of(1)}, {hidden}, result, 1, count);
}

void CellUpdate::run() const {
  switch (plan.settings->cell()) {
    case schema::Cell::simple:
      return activate(gates, hidden);
    case schema::Cell::lstm:
      return run_lstm();
    case schema::Cell::gru:
    case schema::Cell::gru_reset_after:
      return run_gru();
  }
}

void CellUpdate::run_lstm() const {
  const schema::Recurrent& settings = *plan.settings;
  float* const input_gate = gates + offset_of(0);
  float* const forget_gate = gates + offset_of(1);
  float* const candidate = gates + offset_of(2);
  float* const output_gate = gates + offset_of(3);
  if (const float bias = settings.forget_bias(); bias != 0) {
    for (Index i = 0; i < count; ++i) forget_gate[i] += bias;
  }
  add_peephole(0, input_gate);
  add_peephole(1, forget_gate);
  for (float* gate : {input_gate, forget_gate}) activate_gate(gate);
  activate(candidate, candidate);
  for (Index i = 0; i < count; ++i) cell[i] = forget_gate[i] * cell[i] + input_gate[i] * candidate[i];
  if (const float clip = settings.cell_clip(); clip > 0) {
    context.kernels.unary({schema::UnaryFunction::clip, -clip, clip}, cell, cell, count);
  }
  add_peephole(2, output_gate);
  activate_gate(output_gate);
  activate(cell, hidden);
  context.kernels.binary(schema::BinaryFunction::multiply, {hidden}, {output_gate}, hidden, 1, count);
}

void CellUpdate::run_gru() const {
  float* const update_gate = gates + offset_of(0);
  float* const reset_gate = gates + offset_of(1);
  float* const candidate = gates + offset_of(2);
  if (plan.settings->cell() == schema::Cell::gru_reset_after) {
    const auto combine = [&](schema::BinaryFunction function, float* into, const float* other) {
      context.kernels.binary(function, {into}, {other}, into, 1, count);
    };
    for (const int block : {0, 1}) {
      combine(schema::BinaryFunction::add, gates + offset_of(block), recurrent + offset_of(block));
      activate_gate(gates + offset_of(block));
    }
    combine(schema::BinaryFunction::multiply, reset_gate, recurrent + offset_of(2));
    combine(schema::BinaryFunction::add, candidate, reset_gate);
  }
  activate(candidate, candidate);
  for (Index i = 0; i < count; ++i) hidden[i] = update_gate[i] * hidden[i] + (1 - update_gate[i]) * candidate[i];
}

}  // namespace weightmap::executor
