#pragma once

#include <weightmap/export.h>

#include "converter/src/io/byte_stream.h"

namespace weightmap::converter {

/// What the exporters share: it checks each tensor, passes it on in pieces and reports the progress.
class TensorCopier {
 public:
  /// Refuses an output that is the model's own file, and a dtype that this release does not know.
  TensorCopier(const Model& model, const std::filesystem::path& output, ExportProgress progress);

  void copy(const Tensor& tensor, const ByteSink& sink);

 private:
  std::string output_;
  ExportProgress progress_;
  std::uint64_t done_ = 0;
  std::uint64_t total_ = 0;
};

}  // namespace weightmap::converter
