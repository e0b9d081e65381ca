#include <vector>

#include "runtime/src/kernels/kernels.h"

namespace weightmap::kernels {

#if defined(__x86_64__)
extern const Kernels sse4_kernels, avx2_kernels, avx3_kernels;
#else
extern const Kernels baseline_kernels;
#endif

namespace {

std::vector<const Kernels*> detect() {
#if defined(__x86_64__)
  // The compiler's checks include the operating system's support for the wider registers.
  __builtin_cpu_init();
  const bool sse4 = __builtin_cpu_supports("sse4.2");
  // Every CPU with AVX2 and FMA has F16C, which older compilers cannot ask for.
  const bool avx2 =
      sse4 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
  const bool avx3 = avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                    __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
  std::vector<const Kernels*> tables;
  if (avx3) tables.push_back(&avx3_kernels);
  if (avx2) tables.push_back(&avx2_kernels);
  if (sse4) tables.push_back(&sse4_kernels);
  return tables;
#else
  return {&baseline_kernels};
#endif
}

}  // namespace

std::span<const Kernels* const> supported_kernels() {
  static const std::vector<const Kernels*> tables = detect();
  return tables;
}

}  // namespace weightmap::kernels
