#include <weightmap/predictor.h>

#include <functional>
#include <utility>

#include "runtime/src/base/message.h"
#include "runtime/src/graph/names.h"
#include "runtime/src/planner/stop_check.h"
#include "runtime/src/predictor/carried_states.h"
#include "runtime/src/predictor/output_memory.h"
#include "runtime/src/predictor/piece_runner.h"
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
    profiler_.clear();
    executor::PieceRunner runner{
        graph_, inputs, states_.all(), arena_, stop, options_.profile ? &profiler_ : nullptr, limits.progress};
    Schedule& schedule = schedules_.schedule_for(inputs, measure_rows(runner));
    const unsigned threads = threads_for(schedule, limits);
    const executor::Index lanes = runner.lanes_for(schedule, threads, options_.max_scratch_bytes);
    reserve_scratch(lanes * runner.lane_bytes(schedule));
    std::shared_ptr<OutputMemory> results = naming_the_file(
        [&] { return outputs_.take(graph_, schedule, options_.max_scratch_bytes, limits.max_output_bytes); });
    schedules_.prepare_states(schedule, inputs, states_);
    runner.states = states_.all();
    if (options_.profile) profiler_.start(schedule.piece);
    naming_the_file([&] { runner.run(schedule, threads, lanes, scratch_.data(), *results); });
    states_.commit();
    return results;
  }

  std::vector<ArrayView> arrange(std::span<const NamedInput> inputs) {
    if (input_ports_.empty()) input_ports_ = graph::describe_ports(*graph_.inputs());
    return naming_the_file([&] { return in_order(input_ports_, inputs); });
  }

  [[nodiscard]] std::size_t memory_bytes() const noexcept {
    return sizeof(Impl) + scratch_.kept_bytes() + schedules_.memory_bytes() + outputs_.kept_bytes() +
           states_.memory_bytes() + arena_.held_bytes();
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

  unsigned threads_for(const Schedule& schedule, const RunOptions& limits) {
    const Cost least = std::exchange(has_run_, true) ? kWorthThreads : kWorthThreadsAtFirst;
    const unsigned allowed = limits.threads > 0 ? limits.threads : options_.threads;
    const bool spread = allowed != 1 && schedule.piece.cost * static_cast<Cost>(schedule.pieces) >= least;
    return spread ? std::min(allowed > 0 ? allowed : ~0U, sys::usable_cpus()) : 1;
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

  std::span<const executor::Index> measure_rows(const executor::PieceRunner& runner) {
    arena_.clear();
    const auto run_stage = [&](Plan& stage) {
      reserve_scratch(runner.converted_bytes(stage) + stage.scratch_bytes);
      if (options_.profile) profiler_.start(stage);
      naming_the_file([&] { runner.run_stage(stage, scratch_.data()); });
    };
    return measurer_.measure(runner.inputs, arena_, std::ref(run_stage));  // A copy would be allocated.
  }

  void check_inputs(std::span<const ArrayView> inputs) const {
    if (inputs.size() != graph_.inputs()->size()) {
      fail(ErrorCode::invalid_argument, printable(model_.path()), ": expected ", graph_.inputs()->size(), " input",
           graph_.inputs()->size() == 1 ? "" : "s", ", found ", inputs.size());
    }
    naming_the_file([&] {
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        executor::check_input(*graph_.inputs()->Get(i), inputs[i], schedules_.is_streamed(i));
      }
    });
  }

  Model model_;
  PredictOptions options_;
  const schema::Graph& graph_;
  std::vector<Port> input_ports_;  // Once inputs have come by name.
  executor::ScheduleCache schedules_{model_, graph_, options_};
  executor::RowMeasurer measurer_{model_, graph_};
  executor::Arena arena_;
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

Outputs Predictor::run_named(std::span<const NamedInput> inputs, const RunOptions& options) {
  return run(impl_->arrange(inputs), options);
}

std::size_t Outputs::position_of(std::string_view name) const {
  const std::vector<Port>& ports = static_cast<const OutputMemory*>(owner_.get())->ports;
  if (const auto position = graph::find_port(ports, name)) return *position;
  fail(ErrorCode::not_found, "no output is named ", quote(name), "; the model gives ", graph::names_text(ports));
}

const std::string& Outputs::name(std::size_t position) const {
  return static_cast<const OutputMemory*>(owner_.get())->ports[position].name;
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
