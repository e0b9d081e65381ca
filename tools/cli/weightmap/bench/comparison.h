// Loading one file in several ways, cold and warm.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weightmap::cli {

struct ComparisonPlan {
  std::vector<std::string> modes;
  bool cold = true;
  bool warm = true;
  std::string source;  ///< Empty for none.
  unsigned runs = 0;
  std::size_t max_scratch_bytes = 0;
};

/// The samples of one mode in one state of the cache.
struct LoadRow {
  std::string mode;
  bool cold = false;
  std::map<std::string, std::vector<double>, std::less<>> samples;  ///< By JSON key.
  std::string note;                                                 ///< Why figures are missing or mean less.

  [[nodiscard]] std::string_view cache() const { return cold ? "cold" : "warm"; }
  [[nodiscard]] std::optional<double> figure(std::string_view key, double percent = 50) const;
};

struct Comparison {
  std::string path;
  std::uint64_t file_size = 0;
  std::vector<LoadRow> rows;  ///< Cold ones first.
  std::string note;           ///< About the predictions.
};

/// Evicts only `path` and the source.
Comparison compare_loads(const std::string& path, const ComparisonPlan& plan);

}  // namespace weightmap::cli
