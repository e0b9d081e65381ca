#include "tools/cli/predict/output_elements.h"

#include "runtime/src/base/visit_dtype.h"

namespace weightmap::cli {

std::size_t element_count(const ArrayView& array) { return array.bytes().size() / dtype_size(array.dtype()); }

double element(const ArrayView& array, std::size_t position) {
  double value = 0;
  visit_dtype(array.dtype(),
              [&]<typename T>(T) { value = to_double(reinterpret_cast<const T*>(array.bytes().data())[position]); });
  return value;
}

}  // namespace weightmap::cli
