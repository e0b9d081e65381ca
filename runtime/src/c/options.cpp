#include "runtime/src/c/handles.h"

using namespace weightmap;
using namespace weightmap::c;

static_assert(WEIGHTMAP_READ == static_cast<int>(Paging::read));

RunOptions weightmap_options::limits() const {
  if (timeout.count() == 0) return {};
  return {.deadline = std::chrono::steady_clock::now() + timeout};
}

weightmap_error* weightmap_options_new(weightmap_options** result) {
  return produce(result, [] { return new weightmap_options; });
}

weightmap_error* weightmap_options_set(weightmap_options* options, int32_t option, uint64_t value) {
  const auto at_most = [&](std::uint64_t most) {
    if (value > most) fail(ErrorCode::invalid_argument, "option ", option, " takes 0 to ", most, ", not ", value);
    return value;
  };
  return guarded([&] {
    given(options, "options");
    switch (option) {
      case WEIGHTMAP_PAGING:
        options->paging = static_cast<Paging>(at_most(WEIGHTMAP_READ));
        return;
      case WEIGHTMAP_THREADS:
        options->predict.threads = static_cast<unsigned>(at_most(INT32_MAX));
        return;
      case WEIGHTMAP_BATCH_SIZE:
        options->predict.batch_size = value;
        return;
      case WEIGHTMAP_MAX_SCRATCH_BYTES:
        options->predict.max_scratch_bytes = value;
        return;
      case WEIGHTMAP_STREAMING:
        options->predict.streaming = at_most(1) == 1;
        return;
      case WEIGHTMAP_TIMEOUT_MS:
        options->timeout = std::chrono::milliseconds(at_most(UINT32_MAX));
        return;
      case WEIGHTMAP_BUDGET_BYTES:
        options->pool.budget_bytes = value;
        return;
      case WEIGHTMAP_VERIFY_FIRST_USE:
        options->pool.verify_first_use = at_most(1) == 1;
        return;
      default:
        fail(ErrorCode::unsupported, "release ", version(), " has no option ", option);
    }
  });
}

weightmap_error* weightmap_options_set_stop(weightmap_options* options, int (*should_stop)(void*), void* context) {
  return guarded([&] {
    given(options, "options")->predict.should_stop = nullptr;
    if (should_stop != nullptr) options->predict.should_stop = [=] { return should_stop(context) != 0; };
  });
}

void weightmap_options_free(weightmap_options* options) { delete options; }
