// Requests for many models, through a pool that cannot hold them all.
#pragma once

#include <weightmap/pool.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace weightmap::cli {

struct ReplayPlan {
  std::optional<std::uint64_t> budget_bytes;  ///< Half of the files' total if empty.
  Paging paging = Paging::background;
  unsigned requests = 0;
  std::size_t max_scratch_bytes = 0;
};

struct Replay {
  Paging paging = Paging::background;
  std::size_t models = 0;
  std::uint64_t total_bytes = 0;
  std::uint64_t budget_bytes = 0;
  bool predicts = false;        ///< Otherwise a request reads every weight.
  std::vector<double> hit_ms;   ///< From `acquire` until the model is let go.
  std::vector<double> miss_ms;  ///< Likewise; empty if misses would not have read the disk.
  PoolStats stats;
  std::optional<std::uint64_t> peak_resident_bytes;
  std::string note;
};

/// The n-th file is asked for 1/n as often as the first, in the same order on every call. Evicts only `paths`.
Replay replay_requests(const std::vector<std::string>& paths, const ReplayPlan& plan);

}  // namespace weightmap::cli
