#include <weightmap/dtype.h>

#include "runtime/src/base/dtype_traits.h"

namespace weightmap {

std::size_t dtype_size(DType dtype) noexcept { return dtype_traits(dtype).size; }

std::string_view dtype_name(DType dtype) noexcept { return dtype_traits(dtype).name; }

}  // namespace weightmap
