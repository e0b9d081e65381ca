// Joining the results of several models.
#pragma once

#include <weightmap/graph.h>
#include <weightmap/npy.h>
#include <weightmap/predictor.h>

#include <string>
#include <vector>

namespace weightmap::cli {

enum class Combine {
  stack,  ///< Along a new first axis.
  mean,   ///< Summed in double precision; the result is float32.
};

/// A single model's results pass through unchanged.
class Ensemble {
 public:
  Ensemble(std::size_t members, Combine combine) : members_(members), combine_(combine) {}

  /// Throws unless the results have the dtypes and shapes of the first model's.
  void add(const std::string& model_path, const std::vector<Port>& ports, const Outputs& outputs);
  /// Named after the first model's outputs, each name distinct.
  std::vector<NamedArray> finish();

 private:
  struct Gathered {
    NamedArray first;
    std::vector<std::byte> stacked;
    std::vector<Outputs> texts;  ///< What stacked strings point into.
    std::vector<double> sums;
  };
  void start(const std::vector<Port>& ports, const Outputs& outputs);
  void check(const std::string& model_path, const std::vector<Port>& ports, const Outputs& outputs) const;
  NamedArray combined(Gathered& output) const;

  std::size_t members_;
  Combine combine_;
  std::string first_path_;
  std::vector<std::string> first_names_;
  std::vector<Gathered> outputs_;
};

}  // namespace weightmap::cli
