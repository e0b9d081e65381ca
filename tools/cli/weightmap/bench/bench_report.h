// The results of `bench`, as text, JSON and a chart.
#pragma once

#include <string>
#include <vector>

#include "tools/cli/weightmap/bench/comparison.h"
#include "tools/cli/weightmap/bench/replay.h"

namespace weightmap::cli {

struct Report {
  unsigned runs = 0;
  std::vector<Comparison> comparisons;
  std::vector<Replay> replays;

  void print_text() const;
  void print_json() const;
  [[nodiscard]] std::string chart() const;
};

}  // namespace weightmap::cli
