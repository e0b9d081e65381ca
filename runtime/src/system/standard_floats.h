// Keeping the caller's floating-point environment and ours apart.
#pragma once

#include <cfenv>
#include <optional>

namespace weightmap::sys {

/// While it lives, this thread rounds to nearest, keeps subnormals and traps nothing. Then the caller's modes, traps
/// and exception flags come back as they were.
class StandardFloats {
 public:
  StandardFloats() noexcept : callers_(Environment::current()) { callers_.make_standard(); }
  StandardFloats(const StandardFloats&) = delete;
  StandardFloats& operator=(const StandardFloats&) = delete;
  ~StandardFloats() { callers_.restore(); }

  /// Calls one of the caller's own functions in the caller's environment, and keeps what it changes there.
  template <typename Function>
  auto call_back(const Function& function) {
    struct Resume {
      Environment& callers;
      Environment ours = Environment::current();
      ~Resume() {
        callers = Environment::current();
        ours.restore();
      }
    };
    const Resume resume{callers_};
    callers_.restore();
    return function();
  }

 private:
  struct Environment {
    static Environment current() noexcept;
    /// This must be the current one.
    void make_standard() const noexcept;
    void restore() const noexcept;

    /// Left out on x86 while the x87 unit is as a program starts with it. Saving and loading that unit takes as long as
    /// a small model's whole run.
    std::optional<std::fenv_t> whole;
    unsigned sse = 0;
  };

  Environment callers_;
};

}  // namespace weightmap::sys
