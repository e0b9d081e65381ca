#pragma once

#include <string>
#include <vector>

#include "tools/cli/weightmap/bench/comparison.h"

namespace weightmap::cli {

struct Advice {
  std::string mode;  ///< Empty if the figures do not tell.
  std::string sentence;
  bool wins = false;  ///< Otherwise `mode` is only the simplest of several that lie within their noise.
};

/// Which paging mode suits the disk, from the cold rows.
Advice advise(const std::vector<Comparison>& comparisons);

}  // namespace weightmap::cli
