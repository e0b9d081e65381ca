// Recurrent. The input's share of every step is one large product; only the recurrent share is sequential.
#include "runtime/src/executor/operations/operations.h"
#include "runtime/src/executor/products.h"

namespace weightmap::executor {
namespace {

using schema::BinaryFunction;
using schema::Cell;

Index gate_count(Cell cell) { return cell == Cell::simple ? 1 : cell == Cell::lstm ? 4 : 3; }

struct Recurrence {
  const schema::Recurrent* settings = nullptr;
  Index batch = 0;
  Index steps = 0;
  Index units = 0;
  Index width = 0;  // Of all gates together.
  kernels::Product projection;
  DType recurrent_dtype = DType::f32;
  Buffer input{}, kernel{}, recurrent_kernel{}, bias{}, mask{}, initial_hidden{}, initial_cell{};
  Buffer gates{};  // [batch, steps, width]
  Buffer spare{};  // [batch, width]
  Buffer hidden{}, cell{}, last_output{}, sequence{};
  std::optional<std::size_t> carried;
  bool carries_output = false;
};

class RecurrenceRun {
 public:
  RecurrenceRun(const Context& context, const Recurrence& plan)
      : context_(context),
        plan_(plan),
        settings_(*plan.settings),
        units_(plan.units),
        hidden_(context.data(plan.hidden)),
        cell_(context.data(plan.cell)),
        last_output_(context.data(plan.last_output)),
        spare_(context.data(plan.spare)) {}

  void run() {
    bool hidden_is_zero = !load_state();
    run_product(context_, located(plan_.projection, context_.data(plan_.input), context_.data<void>(plan_.kernel),
                                  context_.data(plan_.gates), {.bias = context_.data(plan_.bias)}));
    for (Index step = 0; step < plan_.steps; ++step, hidden_is_zero = false) {
      const Index time = settings_.backward() ? plan_.steps - 1 - step : step;
      float* gates = context_.data(plan_.gates) + time * plan_.width;
      // The end of the recurrent kernel is still cached from the step before, so start there.
      bottom_up_ = step % 2 == 1;
      add_recurrent_share(gates, hidden_is_zero);
      context_.split(plan_.batch, 2 * elementwise_cost(plan_.batch * plan_.width), [&](Range examples) {
        for (Index example = examples.begin; example < examples.end; ++example) {
          advance(example, time, step, gates + example * gates_stride());
        }
      });
    }
    save_state();
  }

 private:
  [[nodiscard]] Index gates_stride() const { return plan_.steps * plan_.width; }
  [[nodiscard]] Index state_size() const { return plan_.batch * units_; }

  // Returns whether the hidden state came from anywhere.
  bool load_state() {
    const Index size = state_size();
    std::array<const float*, 3> sources = {context_.data(plan_.initial_hidden), context_.data(plan_.initial_cell)};
    if (plan_.carried && !context_.states[*plan_.carried].current.empty()) {
      const std::vector<float>& state = context_.states[*plan_.carried].current;
      if (std::ssize(state) != 3 * size) {
        fail(ErrorCode::invalid_argument, "it carries the state of ", std::ssize(state) / 3 / units_,
             " examples, but gets ", plan_.batch, "; reset the predictor to change the batch size");
      }
      sources = {state.data(), state.data() + size, plan_.carries_output ? state.data() + 2 * size : nullptr};
    }
    const std::array<float*, 3> targets = {hidden_, cell_, last_output_};
    for (std::size_t i = 0; i < targets.size(); ++i) {
      if (sources[i] == nullptr) {
        std::fill_n(targets[i], size, 0.0F);
      } else {
        std::copy_n(sources[i], size, targets[i]);
      }
    }
    return sources[0] != nullptr;
  }

  void save_state() const {
    if (!plan_.carried) return;
    std::vector<float>& state = context_.states[*plan_.carried].next;
    state.clear();
    for (const float* part : {hidden_, cell_, last_output_}) state.insert(state.end(), part, part + state_size());
  }

  // `input` [batch, units] times some columns of the recurrent kernel.
  [[nodiscard]] kernels::Product recurrent_product(const float* input, Range columns, float* output,
                                                   Index stride) const {
    kernels::Product product = located(plain_product(plan_.batch, units_, columns.size(), plan_.recurrent_dtype), input,
                                       context_.data<void>(plan_.recurrent_kernel), output + columns.begin);
    product.weights.row_stride = plan_.width;
    product.weights = product.weights.advanced(columns.begin);
    product.output_rows = kernels::Grid::line(plan_.batch, stride);
    product.bottom_up = bottom_up_;
    return product;
  }

  void accumulate(const float* input, Range columns, float* gates) const {
    kernels::Product product = recurrent_product(input, columns, gates, gates_stride());
    product.accumulate = true;
    run_product(context_, product);
  }

  void add_recurrent_share(float* gates, bool hidden_is_zero) const {
    if (settings_.cell() == Cell::gru_reset_after) {
      kernels::Product product = recurrent_product(hidden_, {0, plan_.width}, spare_, plan_.width);
      if (plan_.bias != Buffer{}) product.epilogue.bias = context_.data(plan_.bias) + plan_.width;
      run_product(context_, product);
    } else if (settings_.cell() == Cell::gru) {
      accumulate(hidden_, {0, 2 * units_}, gates);
      for (Index example = 0; example < plan_.batch; ++example) {
        float* own = gates + example * gates_stride();
        activate(*settings_.gate_activation(), own, 2);
        combine(BinaryFunction::multiply, own + units_, hidden_ + example * units_, spare_ + example * units_);
      }
      accumulate(spare_, {2 * units_, plan_.width}, gates);
    } else if (!hidden_is_zero) {
      accumulate(hidden_, {0, plan_.width}, gates);
    }
  }

  void advance(Index example, Index time, Index step, float* gates) const {
    float* output = last_output_ + example * units_;
    if (plan_.mask == Buffer{} || context_.data(plan_.mask)[example * plan_.steps + time] != 0) {
      update_state(example, gates);
      std::copy_n(hidden_ + example * units_, units_, output);
    } else if (settings_.zero_masked_output()) {
      std::fill_n(output, units_, 0.0F);
    }
    if (plan_.sequence != Buffer{}) {
      std::copy_n(output, units_, context_.data(plan_.sequence) + (example * plan_.steps + step) * units_);
    }
  }

  void update_state(Index example, float* gates) const {
    float* hidden = hidden_ + example * units_;
    const kernels::Activation activation = activation_of(*settings_.activation());
    if (settings_.cell() == Cell::simple) return context_.kernels.unary(activation, gates, hidden, units_);

    float* const second = gates + units_;
    float* const candidate = gates + 2 * units_;
    if (settings_.cell() == Cell::gru_reset_after) {
      const float* recurrent = spare_ + example * plan_.width;
      combine(BinaryFunction::add, gates, recurrent, gates, 2);
      activate(*settings_.gate_activation(), gates, 2);
      combine(BinaryFunction::multiply, second, recurrent + 2 * units_, second);
      combine(BinaryFunction::add, candidate, second, candidate);
    }
    context_.kernels.unary(activation, candidate, candidate, units_);
    if (settings_.cell() != Cell::lstm) {
      for (Index i = 0; i < units_; ++i) hidden[i] = gates[i] * hidden[i] + (1 - gates[i]) * candidate[i];
      return;
    }

    float* const cell = cell_ + example * units_;
    float* const output_gate = gates + 3 * units_;
    activate(*settings_.gate_activation(), gates, 2);
    activate(*settings_.gate_activation(), output_gate, 1);
    for (Index i = 0; i < units_; ++i) cell[i] = second[i] * cell[i] + gates[i] * candidate[i];
    context_.kernels.unary(activation, cell, hidden, units_);
    combine(BinaryFunction::multiply, hidden, output_gate, hidden);
  }

  void activate(const schema::Unary& function, float* values, Index gates) const {
    context_.kernels.unary(activation_of(function), values, values, gates * units_);
  }

  void combine(BinaryFunction function, const float* a, const float* b, float* result, Index gates = 1) const {
    context_.kernels.binary(function, {a}, {b}, result, 1, gates * units_);
  }

  const Context& context_;
  const Recurrence& plan_;
  const schema::Recurrent& settings_;
  Index units_;
  float* hidden_;
  float* cell_;
  float* last_output_;
  float* spare_;
  bool bottom_up_ = false;
};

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
      .spare = planner.temporary({batch, width}).buffer,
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
  planner.add_step({plan.input, plan.kernel, plan.recurrent_kernel, plan.bias, plan.mask, plan.initial_hidden,
                    plan.initial_cell, plan.gates, plan.spare, plan.hidden, plan.cell, plan.last_output, plan.sequence},
                   y, {projection.cost + recursion.cost, projection.multiply_adds + recursion.multiply_adds},
                   [plan](const Context& context) { RecurrenceRun(context, plan).run(); });
}

}  // namespace weightmap::executor
