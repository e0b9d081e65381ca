// What `predict` prints.
#pragma once

#include <weightmap/npy.h>
#include <weightmap/predictor.h>

#include <string>
#include <vector>

#include "tools/cli/predict/expectation.h"
#include "tools/cli/predict/labels.h"

namespace weightmap::cli {

struct Profile {
  std::string file;
  double first_run_seconds = 0;
  std::vector<OperationTime> operations;
};

struct UnreadFile {
  std::string path;
  Error error;
};

struct Prediction {
  std::vector<std::string> files;
  bool stacked = false;  ///< Whether the outputs' first axis runs over `files`.
  std::vector<NamedArray> outputs{};
  std::string written_to{};  ///< If set, the values are not repeated.
  bool in_table = false;     ///< Then `outputs` may hold only the first of the `examples`.
  std::size_t examples = 0;
  std::vector<IdColumn> ids{};
  Ranking ranking{};
  std::vector<Agreement> agreements{};
  std::vector<Profile> profiles{};
  // These two are for the JSON; people have seen them on standard error.
  std::vector<std::string> notes{};
  std::vector<UnreadFile> failures{};

  [[nodiscard]] bool agrees() const;
};

/// For people: long results are cut short.
void print_prediction(const Prediction& prediction);
/// As JSON, with every value.
void write_prediction(const Prediction& prediction);

}  // namespace weightmap::cli
