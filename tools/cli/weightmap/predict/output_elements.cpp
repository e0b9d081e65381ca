#include "tools/cli/weightmap/predict/output_elements.h"

#include "runtime/src/base/half.h"
#include "runtime/src/base/message.h"

namespace weightmap::cli {
namespace {

template <typename T>
T at(const ArrayView& array, std::size_t position) {
  return reinterpret_cast<const T*>(array.bytes().data())[position];
}

}  // namespace

std::size_t element_count(const ArrayView& array) { return array.bytes().size() / dtype_size(array.dtype()); }

double element(const ArrayView& array, std::size_t position) {
  switch (array.dtype()) {
    case DType::f32:
      return at<float>(array, position);
    case DType::f64:
      return at<double>(array, position);
    case DType::f16:
      return to_float(at<Float16>(array, position));
    case DType::bf16:
      return to_float(at<BFloat16>(array, position));
    case DType::i8:
      return at<std::int8_t>(array, position);
    case DType::i16:
      return at<std::int16_t>(array, position);
    case DType::i32:
      return at<std::int32_t>(array, position);
    case DType::i64:
      return static_cast<double>(at<std::int64_t>(array, position));
    case DType::boolean:
    case DType::u8:
      return at<std::uint8_t>(array, position);
    case DType::u16:
      return at<std::uint16_t>(array, position);
    case DType::u32:
      return at<std::uint32_t>(array, position);
    case DType::u64:
      return static_cast<double>(at<std::uint64_t>(array, position));
    default:
      fail(ErrorCode::unsupported, "cannot show or average an output of dtype ", array.dtype());
  }
}

}  // namespace weightmap::cli
