// What `predict` prints.
#pragma once

#include <weightmap/npy.h>
#include <weightmap/predictor.h>

#include <string>
#include <vector>

namespace weightmap::cli {

struct Profile {
  std::string file;
  double first_run_seconds = 0;
  std::vector<OperationTime> operations;
};

struct Prediction {
  std::vector<std::string> files;
  bool stacked = false;  ///< Whether the outputs' first axis runs over `files`.
  std::vector<NamedArray> outputs;
  std::string written_to;  ///< If set, the values are not repeated.
  std::vector<Profile> profiles;
  std::vector<std::string> notes;  ///< For the JSON; people have seen them on standard error.
};

/// For people: long results are cut short.
void print_prediction(const Prediction& prediction);
/// As JSON, with every value.
void write_prediction(const Prediction& prediction);

}  // namespace weightmap::cli
