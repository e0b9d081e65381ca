#include <weightmap/predictor.h>

#include <chrono>
#include <list>

#include "runtime/src/base/message.h"
#include "runtime/src/base/sizes.h"
#include "runtime/src/operations/independence.h"
#include "runtime/src/planner/scratch_layout.h"
#include "runtime/src/predictor/ports.h"
#include "runtime/src/predictor/schedule.h"
#include "runtime/src/system/cpus.h"
#include "runtime/src/system/scratch_memory.h"

namespace weightmap {
namespace {

using executor::Cost;
using executor::Plan;
using executor::PlannedValue;
using executor::Schedule;
using executor::Shape;

// Below this, a run is over before a sleeping worker would be awake.
constexpr Cost kWorthThreads = 60'000;

// Enough for a stream's usual chunk and its shorter last one, or for a few batch sizes.
constexpr std::size_t kKeptSchedules = 8;

std::size_t bytes_for(const Shape& shape, DType dtype) {
  return round_up(shape.count() * dtype_size(dtype), executor::kScratchAlignment);
}

// The memory behind one `Outputs`.
struct OutputMemory {
  sys::ScratchMemory memory;
  std::vector<ArrayView> arrays;
};

}  // namespace

class Predictor::Impl {
 public:
  Impl(Model model, PredictOptions options)
      : model_(std::move(model)), options_(std::move(options)), graph_(graph::checked_graph(model_)) {
    if (kernels::supported_kernels().empty()) {
      fail(ErrorCode::unsupported, printable(model_.path()), ": predicting needs a CPU with SSE4.2");
    }
    if (!options_.streaming) return;
    sequences_ = executor::sequence_inputs(graph_);
    // Where the shapes are known but for batch and length, refuse now rather than at the first run.
    std::vector<Shape> shapes;
    for (const schema::Port* port : *graph_.inputs()) {
      Shape& shape = shapes.emplace_back(graph::span_of(port->shape()));
      if (shape.rank() > 0 && shape[0] < 0) shape[0] = 1;
      if (sequences_[shapes.size() - 1]) shape[1] = 1;
      if (std::find(shape.begin(), shape.end(), -1) != shape.end()) return;
    }
    executor::check_streaming(model_, graph_, shapes);
    streaming_checked_ = true;
  }

  std::shared_ptr<OutputMemory> run(std::span<const ArrayView> inputs) {
    Schedule& schedule = schedule_for(inputs);
    const std::size_t converted = converted_bytes(schedule.piece, inputs);
    const std::size_t scratch =
        std::max(schedule.piece.scratch_bytes, schedule.rest ? schedule.rest->scratch_bytes : 0);
    if (converted + scratch > options_.max_scratch_bytes) {
      fail(ErrorCode::limit_exceeded, printable(model_.path()), ": this run needs ", converted + scratch,
           " bytes of scratch memory, and the limit is ", options_.max_scratch_bytes);
    }
    scratch_.reserve(converted + scratch);
    executor::thread_workspace();
    std::shared_ptr<OutputMemory> results = results_for(schedule);
    states_.resize(schedule.piece.state_count);
    if (options_.profile) start_profile(schedule.piece);

    const bool spread =
        options_.threads != 1 && schedule.piece.cost * static_cast<Cost>(schedule.pieces) >= kWorthThreads;
    const unsigned threads = !spread ? 1 : std::min(options_.threads > 0 ? options_.threads : ~0U, sys::usable_cpus());
    for (executor::Index piece = 0; piece < schedule.pieces + (schedule.rest ? 1 : 0); ++piece) {
      if (piece > 0 && options_.should_stop && options_.should_stop()) {
        fail(ErrorCode::cancelled, printable(model_.path()), ": the prediction was stopped");
      }
      Plan& plan = piece < schedule.pieces ? schedule.piece : *schedule.rest;
      naming_the_file([&] {
        bind(plan, inputs, schedule.piece, piece);
        execute(plan, threads);
        collect(plan, *results, schedule.piece, piece);
      });
    }
    for (executor::CarriedState& state : states_) state.commit();
    return results;
  }

  void reset() noexcept {
    for (executor::CarriedState& state : states_) state.current.clear();
  }

  [[nodiscard]] const std::vector<OperationTime>& profile() const { return profile_; }
  [[nodiscard]] const Model& model() const { return model_; }

 private:
  template <typename Action>
  void naming_the_file(const Action& action) const {
    try {
      action();
    } catch (const Error& error) {
      fail(error.code(), printable(model_.path()), ": ", error.what());
    }
  }

  [[nodiscard]] const schema::Port& input_port(std::size_t position) const { return *graph_.inputs()->Get(position); }
  [[nodiscard]] const schema::Port& output_port(std::size_t position) const { return *graph_.outputs()->Get(position); }

  Schedule& schedule_for(std::span<const ArrayView> inputs) {
    if (inputs.size() != graph_.inputs()->size()) {
      fail(ErrorCode::invalid_argument, printable(model_.path()), ": expected ", graph_.inputs()->size(), " input",
           graph_.inputs()->size() == 1 ? "" : "s", ", found ", inputs.size());
    }
    naming_the_file([&] {
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        executor::check_input(input_port(i), inputs[i], options_.streaming && sequences_[i]);
      }
    });
    const auto known = std::find_if(schedules_.begin(), schedules_.end(), [&](const Schedule& schedule) {
      return std::equal(inputs.begin(), inputs.end(), schedule.input_shapes.begin(),
                        [](const ArrayView& input, const Shape& shape) { return Shape(input.shape()) == shape; });
    });
    if (known != schedules_.end()) {
      schedules_.splice(schedules_.begin(), schedules_, known);
      return schedules_.front();
    }
    std::vector<Shape> shapes;
    for (const ArrayView& input : inputs) shapes.emplace_back(input.shape());
    if (options_.streaming && !streaming_checked_) {
      executor::check_streaming(model_, graph_, shapes);
      streaming_checked_ = true;
    }
    schedules_.push_front(executor::make_schedule(model_, graph_, std::move(shapes), options_));
    if (schedules_.size() > kKeptSchedules) schedules_.pop_back();
    return schedules_.front();
  }

  [[nodiscard]] std::size_t converted_bytes(const Plan& plan, std::span<const ArrayView> inputs) const {
    std::size_t bytes = 0;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (!executor::usable_in_place(input_port(i), inputs[i])) bytes += bytes_for(plan.inputs[i].shape, DType::f32);
    }
    return bytes;
  }

  // Two sets take turns, since `outputs = predictor.run(...)` still holds the last one during the run.
  std::shared_ptr<OutputMemory> results_for(const Schedule& schedule) {
    std::swap(results_[0], results_[1]);
    if (results_[1].use_count() == 1) std::swap(results_[0], results_[1]);
    if (results_[0].use_count() != 1) results_[0] = std::make_shared<OutputMemory>();
    // Dropping a copy synchronises with the thread that dropped the last one; reading the count does not.
    std::shared_ptr<OutputMemory>(results_[0]).reset();
    OutputMemory& results = *results_[0];

    std::size_t total = 0;
    for (std::size_t i = 0; i < schedule.output_shapes.size(); ++i) {
      total += bytes_for(schedule.output_shapes[i], graph::dtype_of(output_port(i)));
      if (total / static_cast<std::size_t>(schedule.pieces + 1) > options_.max_scratch_bytes) {
        fail(ErrorCode::limit_exceeded, printable(model_.path()), ": the outputs need more than the limit of ",
             options_.max_scratch_bytes, " bytes of scratch memory");
      }
    }
    results.memory.reserve(total);
    results.arrays.clear();
    const std::byte* next = results.memory.data();
    for (const Shape& shape : schedule.output_shapes) {
      const DType dtype = graph::dtype_of(output_port(results.arrays.size()));
      results.arrays.emplace_back(dtype, shape, std::span(next, shape.count() * dtype_size(dtype)));
      next += bytes_for(shape, dtype);
    }
    return results_[0];
  }

  // `full` is the plan of the pieces before this one.
  void bind(Plan& plan, std::span<const ArrayView> inputs, const Plan& full, executor::Index piece) {
    const auto address = [&](executor::Buffer buffer) -> void*& {
      return plan.buffers[static_cast<std::size_t>(buffer)];
    };
    std::byte* next = scratch_.data();
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const PlannedValue& input = plan.inputs[i];
      const executor::Index first = piece * full.inputs[i].shape.count();
      if (executor::usable_in_place(input_port(i), inputs[i])) {
        address(input.buffer) = const_cast<std::byte*>(inputs[i].bytes().data()) + first * sizeof(float);
        continue;
      }
      executor::convert_input(input_port(i), inputs[i], {first, first + input.shape.count()}, next);
      address(input.buffer) = next;
      next += bytes_for(input.shape, DType::f32);
    }
    for (const Plan::Placement& placement : plan.placements) address(placement.buffer) = next + placement.offset;
  }

  void execute(const Plan& plan, unsigned threads) {
    using Clock = std::chrono::steady_clock;
    const executor::StepContext context{*kernels::supported_kernels().front(), threads, plan.buffers, states_};
    const sys::FlushSubnormals flush;
    for (std::size_t i = 0; i < plan.steps.size(); ++i) {
      const executor::Step& step = plan.steps[i];
      const Clock::time_point start = options_.profile ? Clock::now() : Clock::time_point();
      try {
        step.run(context);
      } catch (const Error& error) {
        fail(error.code(), graph::describe_failing(graph_, step.operation), ": ", error.what());
      }
      if (options_.profile) record(step, i, std::chrono::duration<double>(Clock::now() - start).count());
    }
  }

  void collect(const Plan& plan, const OutputMemory& results, const Plan& full, executor::Index piece) const {
    for (std::size_t i = 0; i < plan.outputs.size(); ++i) {
      const ArrayView& array = results.arrays[i];
      const std::size_t offset = piece * full.outputs[i].shape.count() * dtype_size(array.dtype());
      executor::convert_output(output_port(i), plan.outputs[i],
                               plan.buffers[static_cast<std::size_t>(plan.outputs[i].buffer)],
                               const_cast<std::byte*>(array.bytes().data()) + offset);
    }
  }

  void start_profile(const Plan& plan) {
    profile_.clear();
    for (const executor::Step& step : plan.steps) {
      profile_.push_back({graph_.operations()->Get(step.operation)->name()->str(),
                          step.label,
                          {step.output_shape.begin(), step.output_shape.end()}});
    }
  }

  // A smaller last piece may have other steps, so a step that is not in its usual place is looked up by its layer.
  void record(const executor::Step& step, std::size_t position, double seconds) {
    const std::string_view layer = graph::text_of(graph_.operations()->Get(step.operation)->name());
    const auto matches = [&](const OperationTime& time) { return time.layer == layer && time.kind == step.label; };
    auto row = position < profile_.size() && matches(profile_[position])
                   ? profile_.begin() + static_cast<std::ptrdiff_t>(position)
                   : std::find_if(profile_.begin(), profile_.end(), matches);
    if (row == profile_.end()) {
      row =
          profile_.insert(row, {std::string(layer), step.label, {step.output_shape.begin(), step.output_shape.end()}});
    }
    row->seconds += seconds;
    row->multiply_adds += step.multiply_adds;
  }

  Model model_;
  PredictOptions options_;
  const schema::Graph& graph_;
  std::vector<bool> sequences_;
  bool streaming_checked_ = false;
  std::list<Schedule> schedules_;  // Most recently used first.
  sys::ScratchMemory scratch_;
  std::array<std::shared_ptr<OutputMemory>, 2> results_;
  std::vector<executor::CarriedState> states_;
  std::vector<OperationTime> profile_;
};

Predictor::Predictor(Model model, PredictOptions options)
    : impl_(std::make_unique<Impl>(std::move(model), std::move(options))) {}
Predictor::Predictor(Predictor&& other) noexcept = default;
Predictor& Predictor::operator=(Predictor&& other) noexcept = default;
Predictor::~Predictor() = default;

Outputs Predictor::run(std::span<const ArrayView> inputs) {
  try {
    std::shared_ptr<OutputMemory> results = impl_->run(inputs);
    const std::span<const ArrayView> arrays = results->arrays;
    return {std::move(results), arrays};
  } catch (const std::bad_alloc&) {
    fail(ErrorCode::limit_exceeded, printable(model().path()), ": there is not enough memory for this prediction");
  }
}

void Predictor::reset() noexcept { impl_->reset(); }

std::vector<OperationTime> Predictor::profile() const { return impl_->profile(); }

const Model& Predictor::model() const noexcept { return impl_->model(); }

}  // namespace weightmap
