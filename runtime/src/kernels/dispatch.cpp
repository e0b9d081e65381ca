#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

#include <cstdlib>
#include <string_view>
#include <vector>

#include "runtime/src/kernels/kernels.h"

namespace weightmap::kernels {

#if defined(__x86_64__)
extern const Kernels sse4_kernels, avx2_kernels, avx2_dot_kernels, avx3_kernels, avx3_dot_kernels;
#else
extern const Kernels baseline_kernels, baseline_dot_kernels;
#endif

namespace {

#if defined(__x86_64__)
// Older compilers cannot ask for it.
bool has_avx_vnni() {
  unsigned features = 0;
  unsigned other = 0;
  return __get_cpuid_count(7, 1, &features, &other, &other, &other) != 0 && (features & 0x10U) != 0;
}
#endif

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
  const char* const limit = std::getenv("WEIGHTMAP_MAX_ISA");  // NOLINT(concurrency-mt-unsafe)
  if (limit == nullptr || std::string_view(limit) != "avx2") {
    if (avx3 && __builtin_cpu_supports("avx512vnni")) tables.push_back(&avx3_dot_kernels);
    if (avx3) tables.push_back(&avx3_kernels);
    if (avx2 && has_avx_vnni()) tables.push_back(&avx2_dot_kernels);
  }
  if (avx2) tables.push_back(&avx2_kernels);
  if (sse4) tables.push_back(&sse4_kernels);
  return tables;
#else
#if defined(__aarch64__) && defined(__linux__)
  if ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0) return {&baseline_dot_kernels, &baseline_kernels};
#endif
  return {&baseline_kernels};
#endif
}

}  // namespace

std::span<const Kernels* const> supported_kernels() {
  static const std::vector<const Kernels*> tables = detect();
  return tables;
}

}  // namespace weightmap::kernels
