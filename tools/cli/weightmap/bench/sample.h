// One measurement, taken in a fresh process.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tools/cli/weightmap/bench/workload.h"

namespace weightmap::cli {

/// Measured beside the paging modes: mmap with MAP_POPULATE, and reading the file that was converted.
inline constexpr std::string_view kBaselineMode = "map_populate";
inline constexpr std::string_view kSourceMode = "source";

struct Sample {
  /// By their JSON keys. What could not be measured is left out.
  std::map<std::string, double, std::less<>> figures;
  /// Why there are none, if the mode or the prediction is not to be had here.
  std::string refusal;
  /// What a source consists of.
  std::vector<std::string> files;
};

/// With `prefetch`, the model is told to fetch what `background` would leave on disk.
Sample sample_weights(const std::string& path, const std::string& mode, bool prefetch);
Sample sample_prediction(const std::string& path, const std::string& mode, const std::vector<ExampleInput>& inputs,
                         std::size_t max_scratch_bytes);
Sample sample_source(const std::string& path);

}  // namespace weightmap::cli
