// The process's one pool of worker threads. They start on first need, and sleep when idle.
#pragma once

#include "runtime/src/kernels/kernels.h"

namespace weightmap::executor {

using Task = void (*)(const void* closure, kernels::Index task);

/// Runs tasks 0 to `count` - 1, which must not throw, on the caller and up to `threads` - 1 workers. While the
/// pool serves another caller, this one runs its tasks alone rather than wait.
void run_tasks(unsigned threads, kernels::Index count, Task task, const void* closure);

/// This thread's workspace for kernels. Throws if a first call cannot allocate it; in a task on a worker it
/// never does.
float* thread_workspace();

}  // namespace weightmap::executor
