#pragma once

#include <cfenv>

namespace weightmap::test {

/// While it lives, this thread rounds upward, has one exception flag raised, and traps the others where the CPU can.
class OddFloats {
 public:
  OddFloats() {
    std::fegetenv(&before_);
    std::feclearexcept(FE_ALL_EXCEPT);
    std::fesetround(FE_UPWARD);
    std::feraiseexcept(kRaised);
#ifdef __GLIBC__
    feenableexcept(FE_ALL_EXCEPT & ~kRaised);
    traps_ = fegetexcept();
#endif
  }
  OddFloats(const OddFloats&) = delete;
  OddFloats& operator=(const OddFloats&) = delete;
  ~OddFloats() { std::fesetenv(&before_); }

  [[nodiscard]] bool in_force() const {
#ifdef __GLIBC__
    if (fegetexcept() != traps_) return false;
#endif
#ifdef __x86_64__
    // The C library asks the x87 unit alone for its modes.
    if (__builtin_ia32_stmxcsr() != 0x4304) return false;
#endif
    return std::fegetround() == FE_UPWARD && std::fetestexcept(FE_ALL_EXCEPT) == kRaised;
  }

 private:
  static constexpr int kRaised = FE_DIVBYZERO;
  std::fenv_t before_{};
  int traps_ = 0;
};

}  // namespace weightmap::test
