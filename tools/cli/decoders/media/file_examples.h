// Reading an example from each of many files, on several threads.
#pragma once

#include "tools/cli/predict/examples.h"

namespace weightmap::cli {

struct Example {
  std::vector<std::int64_t> shape;  ///< Without a batch axis.
  std::vector<float> values;
  std::string note{};
};

struct FileFormat {
  /// Throws an `Error` that names the file. It is called on several threads at once.
  std::function<Example(const std::string& path)> decode;
  bool has_batch_axis = true;
  bool has_one_shape = true;  ///< Otherwise each example is a batch of its own.
};

std::unique_ptr<ExampleReader> read_files(std::vector<std::string> paths, const Port& port, FileFormat format,
                                          const ReaderContext& context);

}  // namespace weightmap::cli
