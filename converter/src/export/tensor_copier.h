#pragma once

#include <weightmap/export.h>

#include "converter/src/io/byte_stream.h"
#include "runtime/src/base/sizes.h"

namespace weightmap::converter {

/// A `qint8` tensor is exported as the floats that it stands for.
inline DType exported_dtype(const Tensor& tensor) {
  return tensor.dtype() == DType::qint8 ? DType::f32 : tensor.dtype();
}
inline std::uint64_t exported_size(const Tensor& tensor) {
  return byte_size(tensor.shape(), dtype_size(exported_dtype(tensor))).value_or(0);
}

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
