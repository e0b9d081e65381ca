// Recurrent.
#include "runtime/src/base/sizes.h"
#include "runtime/src/operations/convolutional_lstm.h"
#include "runtime/src/operations/operations.h"
#include "runtime/src/operations/recurrence.h"
#include "runtime/src/planner/products.h"

namespace weightmap::executor {
namespace {

using schema::Cell;

Index gate_count(Cell cell) {
  switch (cell) {
    case Cell::simple:
      break;
    case Cell::lstm:
      return 4;
    case Cell::gru:
    case Cell::gru_reset_after:
      return 3;
  }
  return 1;
}

void check_uses(const Planner& planner, const schema::Recurrent& recurrent) {
  const Cell cell = recurrent.cell();
  planner.require(cell == Cell::simple || recurrent.gate_activation() != nullptr, "it lacks a gate activation");
  const bool uses_cell_state = planner.has_input(kInitialCell) || planner.has_input(kPeepholes) ||
                               planner.output_count() > 2 || recurrent.forget_bias() != 0 || recurrent.cell_clip() > 0;
  planner.require(cell == Cell::lstm || !uses_cell_state, "only an LSTM has a cell state");
  const bool apart = planner.has_input(kCandidateKernel);
  planner.require(apart == planner.has_input(kCandidateRecurrentKernel) && (!apart || cell == Cell::gru),
                  "a candidate's kernels come together, and only for a GRU that resets first");
}

GateKernel gate_kernel(Planner& planner, RecurrentInput input, Index rows, Range columns, std::string_view what) {
  if (columns.size() == 0) return {};
  const PlannedValue kernel = planner.weights(input);
  planner.require_shape(kernel.shape, {rows, columns.size()}, what);
  return {kernel.buffer, kernel.encoding(), columns, kernel.finite};
}

// They pay where the recurrent kernel does not fit in the cache. A GRU that resets first needs all of one product
// before it can start the other, and a softmax needs all the units.
bool suits_two_step_sweeps(const Recurrence& plan) {
  constexpr Index kUncachedBytes = Index{4} << 20;
  if (plan.settings->softmax() != nullptr || plan.settings->gate_softmax() != nullptr) return false;
  const Index bytes = plan.units * plan.width * traits_of(plan.recurrent_kernel.encoding).element_bytes;
  return plan.batch == 1 && plan.steps > 2 && plan.settings->cell() != Cell::gru && bytes >= kUncachedBytes;
}

// A product packs its weights anew for about this many rows, so longer blocks would be no faster.
Index steps_per_block(Index steps) {
  constexpr Index kMostSteps = 288;
  return divide_up(steps, divide_up(steps, kMostSteps));
}

}  // namespace

void plan(Planner& planner, const schema::Recurrent& recurrent) {
  check_uses(planner, recurrent);
  if (recurrent.window() != nullptr) return plan_convolutional_lstm(planner, recurrent);
  planner.require_rank(planner.shape(kSteps), 3, 3, "the input");
  planner.require_rank(planner.shape(kRecurrentKernel), 2, 2, "the recurrent kernel");
  const PlannedValue x = planner.floats(kSteps);
  const Index batch = x.shape[0];
  const Index steps = x.shape[1];
  const Index features = x.shape[2];
  const Index units = planner.shape(kRecurrentKernel)[0];
  const Index width = gate_count(recurrent.cell()) * units;
  const Range joint{0, planner.has_input(kCandidateKernel) ? 2 * units : width};
  const Range apart{joint.end, width};

  const Shape state{batch, units};
  const PlannedValue hidden = planner.temporary(state);
  const PlannedValue cell = planner.temporary(state);
  const PlannedValue last_output = planner.temporary(state);
  const PlannedValue y = recurrent.return_sequences() ? planner.temporary({batch, steps, units}) : last_output;
  const PlannedValue cells = planner.output_count() > 3 ? planner.temporary({batch, steps, units}) : PlannedValue{};
  const Shape bias_shape = recurrent.cell() == Cell::gru_reset_after ? Shape{2, width} : Shape{width};
  // A step's sums would all fall into the same sets of the caches if the examples lay a power of two apart.
  constexpr Index kStagger = 512 + 16;
  const Index gates_size = planner.times(steps_per_block(steps), width);
  const Index gates_stride = gates_size + (batch > 1 && gates_size % 1024 == 0 ? kStagger : 0);
  Recurrence plan{
      .settings = &recurrent,
      .batch = batch,
      .steps = steps,
      .block_steps = steps_per_block(steps),
      .features = features,
      .units = units,
      .width = width,
      .kernel = gate_kernel(planner, kKernel, features, joint, "for this input, the kernel"),
      .recurrent_kernel = gate_kernel(planner, kRecurrentKernel, units, joint, "the recurrent kernel"),
      .candidate_kernel = gate_kernel(planner, kCandidateKernel, features, apart, "the candidate's kernel"),
      .candidate_recurrent_kernel =
          gate_kernel(planner, kCandidateRecurrentKernel, units, apart, "the candidate's recurrent kernel"),
      .input = x.buffer,
      .bias = planner.optional_floats(kBias, bias_shape, "the bias"),
      .mask = planner.optional_floats(kMask, {batch, steps}, "the mask"),
      .initial_hidden = planner.optional_floats(kInitialHidden, state, "the initial state"),
      .initial_cell = planner.optional_floats(kInitialCell, state, "the initial cell state"),
      .peepholes = planner.optional_floats(kPeepholes, {3, units}, "the peepholes"),
      .gates = planner.temporary({batch, gates_stride}).buffer,
      .spare = planner.temporary({2, batch, width}).buffer,
      .hidden = hidden.buffer,
      .cell = cell.buffer,
      .last_output = last_output.buffer,
      .sequence = recurrent.return_sequences() ? y.buffer : Buffer{},
      .cell_sequence = cells.buffer,
      .carried = recurrent.stateful() || planner.streaming() ? std::optional(planner.add_state()) : std::nullopt,
      .carries_output = planner.streaming(),
      .gates_stride = gates_stride};
  plan.two_step_sweeps = suits_two_step_sweeps(plan);
  if (plan.two_step_sweeps) plan.history = planner.temporary({2, units}).buffer;
  planner.set_output(y, 0);
  planner.set_output(hidden, 1);
  planner.set_output(cell, 2);
  planner.set_output(cells, 3);

  const Work projection = product_work(plain_product(batch * steps, features, width, plan.kernel.encoding));
  const Work recursion = product_work(plain_product(batch, units, width, plan.recurrent_kernel.encoding), steps);
  plan.cost_per_step = (projection.cost + recursion.cost) / static_cast<Cost>(steps);
  SerialStep step{.read = {plan.input, plan.kernel.buffer, plan.recurrent_kernel.buffer, plan.candidate_kernel.buffer,
                           plan.candidate_recurrent_kernel.buffer, plan.bias, plan.mask, plan.initial_hidden,
                           plan.initial_cell, plan.peepholes},
                  .written = {plan.gates, plan.spare, plan.history, plan.hidden, plan.cell, plan.last_output,
                              plan.sequence, plan.cell_sequence},
                  .work = {projection.cost + recursion.cost, projection.multiply_adds + recursion.multiply_adds},
                  .parts = divide_up(steps, plan.block_steps)};
  // Threads that share a shorter step spend much of it waiting for each other. One that carries state runs alone, so
  // that an error about the state names the right layer.
  constexpr Cost kShortStep = 40'000;
  if (plan.cost_per_step > kShortStep || plan.two_step_sweeps || plan.carried) {
    step.read.insert(step.read.end(), step.written.begin(), step.written.end());
    return planner.add_step(step.read, y, step.work,
                            [plan](const StepContext& context) { run_recurrence(context, plan); });
  }
  step.run_part = [plan](const StepContext& context, Index block) { run_block_of_steps(context, plan, block); };
  planner.add_serial_step(std::move(step), y);
}

Followed follow(Tracer& tracer, const schema::Recurrent& recurrent) {
  const Trace x = tracer.trace(kSteps);
  for (std::size_t input = kKernel; input < tracer.input_count(); ++input) {
    const bool is_state = input == kInitialHidden || input == kInitialCell;
    const Trace expected = input == kMask || (is_state && !tracer.in_time()) ? x : Trace{};
    if (tracer.has_input(input) && tracer.trace(input) != expected) return std::nullopt;
  }
  if (!tracer.in_time()) return follow_if(x.axis == 0, x);
  const bool runs_in_time = tracer.has_steps(kSteps) && x.axis == 1 && x.overlap == 0;
  if (recurrent.return_sequences()) tracer.set_output(0, x);
  tracer.set_output(3, x);
  return follow_if(runs_in_time && !recurrent.backward(), {Trace::summarised});
}

}  // namespace weightmap::executor
