#include "runtime/src/system/standard_floats.h"

#include <cstdint>

namespace weightmap::sys {

#if defined(__x86_64__)

namespace {

constexpr unsigned kStandardSse = 0x1F80;

// Whether it has its first modes, and no exception flag.
bool x87_is_pristine() noexcept {
  constexpr std::uint16_t kStandardControl = 0x037F;
  constexpr std::uint16_t kFlags = 0x003F;
  std::uint16_t control = 0;
  std::uint16_t status = 0;
  asm volatile("fnstcw %0\n\tfnstsw %1" : "=m"(control), "=a"(status));
  return control == kStandardControl && (status & kFlags) == 0;
}

}  // namespace

StandardFloats::Environment StandardFloats::Environment::current() noexcept {
  Environment environment{.sse = __builtin_ia32_stmxcsr()};
  if (!x87_is_pristine()) std::fegetenv(&environment.whole.emplace());
  return environment;
}

void StandardFloats::Environment::make_standard() const noexcept {
  if (whole) std::fesetenv(FE_DFL_ENV);
  __builtin_ia32_ldmxcsr(kStandardSse);
}

void StandardFloats::Environment::restore() const noexcept {
  if (whole || !x87_is_pristine()) std::fesetenv(whole ? &*whole : FE_DFL_ENV);
  __builtin_ia32_ldmxcsr(sse);
}

#else

StandardFloats::Environment StandardFloats::Environment::current() noexcept {
  Environment environment;
  std::fegetenv(&environment.whole.emplace());
  return environment;
}

void StandardFloats::Environment::make_standard() const noexcept { std::fesetenv(FE_DFL_ENV); }

void StandardFloats::Environment::restore() const noexcept {
  if (whole) std::fesetenv(&*whole);
}

#endif

}  // namespace weightmap::sys
