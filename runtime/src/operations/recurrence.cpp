#include "runtime/src/operations/recurrence.h"

#include "runtime/src/base/sizes.h"
#include "runtime/src/operations/cell_update.h"
#include "runtime/src/planner/products.h"
#include "runtime/src/planner/stop_check.h"

namespace weightmap::executor {
namespace {

using schema::BinaryFunction;
using schema::Cell;

// Threads that share a step wait for each other and pass the state between their caches at every step, so each needs
// more work than elsewhere.
StepContext for_one_step(StepContext context, const Recurrence& plan) {
  constexpr Cost kFewerShares = 8;
  const Work work = product_work(plain_product(plan.batch, plan.units, plan.width, plan.recurrent_kernel.encoding));
  context.threads = static_cast<unsigned>(context.threads_for(work.cost / kFewerShares));
  return context;
}

class RecurrenceRun {
 public:
  RecurrenceRun(const StepContext& context, const Recurrence& plan)
      : context_(context),
        step_context_(for_one_step(context, plan)),
        plan_(plan),
        settings_(*plan.settings),
        units_(plan.units),
        hidden_(context.data(plan.hidden)),
        cell_(context.data(plan.cell)),
        last_output_(context.data(plan.last_output)),
        spare_(context.data(plan.spare)) {}

  void run() {
    const bool hidden_is_zero = !load_state(context_, plan_);
    if (plan_.two_step_sweeps) {
      run_by_sweeps(hidden_is_zero);
    } else {
      run_by_steps({0, plan_.steps}, hidden_is_zero);
    }
    save_state(context_, plan_);
  }

  void run_block(Index block) {
    const bool hidden_is_zero = block == 0 && !load_state(context_, plan_);
    run_by_steps({block * plan_.block_steps, std::min((block + 1) * plan_.block_steps, plan_.steps)}, hidden_is_zero);
  }

 private:
  void begin_step(Index step) {
    if (step > 0 && context_.stop != nullptr) context_.stop->after(plan_.cost_per_step);
    if (step % plan_.block_steps != 0) return;
    const Index end = std::min(step + plan_.block_steps, plan_.steps);
    block_ = settings_.backward() ? Range{plan_.steps - end, plan_.steps - step} : Range{step, end};
    project(plan_.kernel);
    project(plan_.candidate_kernel);
  }

  void run_by_steps(Range steps, bool hidden_is_zero) {
    for (Index step = steps.begin; step < steps.end; ++step, hidden_is_zero = false) {
      begin_step(step);
      // The end of the recurrent kernel is still cached from the step before, so start there.
      bottom_up_ = step % 2 == 1;
      add_recurrent_share(gates_at(step), hidden_is_zero);
      step_context_.split(plan_.batch, 2 * elementwise_cost(plan_.batch * plan_.width), [&](Range examples) {
        for (Index example = examples.begin; example < examples.end; ++example) {
          advance(example, step, {0, units_}, spare_);
        }
      });
    }
  }

  // Reads half of the recurrent kernel at each step. A step sweeps through the units in blocks, up and down in turn.
  // Once a block has its new state, the weights from it to the blocks ahead serve this step and the next at once.
  // Those to the blocks behind did the same during the sweep before.
  void run_by_sweeps(bool hidden_is_zero) {
    constexpr Index kBlocks = 16;
    const bool is_quantized = plan_.recurrent_kernel.encoding == kernels::Encoding::int8;
    const Index block = round_up(divide_up(units_, kBlocks), is_quantized ? schema::QuantizedLayout::kBlockRows : 16);
    const Index blocks = divide_up(units_, block);
    const auto units_of = [&](Index position) {
      return Range{position * block, std::min((position + 1) * block, units_)};
    };
    start_sums(0);
    std::copy_n(hidden_, units_, history_before(0));
    for (Index position = 0; position < blocks && !hidden_is_zero; ++position) {
      add_to_sums({0, 1}, units_of(position), {0, units_of(position).end});
    }
    for (Index step = 0; step < plan_.steps; ++step) {
      begin_step(step);
      const bool up = step % 2 == 0;
      const Index last_served = std::min(step + 2, plan_.steps);
      start_sums(step + 1);
      for (Index done = 0; done < blocks; ++done) {
        const Range own = units_of(up ? done : blocks - 1 - done);
        if (settings_.cell() != Cell::gru_reset_after) {
          for (Index gate = own.begin; gate < plan_.width; gate += units_) {
            combine(BinaryFunction::add, gates_at(step) + gate, sums_for(step) + gate, gates_at(step) + gate, own);
          }
        }
        advance(0, step, own, sums_for(step));
        std::copy_n(hidden_ + own.begin, own.size(), history_before(step + 1) + own.begin);
        // This step's sums for the block itself have been used, so adding to them again does no harm.
        add_to_sums({step, last_served}, own, up ? Range{own.begin, units_} : Range{0, own.end});
      }
    }
  }

  [[nodiscard]] float* sums_for(Index step) const { return spare_ + step % 2 * plan_.width; }
  [[nodiscard]] float* history_before(Index step) const { return context_.data(plan_.history) + step % 2 * units_; }

  void start_sums(Index step) const {
    if (settings_.cell() == Cell::gru_reset_after && plan_.bias != Buffer{}) {
      std::copy_n(context_.data(plan_.bias) + plan_.width, plan_.width, sums_for(step));
    } else {
      std::fill_n(sums_for(step), plan_.width, 0.0F);
    }
  }

  // Adds what the units `from` give to every gate of the units `to`, at one step or two.
  void add_to_sums(Range steps, Range from, Range to) const {
    const Index first = steps.size() == 1 ? steps.begin : 0;
    kernels::Product product = plain_product(steps.size(), from.size(), to.size(), plan_.recurrent_kernel.encoding);
    product.input_rows.strides[3] = units_;
    product.output_rows.strides[3] = product.weights.row_stride = plan_.width;
    product.accumulate = true;
    run_products(context_, product, plan_.width / units_, [&](Index gate) {
      const Index column = gate * units_ + to.begin;
      kernels::Product one = located(product, history_before(first) + from.begin,
                                     context_.data<void>(plan_.recurrent_kernel.buffer), sums_for(first) + column);
      one.weights = one.weights.advanced(from.begin * plan_.width + column);
      return one;
    });
  }

  [[nodiscard]] Index time_of(Index step) const { return settings_.backward() ? plan_.steps - 1 - step : step; }
  [[nodiscard]] float* gates_at(Index step) const {
    return context_.data(plan_.gates) + (time_of(step) - block_.begin) * plan_.width;
  }

  // Starts the gates of every step of the block with the input's share.
  void project(const GateKernel& kernel) const {
    if (kernel.columns.size() == 0) return;
    const float* bias = plan_.bias == Buffer{} ? nullptr : context_.data(plan_.bias) + kernel.columns.begin;
    kernels::Product product =
        located(plain_product(plan_.batch * block_.size(), plan_.features, kernel.columns.size(), kernel.encoding),
                context_.data(plan_.input) + block_.begin * plan_.features, context_.data<void>(kernel.buffer),
                context_.data(plan_.gates) + kernel.columns.begin, {.bias = bias});
    if (block_.size() < plan_.steps) {
      product.input_rows = {{1, 1, plan_.batch, block_.size()}, {0, 0, plan_.steps * plan_.features, plan_.features}};
    }
    product.output_rows = {{1, 1, plan_.batch, block_.size()}, {0, 0, plan_.gates_stride, plan_.width}};
    product.finite_weights = kernel.finite;
    run_product(context_, product);
  }

  // `input` [batch, units] times the recurrent weights of some of the gates' columns.
  [[nodiscard]] kernels::Product recurrent_product(const float* input, Range columns, float* output,
                                                   Index stride) const {
    const GateKernel& kernel =
        columns.begin < plan_.recurrent_kernel.columns.end ? plan_.recurrent_kernel : plan_.candidate_recurrent_kernel;
    kernels::Product product = located(plain_product(plan_.batch, units_, columns.size(), kernel.encoding), input,
                                       context_.data<void>(kernel.buffer), output + columns.begin);
    product.weights.row_stride = kernel.columns.size();
    product.weights = product.weights.advanced(columns.begin - kernel.columns.begin);
    product.output_rows = kernels::Grid::line(plan_.batch, stride);
    product.bottom_up = bottom_up_;
    return product;
  }

  void accumulate(const float* input, Range columns, float* gates) const {
    kernels::Product product = recurrent_product(input, columns, gates, plan_.gates_stride);
    product.accumulate = true;
    run_product(step_context_, product);
  }

  void add_recurrent_share(float* gates, bool hidden_is_zero) const {
    if (settings_.cell() == Cell::gru_reset_after) {
      kernels::Product product = recurrent_product(hidden_, {0, plan_.width}, spare_, plan_.width);
      if (plan_.bias != Buffer{}) product.epilogue.bias = context_.data(plan_.bias) + plan_.width;
      run_product(step_context_, product);
    } else if (settings_.cell() == Cell::gru) {
      accumulate(hidden_, {0, 2 * units_}, gates);
      for (Index example = 0; example < plan_.batch; ++example) {
        CellUpdate{
            context_, plan_, units_, gates + example * plan_.gates_stride, nullptr, nullptr, hidden_ + example * units_}
            .reset_hidden(spare_ + example * units_);
      }
      accumulate(spare_, {2 * units_, plan_.width}, gates);
    } else if (!hidden_is_zero) {
      accumulate(hidden_, {0, plan_.width}, gates);
    }
  }

  // `recurrent` is the recurrent share of a GRU that resets after it. For other cells, the gates include that share.
  void advance(Index example, Index step, Range units, const float* recurrent) const {
    const Index first = example * units_ + units.begin;
    const bool real = plan_.mask == Buffer{} || context_.data(plan_.mask)[example * plan_.steps + time_of(step)] != 0;
    const bool zeroed = !real && settings_.zero_masked_output();
    if (real) {
      CellUpdate{.context = context_,
                 .plan = plan_,
                 .count = units.size(),
                 .gates = gates_at(step) + example * plan_.gates_stride + units.begin,
                 .recurrent = recurrent + example * plan_.width + units.begin,
                 .peepholes = plan_.peepholes == Buffer{} ? nullptr : context_.data(plan_.peepholes) + units.begin,
                 .hidden = hidden_ + first,
                 .cell = cell_ + first}
          .run();
      std::copy_n(hidden_ + first, units.size(), last_output_ + first);
    }
    const auto record = [&](const float* state, Buffer sequence) {
      if (sequence == Buffer{}) return;
      float* const target = context_.data(sequence) + (example * plan_.steps + step) * units_ + units.begin;
      zeroed ? std::fill_n(target, units.size(), 0.0F) : std::copy_n(state + first, units.size(), target);
    };
    if (zeroed) std::fill_n(last_output_ + first, units.size(), 0.0F);
    record(last_output_, plan_.sequence);
    record(cell_, plan_.cell_sequence);
  }

  void combine(BinaryFunction function, const float* a, const float* b, float* result, Range units) const {
    context_.kernels.binary(function, {a}, {b}, result, 1, units.size());
  }

  const StepContext& context_;
  StepContext step_context_;
  const Recurrence& plan_;
  const schema::Recurrent& settings_;
  Index units_;
  float* hidden_;
  float* cell_;
  float* last_output_;
  float* spare_;
  Range block_;  // The times whose gates are held.
  bool bottom_up_ = false;
};

}  // namespace

bool load_state(const StepContext& context, const Recurrence& plan) {
  const Index size = plan.batch * plan.cells * plan.units;
  std::array<const float*, 3> sources = {context.data(plan.initial_hidden), context.data(plan.initial_cell)};
  if (plan.carried && !context.states[*plan.carried].current.empty()) {
    const CarriedState& carried = context.states[*plan.carried];
    const std::vector<float>& state = carried.current;
    if (plan.frame != Shape() && carried.current_shape != plan.frame) {
      fail(ErrorCode::invalid_argument, "it carries a state of shape ", shape_text(carried.current_shape),
           ", but these inputs need ", shape_text(plan.frame), "; reset the predictor to change that");
    }
    if (std::ssize(state) != 3 * size) {
      fail(ErrorCode::invalid_argument, "it carries the state of ", std::ssize(state) / 3 / plan.units,
           " examples, but gets ", plan.batch, "; reset the predictor to change the batch size");
    }
    sources = {state.data(), state.data() + size, plan.carries_output ? state.data() + 2 * size : nullptr};
  }
  const std::array<float*, 3> targets = {context.data(plan.hidden), context.data(plan.cell),
                                         context.data(plan.last_output)};
  for (std::size_t i = 0; i < targets.size(); ++i) {
    if (sources[i] == nullptr) {
      std::fill_n(targets[i], size, 0.0F);
    } else {
      std::copy_n(sources[i], size, targets[i]);
    }
  }
  return sources[0] != nullptr;
}

void save_state(const StepContext& context, const Recurrence& plan) {
  if (!plan.carried) return;
  CarriedState& carried = context.states[*plan.carried];
  carried.next.clear();
  carried.next_shape = plan.frame;
  for (const Buffer part : {plan.hidden, plan.cell, plan.last_output}) {
    const float* values = context.data(part);
    carried.next.insert(carried.next.end(), values, values + plan.batch * plan.cells * plan.units);
  }
}

void run_block_of_steps(const StepContext& context, const Recurrence& recurrence, Index block) {
  RecurrenceRun(context, recurrence).run_block(block);
}

void run_recurrence(const StepContext& context, const Recurrence& recurrence) {
  RecurrenceRun(context, recurrence).run();
}

}  // namespace weightmap::executor
