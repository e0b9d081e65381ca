#include "tools/cli/weightmap/bench/advice.h"

#include <weightmap/paging.h>

#include <algorithm>

#include "runtime/src/base/message.h"
#include "tools/cli/common/text.h"

namespace weightmap::cli {
namespace {

// Runs differ by this much even where the samples of one run agree.
constexpr double kTie = 1.1;

struct Total {
  std::string_view mode;
  double milliseconds = 0;
  double lowest = 0;  // Where the samples lie, but for a tenth at either end.
  double highest = 0;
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
          total.lowest += row.figure(key, 10).value_or(*figure);
          total.highest += row.figure(key, 90).value_or(*figure);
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
  const Total& fastest = *std::ranges::min_element(totals, {}, &Total::milliseconds);
  const auto is_level = [&](const Total& total) {
    return total.milliseconds <= fastest.milliseconds * kTie || total.lowest <= fastest.highest;
  };
  std::vector<std::string> level;
  std::vector<std::string> slower;
  for (const Total& total : totals) {
    (is_level(total) ? level : slower).push_back(concat(total.mode, ' ', duration_text(total.milliseconds / 1000)));
  }
  if (level.size() == 1) {
    return {
        std::string(fastest.mode),
        concat("On this disk, use ", fastest.mode, ": from cold it ", predicts ? "predicts" : "has read all weights",
               " in ", duration_text(fastest.milliseconds / 1000), " (", join(slower, ", "), ")."),
        true};
  }
  const std::string_view simplest = std::ranges::find_if(totals, is_level)->mode;
  return {
      std::string(simplest),
      concat("No mode wins on this disk. From cold, these lie within their noise: ", join(level, ", "),
             slower.empty() ? "" : concat(" (slower: ", join(slower, ", "), ")"), ". The simplest is ", simplest, ".")};
}

}  // namespace weightmap::cli
