// From the -i arguments to the batches that the models get.
#pragma once

#include "tools/cli/predict/input_files.h"
#include "tools/cli/predict/inputs.h"

namespace weightmap::cli {

/// One table, or the images or sounds of one input, come a batch at a time. Anything else is read whole.
class Feed {
 public:
  /// `given` must be all arrays.
  explicit Feed(const std::vector<InputArgument>& given);
  /// `graph` is that of `context.model`.
  Feed(const std::vector<InputArgument>& given, const GraphInfo& graph, const ReaderContext& context,
       const Decoders& decoders);

  /// The inputs, and where they came from. A `count` of 0 says that the arrays are all that there is.
  struct Part {
    Inputs inputs;
    Batch batch;
  };
  std::optional<Part> next();

  [[nodiscard]] bool is_table() const { return is_table_; }
  /// Whether it may have more than one example to give, one at a time.
  [[nodiscard]] bool has_several() const { return has_several_; }

 private:
  std::optional<Inputs> whole_;
  std::unique_ptr<ExampleReader> reader_;
  std::size_t batch_size_ = 1;
  bool is_table_ = false;
  bool has_several_ = false;
};

/// All of a reader's examples. Throws if it has none.
std::vector<NamedArray> read_whole(ExampleReader& reader, const std::string& path);

}  // namespace weightmap::cli
