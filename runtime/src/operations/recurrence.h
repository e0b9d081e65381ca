// Running an RNN. The input's share of a block of steps is one large product; only the recurrent share is sequential.
#pragma once

#include "runtime/src/planner/planner.h"

namespace weightmap::executor {

enum RecurrentInput : std::uint8_t {
  kSteps,
  kKernel,
  kRecurrentKernel,
  kBias,
  kMask,
  kInitialHidden,
  kInitialCell,
  kCandidateKernel,
  kCandidateRecurrentKernel,
  kPeepholes,
};

/// Some of a cell's weights: a matrix that gives the gates' `columns`.
struct GateKernel {
  Buffer buffer{};
  kernels::Encoding encoding{};
  Range columns;
  bool finite = false;
};

struct Recurrence {
  const schema::Recurrent* settings = nullptr;
  Index batch = 0;
  Index steps = 0;
  Index block_steps = 0;  // How many get the input's share at a time.
  Index features = 0;
  Index units = 0;
  Index width = 0;  // Of all gates together.
  Index cells = 1;  // How many positions of one example have a state of their own. More only with a window.
  Shape frame{};    // With a window: the shape of a state.
  GateKernel kernel{}, recurrent_kernel{};
  GateKernel candidate_kernel{}, candidate_recurrent_kernel{};  // Without columns, unless a GRU has them apart.
  Buffer input{}, bias{}, mask{}, initial_hidden{}, initial_cell{}, peepholes{};
  Buffer gates{};    // [batch, `gates_stride`], where an example has [steps of a block, width].
  Buffer spare{};    // [2, batch, width]
  Buffer history{};  // [2, units]: h before this step and the next, only with `two_step_sweeps`.
  Buffer hidden{}, cell{}, last_output{}, sequence{}, cell_sequence{};
  std::optional<std::size_t> carried;
  bool carries_output = false;
  /// Whether each weight that is fetched serves two steps, which halves the traffic to memory.
  bool two_step_sweeps = false;
  Cost cost_per_step = 0;
  Index gates_stride = 0;
};

/// Fills `hidden`, `cell` and `last_output` with the carried state, the initial one or zeros. Returns whether the
/// hidden state came from anywhere.
bool load_state(const StepContext& context, const Recurrence& plan);
void save_state(const StepContext& context, const Recurrence& plan);

/// All of it, the state included.
void run_recurrence(const StepContext& context, const Recurrence& recurrence);
/// One block of `block_steps`. Not with `two_step_sweeps` or a carried state.
void run_block_of_steps(const StepContext& context, const Recurrence& recurrence, Index block);

}  // namespace weightmap::executor
