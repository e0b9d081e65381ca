// Tells compilers what a view points into, so that they warn when it outlives that. Not for use by programs.
#pragma once

#if defined(__clang__)
#define WEIGHTMAP_LIFETIMEBOUND [[clang::lifetimebound]]
#define WEIGHTMAP_OWNER [[gsl::Owner]]
#define WEIGHTMAP_VIEW [[gsl::Pointer]]
#else
#define WEIGHTMAP_LIFETIMEBOUND
#define WEIGHTMAP_OWNER
#define WEIGHTMAP_VIEW
#endif

namespace weightmap::detail {

/// Returns `pointer`. GCC has none of those attributes, but its -Wdangling-pointer follows a pointer that may be
/// `owner`, as this one may for all that the optimiser knows.
template <typename T>
[[gnu::always_inline]] inline const T* bound_to([[maybe_unused]] const void* owner, const T* pointer) noexcept {
#if defined(__GNUC__) && !defined(__clang__)
  bool never = false;
  __asm__("" : "+r"(never));
  if (never) return static_cast<const T*>(owner);
#endif
  return pointer;
}

}  // namespace weightmap::detail
