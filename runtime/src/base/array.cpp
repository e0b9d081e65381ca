#include <weightmap/array.h>

#include "runtime/src/base/dtype_traits.h"
#include "runtime/src/base/message.h"
#include "runtime/src/base/sizes.h"

namespace weightmap {

ArrayView::ArrayView(DType dtype, std::span<const std::int64_t> shape, std::span<const std::byte> bytes)
    : bytes_(bytes), rank_(shape.size()), dtype_(dtype) {
  if (shape.size() > shape_.size()) {
    fail(ErrorCode::invalid_argument, "an array may have ", shape_.size(), " axes, but this has ", shape.size());
  }
  const std::size_t element = dtype_size(dtype);
  if (element == 0 || byte_size(shape, element) != bytes.size()) {
    fail(ErrorCode::invalid_argument, bytes.size(), " bytes are not an array of ", dtype, " with shape ",
         shape_text(shape));
  }
  const std::size_t alignment = dtype_traits(dtype).is_real() ? element : element / 2;  // The others are pairs.
  if (reinterpret_cast<std::uintptr_t>(bytes.data()) % alignment != 0) {
    fail(ErrorCode::invalid_argument, "an array of ", dtype, " must start at a multiple of ", alignment, " bytes");
  }
  std::copy(shape.begin(), shape.end(), shape_.begin());
}

void ArrayView::expect(DType wanted) const {
  if (wanted != dtype_) fail(ErrorCode::invalid_argument, "the array holds ", dtype_, ", not ", wanted);
}

}  // namespace weightmap
