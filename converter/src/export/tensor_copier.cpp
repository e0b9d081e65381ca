#include "converter/src/export/tensor_copier.h"

#include <algorithm>
#include <vector>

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
    check_expansion(total_ += exported_size(tensor), model.bytes().size(), label);
  }
}

void TensorCopier::copy(const Tensor& tensor, const ByteSink& sink) {
  constexpr std::size_t kPieceSize = std::size_t{16} << 20;
  tensor.verify();
  std::vector<float> floats;
  for (std::uint64_t position = 0, size = exported_size(tensor); position < size; position += kPieceSize) {
    const std::size_t count = std::min<std::uint64_t>(size - position, kPieceSize);
    if (tensor.dtype() == DType::qint8) {
      floats.resize(count / sizeof(float));
      tensor.read_floats(floats, position / sizeof(float));
      sink(std::as_bytes(std::span(floats)));
    } else {
      sink(tensor.bytes().subspan(position, count));
    }
    done_ += count;
    if (progress_ && !progress_(done_, total_)) fail(ErrorCode::cancelled, output_, ": the export was cancelled");
  }
}

}  // namespace weightmap::converter
