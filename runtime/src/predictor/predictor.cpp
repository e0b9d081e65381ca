#include <weightmap/predictor.h>

#include <chrono>
#include <functional>
#include <utility>

#include "runtime/src/base/message.h"
#include "runtime/src/planner/stop_check.h"
#include "runtime/src/predictor/carried_states.h"
#include "runtime/src/predictor/item_ports.h"
#include "runtime/src/predictor/output_memory.h"
#include "runtime/src/predictor/ports.h"
#include "runtime/src/predictor/profiler.h"
#include "runtime/src/predictor/row_measurer.h"
#include "runtime/src/predictor/schedule_cache.h"
#include "runtime/src/predictor/scratch_source.h"
#include "runtime/src/system/cpus.h"
#include "runtime/src/system/standard_floats.h"

namespace weightmap {
namespace {

using executor::Cost;
using executor::OutputMemory;
using executor::Plan;
using executor::PlannedValue;
using executor::Schedule;

// Below this, a run is over before a sleeping worker would be awake.
constexpr Cost kWorthThreads = 60'000;
// A first run may have to start the workers, and its page faults make them wait for each other.
constexpr Cost kWorthThreadsAtFirst = 1'500'000;

}  // namespace

class Predictor::Impl {
 public:
  Impl(Model model, PredictOptions options)
      : model_(std::move(model)), options_(std::move(options)), graph_(graph::checked_graph(model_)) {
    if (kernels::supported_kernels().empty()) {
      fail(ErrorCode::unsupported, printable(model_.path()), ": predicting needs a CPU with SSE4.2");
    }
  }

  std::shared_ptr<OutputMemory> run(std::span<const ArrayView> inputs, const RunOptions& limits) {
    sys::StandardFloats floats;
    executor::StopCheck stop(limits.should_stop ? limits.should_stop : options_.should_stop, limits.deadline, floats);
    const executor::ScratchSource::Loan loan(scratch_);
    check_inputs(inputs);
    naming_the_file([&] { stop.check_deadline(); });
    note_items(inputs);
    profiler_.clear();
    Schedule& schedule = schedules_.schedule_for(inputs, measure_rows(inputs, stop));
    reserve_scratch(converted_bytes(schedule.piece, inputs) +
                    std::max(schedule.piece.working_bytes, schedule.rest ? schedule.rest->working_bytes : 0));
    std::shared_ptr<OutputMemory> results = naming_the_file(
        [&] { return outputs_.take(graph_, schedule, options_.max_scratch_bytes, limits.max_output_bytes); });
    schedules_.prepare_states(schedule, inputs, states_);
    if (options_.profile) profiler_.start(schedule.piece);

    const Cost least = std::exchange(has_run_, true) ? kWorthThreads : kWorthThreadsAtFirst;
    const unsigned allowed = limits.threads > 0 ? limits.threads : options_.threads;
    const bool spread = allowed != 1 && schedule.piece.cost * static_cast<Cost>(schedule.pieces) >= least;
    const unsigned threads = !spread ? 1 : std::min(allowed > 0 ? allowed : ~0U, sys::usable_cpus());
    for (executor::Index piece = 0; piece < schedule.pieces + (schedule.rest ? 1 : 0); ++piece) {
      Plan& plan = piece < schedule.pieces ? schedule.piece : *schedule.rest;
      naming_the_file([&] {
        if (piece > 0) stop.ask();
        std::byte* const block = bind(plan, inputs, schedule.piece, piece);
        // The direct outputs come last, and the block has no room for them.
        const std::size_t working = plan.placements.size() - plan.direct_outputs.size();
        for (const auto& placement : std::span(plan.placements).first(working)) {
          plan.address(placement.buffer) = block + placement.offset;
        }
        for (const std::size_t i : plan.direct_outputs) {
          plan.address(plan.outputs[i].buffer) = results->place_of(i, schedule.piece, piece);
        }
        execute(plan, threads, stop);
        collect(plan, *results, schedule.piece, piece);
      });
    }
    states_.commit();
    return results;
  }

  [[nodiscard]] std::size_t memory_bytes() const noexcept {
    return sizeof(Impl) + scratch_.kept_bytes() + schedules_.memory_bytes() + outputs_.kept_bytes() +
           states_.memory_bytes() + arena_bytes_;
  }

  [[nodiscard]] executor::CarriedStates& states() { return states_; }
  [[nodiscard]] const std::vector<OperationTime>& profile() const { return profiler_.rows(); }
  [[nodiscard]] const Model& model() const { return model_; }

 private:
  template <typename Action>
  std::invoke_result_t<Action> naming_the_file(const Action& action) const {
    try {
      return action();
    } catch (const Error& error) {
      fail(error.code(), printable(model_.path()), ": ", error.what());
    }
  }

  [[nodiscard]] const schema::Port& input_port(std::size_t position) const { return *graph_.inputs()->Get(position); }
  [[nodiscard]] const schema::Port& output_port(std::size_t position) const { return *graph_.outputs()->Get(position); }

  // The arena keeps its blocks. Their size goes with the most strings and wide ids that a run has brought.
  void note_items(std::span<const ArrayView> inputs) {
    constexpr std::size_t kBytesForEachGiven = 8;  // A token of six letters takes an item in each of three operations.
    std::size_t given = 0;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const bool is_text = inputs[i].dtype() == DType::string;
      if (is_text || input_port(i).wide()) given += inputs[i].bytes().size();
      if (!is_text) continue;
      for (const std::string_view text : inputs[i].values<std::string_view>()) given += text.size();
    }
    arena_bytes_ = std::max(arena_bytes_, std::min(given * kBytesForEachGiven, options_.max_scratch_bytes));
  }

  void reserve_scratch(std::size_t bytes) {
    if (bytes > options_.max_scratch_bytes) {
      fail(ErrorCode::limit_exceeded, printable(model_.path()), ": this run needs ", bytes,
           " bytes of scratch memory, and the limit is ", options_.max_scratch_bytes, executor::kHowToRaiseLimit);
    }
    scratch_.reserve(bytes);
    arena_.set_limit(options_.max_scratch_bytes, bytes);
    executor::thread_workspace();
  }

  std::span<const executor::Index> measure_rows(std::span<const ArrayView> inputs, executor::StopCheck& stop) {
    arena_.clear();
    const auto run_stage = [&](Plan& stage) {
      reserve_scratch(converted_bytes(stage, inputs) + stage.scratch_bytes);
      if (options_.profile) profiler_.start(stage);
      naming_the_file([&] {
        stage.place_scratch(bind(stage, inputs, stage, 0));
        execute(stage, 1, stop);
      });
    };
    return measurer_.measure(inputs, arena_, std::ref(run_stage));  // A copy would be allocated.
  }

  void check_inputs(std::span<const ArrayView> inputs) const {
    if (inputs.size() != graph_.inputs()->size()) {
      fail(ErrorCode::invalid_argument, printable(model_.path()), ": expected ", graph_.inputs()->size(), " input",
           graph_.inputs()->size() == 1 ? "" : "s", ", found ", inputs.size());
    }
    naming_the_file([&] {
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        executor::check_input(input_port(i), inputs[i], schedules_.is_streamed(i));
      }
    });
  }

  [[nodiscard]] std::size_t converted_bytes(const Plan& plan, std::span<const ArrayView> inputs) const {
    std::size_t bytes = 0;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (!executor::usable_in_place(input_port(i), inputs[i]))
        bytes += executor::padded_bytes(plan.inputs[i].shape, DType::f32);
    }
    return bytes;
  }

  // `full` is the plan of the pieces before this one. Returns the scratch memory that follows the converted inputs.
  std::byte* bind(Plan& plan, std::span<const ArrayView> inputs, const Plan& full, executor::Index piece) {
    arena_.start_piece();
    std::byte* next = scratch_.data();
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const PlannedValue& input = plan.inputs[i];
      const executor::Index first = piece * full.inputs[i].shape.count();
      if (executor::usable_in_place(input_port(i), inputs[i])) {
        plan.address(input.buffer) = const_cast<std::byte*>(inputs[i].bytes().data()) + first * sizeof(float);
        continue;
      }
      const executor::Range elements{first, first + input.shape.count()};
      if (input.handles == executor::Handles::none) {
        executor::convert_input(input_port(i), inputs[i], elements, next);
      } else {
        executor::convert_to_items(input_port(i), inputs[i], elements, arena_, next);
      }
      plan.address(input.buffer) = next;
      next += executor::padded_bytes(input.shape, DType::f32);
    }
    return next;
  }

  void execute(const Plan& plan, unsigned threads, executor::StopCheck& stop) {
    using Clock = std::chrono::steady_clock;
    const executor::StepContext context{
        *kernels::supported_kernels().front(), threads, plan.buffers, states_.all(), arena_, &stop};
    const sys::FlushSubnormals flush;
    for (std::size_t i = 0; i < plan.steps.size(); ++i) {
      if (i > 0) stop.after(plan.steps[i - 1].cost);
      const executor::Step& step = plan.steps[i];
      const Clock::time_point start = options_.profile ? Clock::now() : Clock::time_point();
      try {
        step.run(context);
      } catch (const Error& error) {
        if (error.code() == ErrorCode::cancelled || error.code() == ErrorCode::deadline_exceeded) throw;
        fail(error.code(), graph::describe_failing(graph_, step.operation), ": ", error.what());
      }
      if (options_.profile) profiler_.record(step, i, std::chrono::duration<double>(Clock::now() - start).count());
    }
  }

  void collect(Plan& plan, OutputMemory& results, const Plan& full, executor::Index piece) {
    for (std::size_t i = 0; i < plan.outputs.size(); ++i) {
      const PlannedValue& value = plan.outputs[i];
      std::byte* target = results.place_of(i, full, piece);
      if (plan.address(value.buffer) == target) continue;
      if (value.handles == executor::Handles::none) {
        executor::convert_output(output_port(i), value, plan.address(value.buffer), target);
      } else {
        executor::convert_from_items(output_port(i), value.shape.count(), plan.address(value.buffer), arena_,
                                     results.text, target);
      }
    }
  }

  Model model_;
  PredictOptions options_;
  const schema::Graph& graph_;
  executor::ScheduleCache schedules_{model_, graph_, options_};
  executor::RowMeasurer measurer_{model_, graph_};
  executor::Arena arena_;
  std::size_t arena_bytes_ = 0;
  executor::Profiler profiler_{graph_};
  executor::OutputRecycler outputs_;
  executor::ScratchSource scratch_;
  executor::CarriedStates states_{model_, options_.streaming};
  bool has_run_ = false;
};

Predictor::Predictor(Model model, PredictOptions options) {
  const sys::StandardFloats floats;
  impl_ = std::make_unique<Impl>(std::move(model), std::move(options));
}
Predictor::Predictor(Predictor&& other) noexcept = default;
Predictor& Predictor::operator=(Predictor&& other) noexcept = default;
Predictor::~Predictor() = default;

Outputs Predictor::run(std::span<const ArrayView> inputs) { return run(inputs, RunOptions()); }

Outputs Predictor::run(std::span<const ArrayView> inputs, const RunOptions& options) {
  try {
    std::shared_ptr<OutputMemory> results = impl_->run(inputs, options);
    const std::span<const ArrayView> arrays = results->arrays;
    results->expiring.clear();
    for (const ArrayView& array : arrays) results->expiring.emplace_back(array);
    const Outputs::Expiring* expiring = results->expiring.data();
    return {std::move(results), arrays, expiring};
  } catch (const std::bad_alloc&) {
    fail(ErrorCode::limit_exceeded, printable(model().path()), ": there is not enough memory for this prediction");
  }
}

void Predictor::reset() noexcept { impl_->states().reset(); }

PredictorState Predictor::take_state() {
  PredictorState state;
  state.saved_ = impl_->states().take();
  return state;
}

void Predictor::put_state(PredictorState&& state) { impl_->states().put(state.saved_); }

void Predictor::put_state(const PredictorState& state) { impl_->states().put_copy(state.saved_.get()); }

std::vector<OperationTime> Predictor::profile() const { return impl_->profile(); }

std::size_t Predictor::memory_bytes() const noexcept { return impl_->memory_bytes(); }

const Model& Predictor::model() const noexcept { return impl_->model(); }

}  // namespace weightmap
