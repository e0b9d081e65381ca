#include "runtime/src/predictor/piece_runner.h"

#include <atomic>
#include <chrono>

#include "runtime/src/predictor/item_ports.h"
#include "runtime/src/predictor/ports.h"

namespace weightmap::executor {
namespace {

// The lanes meet after this much work each, so that the caller can be asked whether to stop. The steps of a costlier
// piece are long enough to share.
constexpr Cost kLongestRound = 20'000'000;

// One piece of the batch, on one thread and whatever helpers `context` allows it.
class Piece {
 public:
  /// `addresses` are the context's buffers. `full` is the plan of the pieces before this one.
  Piece(const PieceRunner& runner, const StepContext& context, std::span<void*> addresses, const Plan& plan,
        const Plan& full, Index number)
      : runner_(runner), context_(context), addresses_(addresses), plan_(plan), full_(full), number_(number) {}

  void run(std::byte* scratch, OutputMemory& results) const {
    plan_.place_scratch(addresses_, bind_inputs(scratch), false);
    for (const std::size_t i : plan_.direct_outputs) address(plan_.outputs[i]) = results.place_of(i, full_, number_);
    execute();
    collect(results);
  }

  // Returns the scratch memory that follows the converted inputs.
  std::byte* bind_inputs(std::byte* scratch) const {
    context_.arena.start_piece();
    for (std::size_t i = 0; i < runner_.inputs.size(); ++i) {
      const schema::Port& port = *runner_.graph.inputs()->Get(i);
      const ArrayView& given = runner_.inputs[i];
      const PlannedValue& input = plan_.inputs[i];
      const Index first = number_ * full_.inputs[i].shape.count();
      if (usable_in_place(port, given)) {
        address(input) = const_cast<std::byte*>(given.bytes().data()) + first * sizeof(float);
        continue;
      }
      const Range elements{first, first + input.shape.count()};
      if (input.handles == Handles::none) {
        convert_input(port, given, elements, scratch);
      } else {
        convert_to_items(port, given, elements, context_.arena, scratch);
      }
      address(input) = scratch;
      scratch += padded_bytes(input.shape, DType::f32);
    }
    return scratch;
  }

  void execute() const {
    using Clock = std::chrono::steady_clock;
    Profiler* const profiler = runner_.profiler;
    const sys::FlushSubnormals flush;
    for (std::size_t i = 0; i < plan_.steps.size(); ++i) {
      if (i > 0 && context_.stop != nullptr) context_.stop->after(plan_.steps[i - 1].cost);
      const Step& step = plan_.steps[i];
      const Clock::time_point start = profiler != nullptr ? Clock::now() : Clock::time_point();
      try {
        step.run(context_);
      } catch (const Error& error) {
        if (error.code() == ErrorCode::cancelled || error.code() == ErrorCode::deadline_exceeded) throw;
        fail(error.code(), graph::describe_failing(runner_.graph, step.operation), ": ", error.what());
      }
      if (profiler != nullptr) profiler->record(step, i, std::chrono::duration<double>(Clock::now() - start).count());
    }
  }

 private:
  [[nodiscard]] void*& address(const PlannedValue& value) const {
    return addresses_[static_cast<std::size_t>(value.buffer)];
  }

  void collect(OutputMemory& results) const {
    for (std::size_t i = 0; i < plan_.outputs.size(); ++i) {
      const schema::Port& port = *runner_.graph.outputs()->Get(i);
      const PlannedValue& value = plan_.outputs[i];
      std::byte* target = results.place_of(i, full_, number_);
      if (address(value) == target) continue;
      if (value.handles == Handles::none) {
        convert_output(port, value, address(value), target);
      } else {
        convert_from_items(port, value.shape.count(), address(value), context_.arena, results.text, target);
      }
    }
  }

  const PieceRunner& runner_;
  const StepContext& context_;
  std::span<void*> addresses_;
  const Plan& plan_;
  const Plan& full_;
  Index number_;
};

StepContext context_for(const PieceRunner& runner, const Plan& plan, unsigned threads) {
  return {*kernels::supported_kernels().front(), threads, plan.buffers, runner.states, runner.arena, &runner.stop};
}

// False if one failed. The caller then runs them in order, and so reports the first one's error.
bool run_in_lanes(const PieceRunner& runner, Schedule& schedule, Range pieces, Index lanes, std::byte* scratch,
                  OutputMemory& results) {
  const Plan& plan = schedule.piece;
  schedule.lane_buffers.resize(lanes * plan.buffers.size());
  const std::size_t lane_bytes = runner.lane_bytes(schedule);
  std::atomic<Index> next = pieces.begin;
  std::atomic<bool> failed = false;
  context_for(runner, plan, 1).run(lanes, lanes, [&](Index lane) {
    const auto addresses = std::span(schedule.lane_buffers).subspan(lane * plan.buffers.size(), plan.buffers.size());
    std::ranges::copy(plan.buffers, addresses.begin());
    Arena unused;
    const StepContext context{*kernels::supported_kernels().front(), 1, addresses, {}, unused};
    try {
      // Inputs and outputs are converted with their subnormals, as in a run on one thread.
      const sys::StandardFloats floats;
      for (Index piece = next++; piece < pieces.end; piece = next++) {
        Piece(runner, context, addresses, plan, plan, piece).run(scratch + lane * lane_bytes, results);
      }
    } catch (const std::exception&) {
      failed = true;
    }
  });
  return !failed;
}

}  // namespace

std::size_t PieceRunner::converted_bytes(const Plan& plan) const {
  std::size_t bytes = 0;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!usable_in_place(*graph.inputs()->Get(i), inputs[i])) bytes += padded_bytes(plan.inputs[i].shape, DType::f32);
  }
  return bytes;
}

std::size_t PieceRunner::lane_bytes(const Schedule& schedule) const {
  return converted_bytes(schedule.piece) +
         std::max(schedule.piece.working_bytes, schedule.rest ? schedule.rest->working_bytes : 0);
}

Index PieceRunner::lanes_for(const Schedule& schedule, unsigned threads, std::size_t max_scratch_bytes) const {
  constexpr std::size_t kLargestLane = std::size_t{32} << 20;
  const Plan& plan = schedule.piece;
  if (threads == 1 || schedule.pieces < threads || !plan.runs_may_overlap || plan.cost > kLongestRound) return 1;
  const bool fits = lane_bytes(schedule) <= std::min(kLargestLane, max_scratch_bytes / threads);
  return fits && profiler == nullptr ? threads : 1;
}

void PieceRunner::run_stage(Plan& stage, std::byte* scratch) const {
  const StepContext context = context_for(*this, stage, 1);
  const Piece whole(*this, context, stage.buffers, stage, stage, 0);
  stage.place_scratch(stage.buffers, whole.bind_inputs(scratch), true);
  whole.execute();
}

void PieceRunner::run(Schedule& schedule, unsigned threads, Index lanes, std::byte* scratch,
                      OutputMemory& results) const {
  Index piece = 0;
  const auto between_pieces = [&] {
    if (piece == 0) return;
    stop.ask();
    if (!progress) return;
    stop.call_back([&] { progress(piece * schedule.piece.inputs[0].shape[0], schedule.input_shapes[0][0]); });
  };
  if (lanes > 1) {
    Cost cost = 1;
    for (const Step& step : schedule.piece.steps) cost += step.cost;
    const Index in_a_round = lanes * static_cast<Index>(std::max<Cost>(kLongestRound / cost, 1));
    // The last few would leave lanes idle, so all threads share their steps.
    for (const Index end = schedule.pieces - schedule.pieces % lanes; piece < end;) {
      between_pieces();
      const Range round{piece, std::min(piece + in_a_round, end)};
      if (!run_in_lanes(*this, schedule, round, lanes, scratch, results)) break;
      piece = round.end;
    }
  }
  for (; piece < schedule.pieces + (schedule.rest ? 1 : 0); ++piece) {
    between_pieces();
    Plan& plan = piece < schedule.pieces ? schedule.piece : *schedule.rest;
    Piece(*this, context_for(*this, plan, threads), plan.buffers, plan, schedule.piece, piece).run(scratch, results);
  }
}

}  // namespace weightmap::executor
