// What a planned operation sees while it runs.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "runtime/src/planner/shape.h"
#include "runtime/src/planner/thread_pool.h"

namespace weightmap::executor {

/// Names a piece of memory in a plan. `Buffer{}` is none, and gives a null pointer.
enum class Buffer : std::uint32_t {};

/// What an RNN, a history or a slot of `ReadState` carries from run to run. An int lies here as the bits of a float.
struct CarriedState {
  std::vector<float> current;  ///< Empty until a run has written it.
  std::vector<float> next;
  Shape current_shape;  ///< Set by `write`.
  Shape next_shape;

  /// What the last run wrote, or null if none has. Throws if that has another shape.
  [[nodiscard]] const float* read(const Shape& shape) const;
  /// Room for what the next run will read.
  float* write(const Shape& shape);

  /// Called only when a whole run has succeeded.
  void commit() {
    current.swap(next);
    current_shape = next_shape;
  }
};

/// Roughly nanoseconds on one core. It decides only how work is spread over threads.
using Cost = double;

inline Cost elementwise_cost(Index count) { return static_cast<Cost>(count) / 6; }

class Arena;
class StopCheck;

struct StepContext {
  const kernels::Kernels& kernels;
  unsigned threads;
  std::span<void* const> buffers;
  std::span<CarriedState> states;
  Arena& arena;
  StopCheck* stop = nullptr;  ///< For a long step to report its progress to. Null if nothing can stop the run.

  template <typename T = float>
  [[nodiscard]] T* data(Buffer buffer) const {
    return static_cast<T*>(buffers[static_cast<std::size_t>(buffer)]);
  }

  /// How many threads can each get enough of the work to pay for handing it over.
  [[nodiscard]] Index threads_for(Cost cost) const {
    constexpr Cost kSmallestShare = 400;
    return static_cast<Index>(std::clamp<Cost>(cost / kSmallestShare, 1, threads));
  }

  /// Calls `body(task)` for each task. The body must not throw.
  template <typename Body>
  void run(Index thread_count, Index tasks, const Body& body) const {
    run_tasks(
        static_cast<unsigned>(thread_count), tasks,
        [](const void* closure, Index task) { (*static_cast<const Body*>(closure))(task); }, &body);
  }

  /// Calls `body(range)` for ranges that cover 0 to `count`. The body must not throw.
  template <typename Body>
  void split(Index count, Cost cost, const Body& body) const {
    const Index thread_count = threads_for(cost);
    if (thread_count == 1) return body(Range{0, count});
    const Index parts = std::min(count, thread_count * parts_per_thread(cost / static_cast<Cost>(thread_count)));
    run(thread_count, parts, [&](Index part) { body(part_of(count, parts, part)); });
  }

  /// Long shares are cut up, so that a thread that is delayed can be helped.
  static Index parts_per_thread(Cost share) { return static_cast<Index>(std::clamp<Cost>(share / 20'000, 1, 4)); }

  static Range part_of(Index count, Index parts, Index part) {
    return {count * part / parts, count * (part + 1) / parts};
  }
};

struct Step {
  std::function<void(const StepContext&)> run;
  std::uint32_t operation = 0;  ///< Its position in the graph.
  std::string label;
  Shape output_shape;
  double multiply_adds = 0;
  Cost cost = 0;
};

}  // namespace weightmap::executor
