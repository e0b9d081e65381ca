// Running an RNN. The input's share of every step is one large product; only the recurrent share is sequential.
#pragma once

#include "runtime/src/planner/planner.h"

namespace weightmap::executor {

struct Recurrence {
  const schema::Recurrent* settings = nullptr;
  Index batch = 0;
  Index steps = 0;
  Index units = 0;
  Index width = 0;  // Of all gates together.
  kernels::Product projection;
  DType recurrent_dtype = DType::f32;
  Buffer input{}, kernel{}, recurrent_kernel{}, bias{}, mask{}, initial_hidden{}, initial_cell{};
  Buffer gates{};    // [batch, steps, width]
  Buffer spare{};    // [2, batch, width]
  Buffer history{};  // [2, batch, units]
  Buffer hidden{}, cell{}, last_output{}, sequence{};
  std::optional<std::size_t> carried;
  bool carries_output = false;
};

void run_recurrence(const Context& context, const Recurrence& recurrence);

}  // namespace weightmap::executor
