// The names of a classifier's classes.
#pragma once

#include <weightmap/npy.h>

#include <string>
#include <vector>

namespace weightmap::cli {

struct RankedClass {
  std::size_t index = 0;
  std::string_view label;  ///< It points into the `Labels`.
  float score = 0;         ///< NaN if the model gives only the class.
};

/// The best classes of each example, best first.
using Ranking = std::vector<std::vector<RankedClass>>;

class Labels {
 public:
  /// One on each line; or JSON: a list, names by index, or indices by name.
  explicit Labels(const std::string& path);

  /// Takes the first output that has a score for each class. Failing that, the only output may be a class's number, or
  /// the probability of the second of two.
  [[nodiscard]] Ranking rank(const std::vector<NamedArray>& outputs, std::size_t examples, std::size_t top) const;

 private:
  [[nodiscard]] std::vector<RankedClass> from_one_number(double number, bool is_index) const;

  std::string path_;
  std::vector<std::string> names_;
};

}  // namespace weightmap::cli
