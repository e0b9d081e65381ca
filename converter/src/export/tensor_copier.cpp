#include "converter/src/export/tensor_copier.h"

#include <algorithm>

#include "converter/src/io/expansion.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter {

TensorCopier::TensorCopier(const Model& model, const std::filesystem::path& output, ExportProgress progress)
    : output_(printable(output.native())), progress_(std::move(progress)) {
  std::error_code missing;
  if (std::filesystem::equivalent(model.path(), output, missing)) {
    fail(ErrorCode::invalid_argument, output_, ": is the container itself; choose another output");
  }
  const std::string label = printable(model.path());
  for (const Tensor tensor : model.tensors()) {
    if (dtype_size(tensor.dtype()) == 0) {
      fail(ErrorCode::unsupported, label, ": the dtype of tensor ", quote(tensor.name()), " needs a newer weightmap");
    }
    check_expansion(total_ += tensor.bytes().size(), model.bytes().size(), label);
  }
}

void TensorCopier::copy(const Tensor& tensor, const ByteSink& sink) {
  constexpr std::size_t kPieceSize = std::size_t{16} << 20;
  tensor.verify();
  for (std::span<const std::byte> rest = tensor.bytes(); !rest.empty();) {
    const std::size_t count = std::min(rest.size(), kPieceSize);
    sink(rest.first(count));
    rest = rest.subspan(count);
    done_ += count;
    if (progress_ && !progress_(done_, total_)) fail(ErrorCode::cancelled, output_, ": the export was cancelled");
  }
}

}  // namespace weightmap::converter
