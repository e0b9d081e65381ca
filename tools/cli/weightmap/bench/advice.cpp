#include "tools/cli/weightmap/bench/advice.h"

#include <weightmap/paging.h>

#include <algorithm>

#include "runtime/src/base/message.h"
#include "tools/cli/common/text.h"

namespace weightmap::cli {
namespace {

// Within this margin of the fastest, the simpler mode is advised.
constexpr double kTie = 1.1;

struct Total {
  std::string_view mode;
  double milliseconds = 0;
};

// Of the modes that have the figure for every file. `lock` and `read` are chosen for what they promise, not for speed.
std::vector<Total> cold_totals(const std::vector<Comparison>& comparisons, std::string_view key) {
  std::vector<Total> totals;
  for (const Paging paging : {Paging::lazy, Paging::background, Paging::prefault}) {
    Total total{paging_name(paging)};
    std::size_t found = 0;
    for (const Comparison& comparison : comparisons) {
      for (const LoadRow& row : comparison.rows) {
        if (const auto figure = row.figure(key); figure && row.cold && row.mode == total.mode) {
          total.milliseconds += *figure;
          ++found;
        }
      }
    }
    if (found > 0 && found == comparisons.size()) totals.push_back(total);
  }
  return totals;
}

}  // namespace

Advice advise(const std::vector<Comparison>& comparisons) {
  std::vector<Total> totals = cold_totals(comparisons, "first_prediction_ms");
  const bool predicts = totals.size() >= 2;
  if (!predicts) totals = cold_totals(comparisons, "all_weights_ms");
  if (totals.size() < 2) {
    return {"",
            "Which mode suits this disk is unknown: that takes cold figures for two of lazy, background and prefault."};
  }
  double fastest = totals[0].milliseconds;
  for (const Total& total : totals) fastest = std::min(fastest, total.milliseconds);
  const Total& best = *std::find_if(totals.begin(), totals.end(),
                                    [&](const Total& total) { return total.milliseconds <= fastest * kTie; });
  std::vector<std::string> others;
  for (const Total& total : totals) {
    if (&total != &best) others.push_back(concat(total.mode, ' ', duration_text(total.milliseconds / 1000)));
  }
  return {std::string(best.mode),
          concat("On this disk, use ", best.mode, ": from cold it ", predicts ? "predicts" : "has read all weights",
                 " in ", duration_text(best.milliseconds / 1000), " (", join(others, ", "), ").")};
}

}  // namespace weightmap::cli
