#include "runtime/src/operations/convolutional_lstm.h"

#include <algorithm>

#include "runtime/src/operations/cell_update.h"
#include "runtime/src/operations/frame_convolution.h"
#include "runtime/src/planner/stop_check.h"

namespace weightmap::executor {
namespace {

struct ConvolutionalLstm {
  Recurrence plan;  ///< Its `spare` holds the input's share of one step's gates.
  FrameConvolution of_input;
  FrameConvolution of_hidden;
  Index frame_size = 0;  ///< Of one example's input.
  bool masks_cells = false;

  void run(const StepContext& context) const {
    bool hidden_is_zero = !load_state(context, plan);
    for (Index step = 0; step < plan.steps; ++step, hidden_is_zero = false) {
      if (step > 0 && context.stop != nullptr) context.stop->after(of_input.work().cost + of_hidden.work().cost);
      const Index time = plan.settings->backward() ? plan.steps - 1 - step : step;
      float* const gates = context.data(plan.gates);
      float* const share = hidden_is_zero ? gates : context.data(plan.spare);
      of_input.run(context, {context.data(plan.input) + time * frame_size, plan.steps * frame_size},
                   {.bias = context.data(plan.bias)}, share);
      if (!hidden_is_zero) {
        of_hidden.run(context, {context.data(plan.hidden), plan.cells * plan.units}, {.residual = share}, gates);
      }
      const Index count = plan.batch * plan.cells;
      context.split(count, 2 * elementwise_cost(count * plan.width), [&](Range positions) {
        for (Index position = positions.begin; position < positions.end; ++position) {
          advance(context, position, step, time);
        }
      });
    }
    save_state(context, plan);
  }

  // `position` counts the cells of all examples.
  void advance(const StepContext& context, Index position, Index step, Index time) const {
    const Index example = position / plan.cells;
    const auto in_sequence = [&](Index at) { return (example * plan.steps + at) * plan.cells + position % plan.cells; };
    const Index first = position * plan.units;
    float* const hidden = context.data(plan.hidden) + first;
    float* const output = context.data(plan.last_output) + first;
    if (plan.mask == Buffer{} ||
        context.data(plan.mask)[masks_cells ? in_sequence(time) : example * plan.steps + time] != 0) {
      CellUpdate{.context = context,
                 .plan = plan,
                 .count = plan.units,
                 .gates = context.data(plan.gates) + position * plan.width,
                 .hidden = hidden,
                 .cell = context.data(plan.cell) + first}
          .run();
      std::copy_n(hidden, plan.units, output);
    } else if (plan.settings->zero_masked_output()) {
      std::fill_n(output, plan.units, 0.0F);
    }
    if (plan.sequence != Buffer{}) {
      std::copy_n(output, plan.units, context.data(plan.sequence) + in_sequence(step) * plan.units);
    }
  }
};

WindowGeometry over_hidden_state(WindowGeometry geometry, Index units) {
  geometry.channels = units;
  for (int i = 0; i < 3; ++i) {
    kernels::WindowAxis& axis = geometry.axes[i];
    axis = {.input = axis.output, .output = axis.output, .size = axis.size, .before = (axis.size - 1) / 2};
    geometry.after[i] = axis.size / 2;
  }
  return geometry;
}

// `front`, then the axes of `shape` from `first` up to `end`.
Shape followed_by(Shape front, const Shape& shape, int first, int end) {
  for (int axis = first; axis < end; ++axis) front.push_back(shape[axis]);
  return front;
}

}  // namespace

void plan_convolutional_lstm(Planner& planner, const schema::Recurrent& recurrent) {
  planner.require(
      recurrent.cell() == schema::Cell::lstm && !planner.has_input(kPeepholes) && planner.output_count() < 4,
      "a window is only for an LSTM without peepholes, and without every step's cell state");
  planner.require_rank(planner.shape(kSteps), 4, 6, "the input");
  const PlannedValue x = planner.floats(kSteps);
  const Index batch = x.shape[0];
  const Index steps = x.shape[1];
  const int rank = x.shape.rank() - 1;  // Of a frame, a kernel and a state.
  const PlannedValue kernel = planner.weights(kKernel);
  const PlannedValue recurrent_kernel = planner.weights(kRecurrentKernel);
  planner.require_rank(recurrent_kernel.shape, rank, rank, "the recurrent kernel");
  const Index units = recurrent_kernel.shape[rank - 2];
  Shape kernel_shape = recurrent_kernel.shape;
  const Index width = kernel_shape.back() = 4 * units;
  planner.require_shape(recurrent_kernel.shape, kernel_shape, "the recurrent kernel");
  kernel_shape[rank - 2] = x.shape.back();
  planner.require_shape(kernel.shape, kernel_shape, "for this input, the kernel");

  const WindowGeometry geometry =
      slide_window(planner, *recurrent.window(), followed_by({batch}, x.shape, 2, rank + 1), kernel_shape);
  const Shape gates = geometry.output_shape(planner, width);
  const Shape state = geometry.output_shape(planner, units);
  const PlannedValue hidden = planner.temporary(state);
  const PlannedValue cell = planner.temporary(state);
  const PlannedValue last_output = planner.temporary(state);
  const PlannedValue y =
      recurrent.return_sequences() ? planner.temporary(followed_by({batch, steps}, state, 1, rank)) : last_output;
  const bool masks_cells = planner.has_input(kMask) && planner.shape(kMask).rank() > 2;
  const Shape mask_shape = followed_by({batch, steps}, state, 1, masks_cells ? rank - 1 : 1);
  const ConvolutionalLstm lstm{
      .plan = {.settings = &recurrent,
               .batch = batch,
               .steps = steps,
               .units = units,
               .width = width,
               .cells = state.count(1, rank - 1),
               .frame = state,
               .input = x.buffer,
               .bias = planner.optional_floats(kBias, {width}, "the bias"),
               .mask = planner.optional_floats(kMask, mask_shape, "the mask"),
               .initial_hidden = planner.optional_floats(kInitialHidden, state, "the initial state"),
               .initial_cell = planner.optional_floats(kInitialCell, state, "the initial cell state"),
               .gates = planner.temporary(gates).buffer,
               .spare = planner.temporary(gates).buffer,
               .hidden = hidden.buffer,
               .cell = cell.buffer,
               .last_output = last_output.buffer,
               .sequence = recurrent.return_sequences() ? y.buffer : Buffer{},
               .carried =
                   recurrent.stateful() || planner.streaming() ? std::optional(planner.add_state()) : std::nullopt,
               .carries_output = planner.streaming()},
      .of_input = {planner, geometry, kernel},
      .of_hidden = {planner, over_hidden_state(geometry, units), recurrent_kernel},
      .frame_size = x.shape.stride(1),
      .masks_cells = masks_cells};
  planner.set_output(y, 0);
  planner.set_output(hidden, 1);
  planner.set_output(cell, 2);

  const Recurrence& plan = lstm.plan;
  const auto repeats = static_cast<double>(steps);
  const Work work{repeats * (lstm.of_input.work().cost + lstm.of_hidden.work().cost),
                  repeats * (lstm.of_input.work().multiply_adds + lstm.of_hidden.work().multiply_adds)};
  planner.add_step({plan.input, kernel.buffer, recurrent_kernel.buffer, lstm.of_input.staged(), lstm.of_hidden.staged(),
                    plan.bias, plan.mask, plan.initial_hidden, plan.initial_cell, plan.gates, plan.spare, plan.hidden,
                    plan.cell, plan.last_output, plan.sequence},
                   y, work, [lstm](const StepContext& context) { lstm.run(context); });
}

}  // namespace weightmap::executor
