// All kernels for one instruction set, which the build chooses.
//
// The set is switched on by Highway's function attributes, not by compiler flags: with flags, an inline
// function of the standard library could be emitted here with wide instructions and be picked by the linker
// for the whole program.
#define HWY_COMPILE_ONLY_STATIC
#define HWY_DISABLE_PCLMUL_AES
// The kernels keep arrays of vectors, which scalable vectors cannot form.
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <type_traits>
#include <utility>

#include "runtime/src/base/half.h"
#include "runtime/src/base/sizes.h"
#include "runtime/src/kernels/kernels.h"
#include "schema/graph_generated.h"

#include <hwy/base.h>

// In a sanitized build, Highway's assertions would call into its library, which is not linked.
#undef HWY_DASSERT
#define HWY_DASSERT(condition) static_cast<void>(0)

#include <hwy/highway.h>

#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
#include "runtime/src/kernels/channel_window-inl.h"
#include "runtime/src/kernels/elementwise-inl.h"
#include "runtime/src/kernels/integer_product-inl.h"
#include "runtime/src/kernels/rows-inl.h"
#include "runtime/src/kernels/winograd-inl.h"
HWY_AFTER_NAMESPACE();

#define WEIGHTMAP_TEXT_OF(name) #name
#define WEIGHTMAP_TEXT(name) WEIGHTMAP_TEXT_OF(name)

namespace weightmap::kernels {
namespace {

template <typename Dot>
constexpr Kernels table(const char* name) {
  return {
      .name = name,
      .product = HWY_NAMESPACE::any_product<Dot>,
      .winograd = HWY_NAMESPACE::winograd,
      .depthwise = HWY_NAMESPACE::depthwise,
      .max_pool = HWY_NAMESPACE::pool<true>,
      .average_pool = HWY_NAMESPACE::pool<false>,
      .unary = HWY_NAMESPACE::unary,
      .binary = HWY_NAMESPACE::binary,
      .select = HWY_NAMESPACE::select,
      .finish_columns = HWY_NAMESPACE::finish_columns,
      .finish_rows = HWY_NAMESPACE::finish_rows,
      .softmax = HWY_NAMESPACE::softmax,
      .standardize = HWY_NAMESPACE::standardize,
      .transpose = HWY_NAMESPACE::transpose,
      .blend = HWY_NAMESPACE::blend,
      .widen = HWY_NAMESPACE::widen,
      .sum_rows = HWY_NAMESPACE::sum_rows,
      .sum_of_row = HWY_NAMESPACE::sum_of_row,
      .extreme_of_row = HWY_NAMESPACE::extreme_of_row,
  };
}

}  // namespace

extern const Kernels WEIGHTMAP_KERNELS;
const Kernels WEIGHTMAP_KERNELS = table<HWY_NAMESPACE::PlainDot>(WEIGHTMAP_TEXT(WEIGHTMAP_KERNELS));
#ifdef WEIGHTMAP_HAS_NATIVE_DOT
extern const Kernels WEIGHTMAP_DOT_KERNELS;
const Kernels WEIGHTMAP_DOT_KERNELS = table<HWY_NAMESPACE::NativeDot>(WEIGHTMAP_TEXT(WEIGHTMAP_DOT_KERNELS));
#endif

}  // namespace weightmap::kernels
