#pragma once

#include <weightmap/convert.h>

#include "tools/cli/common/isolation.h"
#include "tools/cli/common/progress_bar.h"

namespace weightmap::cli {

/// Calls `work(progress)` under a progress bar, which is gone by the time it returns. For use in `run_isolated`.
template <typename Work>
auto with_progress(const std::filesystem::path& source, const Work& work) {
  ProgressBar bar(source.native());
  return work(ConvertProgress([&bar](std::uint64_t done, std::uint64_t total) {
    heartbeat();
    bar.update(done, total);
    return true;
  }));
}

}  // namespace weightmap::cli
