// Recurrent.
#include "runtime/src/operations/operations.h"
#include "runtime/src/operations/recurrence.h"
#include "runtime/src/planner/products.h"

namespace weightmap::executor {
namespace {

using schema::Cell;

Index gate_count(Cell cell) { return cell == Cell::simple ? 1 : cell == Cell::lstm ? 4 : 3; }

}  // namespace

void plan(Planner& planner, const schema::Recurrent& recurrent) {
  const Cell cell = recurrent.cell();
  planner.require(cell == Cell::simple || recurrent.gate_activation() != nullptr, "it lacks a gate activation");
  planner.require(cell == Cell::lstm || !planner.has_input(6), "only an LSTM has a cell state");
  const Value x = planner.floats(0);
  const Value kernel = planner.weights(1);
  const Value recurrent_kernel = planner.weights(2);
  planner.require_rank(x.shape, 3, 3, "the input");
  planner.require_rank(recurrent_kernel.shape, 2, 2, "the recurrent kernel");
  const Index batch = x.shape[0];
  const Index steps = x.shape[1];
  const Index units = recurrent_kernel.shape[0];
  const Index width = gate_count(cell) * units;
  planner.require_shape(recurrent_kernel.shape, {units, width}, "the recurrent kernel");
  planner.require_shape(kernel.shape, {x.shape[2], width}, "for this input, the kernel");

  const Shape state{batch, units};
  const Value hidden = planner.temporary(state);
  const Value cell_state = planner.temporary(state);
  const Value last_output = planner.temporary(state);
  const Value y = recurrent.return_sequences() ? planner.temporary({batch, steps, units}) : last_output;
  const Recurrence plan{
      .settings = &recurrent,
      .batch = batch,
      .steps = steps,
      .units = units,
      .width = width,
      .projection = plain_product(batch * steps, x.shape[2], width, kernel.dtype),
      .recurrent_dtype = recurrent_kernel.dtype,
      .input = x.buffer,
      .kernel = kernel.buffer,
      .recurrent_kernel = recurrent_kernel.buffer,
      .bias = planner.optional_floats(3, cell == Cell::gru_reset_after ? Shape{2, width} : Shape{width}, "the bias"),
      .mask = planner.optional_floats(4, {batch, steps}, "the mask"),
      .initial_hidden = planner.optional_floats(5, state, "the initial state"),
      .initial_cell = planner.optional_floats(6, state, "the initial cell state"),
      .gates = planner.temporary({batch, steps, width}).buffer,
      .spare = planner.temporary({2, batch, width}).buffer,
      .history = planner.temporary({2, batch, units}).buffer,
      .hidden = hidden.buffer,
      .cell = cell_state.buffer,
      .last_output = last_output.buffer,
      .sequence = recurrent.return_sequences() ? y.buffer : Buffer{},
      .carried = recurrent.stateful() || planner.streaming() ? std::optional(planner.add_state()) : std::nullopt,
      .carries_output = planner.streaming()};
  planner.set_output(y, 0);
  planner.set_output(hidden, 1);
  planner.set_output(cell_state, 2);

  const Work projection = product_work(plan.projection);
  const Work recursion = product_work(plain_product(batch, units, width, recurrent_kernel.dtype), steps);
  planner.add_step(
      {plan.input, plan.kernel, plan.recurrent_kernel, plan.bias, plan.mask, plan.initial_hidden, plan.initial_cell,
       plan.gates, plan.spare, plan.history, plan.hidden, plan.cell, plan.last_output, plan.sequence},
      y, {projection.cost + recursion.cost, projection.multiply_adds + recursion.multiply_adds},
      [plan](const Context& context) { run_recurrence(context, plan); });
}

}  // namespace weightmap::executor
