// The options of `predict`.
#pragma once

#include <weightmap/predictor.h>

#include <optional>
#include <string>
#include <vector>

#include "tools/cli/common/command.h"

namespace weightmap::cli {

/// An empty string means that the file must tell.
struct TableOptions {
  std::vector<std::string> columns;
  std::vector<std::string> ids;
  std::string delimiter;
  std::string decimal;
  std::string header;
  std::string encoding = "UTF-8";
  std::optional<double> missing;
  unsigned skipped_lines = 0;
  bool literal_quotes = false;

  bool operator==(const TableOptions&) const = default;
};

struct ImageOptions {
  std::string scale;
  std::string interpolation = "nearest";
  std::int64_t height = 0;  ///< 0 if the model must tell.
  std::int64_t width = 0;

  bool operator==(const ImageOptions&) const = default;
};

struct AudioOptions {
  unsigned sample_rate = 0;
  bool mono = false;
  bool fit_length = false;

  bool operator==(const AudioOptions&) const = default;
};

struct PredictArguments {
  std::vector<std::string> files;
  std::vector<std::string> inputs;
  std::string output;
  std::string paging;
  unsigned threads = 0;
  unsigned batch_size = 0;
  std::size_t max_scratch_bytes = PredictOptions().max_scratch_bytes;
  bool mean = false;
  bool profile = false;
  std::string labels;
  unsigned top = 0;
  std::string expect;
  std::optional<double> tolerance;
  TableOptions table;
  ImageOptions image;
  AudioOptions audio;

  /// Whether the outputs' first axis runs over the models.
  [[nodiscard]] bool stacks() const { return files.size() > 1 && !mean; }
};

/// They write into `arguments`.
std::vector<Option> predict_options(PredictArguments& arguments);

/// Throws `UsageError` for options that make no sense together.
void check_arguments(const PredictArguments& arguments, bool json);

/// Throws `UsageError` for an option of a kind of input that is not there, since it would change nothing.
void check_options_apply(const PredictArguments& arguments, bool has_table, bool has_images, bool has_audio);

/// Whether `-o` names CSV or TSV, in a file or on standard output.
bool names_table(std::string_view output);

}  // namespace weightmap::cli
