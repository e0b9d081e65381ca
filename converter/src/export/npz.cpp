#include <weightmap/export.h>

#include "converter/src/export/tensor_copier.h"
#include "converter/src/io/npz_writer.h"

namespace weightmap {

void export_npz(const Model& model, const std::filesystem::path& output, const ExportProgress& progress) {
  converter::TensorCopier copier(model, output, progress);
  converter::NpzWriter writer(output);
  for (const Tensor tensor : model.tensors()) {
    writer.begin_array(tensor.name(), converter::exported_dtype(tensor), tensor.shape());
    copier.copy(tensor, [&](std::span<const std::byte> piece) { writer.write(piece); });
  }
  writer.commit();
}

}  // namespace weightmap
