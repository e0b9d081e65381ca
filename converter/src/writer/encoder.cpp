#include "converter/src/writer/encoder.h"

#include "converter/src/writer/quantizer.h"
#include "converter/src/writer/rounding.h"
#include "runtime/src/kernels/encodings.h"

namespace weightmap::converter {

std::unique_ptr<Encoder> make_encoder(const SourceTensor& tensor, DType target, MatrixForm form,
                                      std::string_view label) {
  const std::optional<kernels::Encoding> encoding = kernels::find_encoding(target);
  if (!encoding || (tensor.dtype != DType::f32 && tensor.dtype != DType::f64)) return nullptr;
  switch (*encoding) {
    case kernels::Encoding::f32:
      break;  // Tensors are only ever made smaller than this.
    case kernels::Encoding::f16:
      return std::make_unique<Rounder<Float16>>(tensor, label);
    case kernels::Encoding::bf16:
      return std::make_unique<Rounder<BFloat16>>(tensor, label);
    case kernels::Encoding::int8:
      return std::make_unique<Quantizer>(tensor, form, label);
  }
  return nullptr;
}

}  // namespace weightmap::converter
