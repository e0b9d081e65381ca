// Running an RNN. The input's share of every step is one large product; only the recurrent share is sequential.
#pragma once

#include "runtime/src/planner/planner.h"

namespace weightmap::executor {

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
  Index features = 0;
  Index units = 0;
  Index width = 0;  // Of all gates together.
  GateKernel kernel, recurrent_kernel;
  GateKernel candidate_kernel, candidate_recurrent_kernel;  // Without columns, unless a GRU has them apart.
  Buffer input{}, bias{}, mask{}, initial_hidden{}, initial_cell{}, peepholes{};
  Buffer gates{};    // [batch, steps, width]
  Buffer spare{};    // [2, batch, width]
  Buffer history{};  // [2, units]: h before this step and the next, only with `two_step_sweeps`.
  Buffer hidden{}, cell{}, last_output{}, sequence{}, cell_sequence{};
  std::optional<std::size_t> carried;
  bool carries_output = false;
  /// Whether each weight that is fetched serves two steps, which halves the traffic to memory.
  bool two_step_sweeps = false;
};

void run_recurrence(const StepContext& context, const Recurrence& recurrence);

}  // namespace weightmap::executor
