// Working with the Python interpreter: its lock, its strings and its exceptions.
#pragma once

#include <nanobind/nanobind.h>

#include <string_view>

namespace weightmap::python {

namespace nb = nanobind;

/// Lets other Python threads run for as long as it lives.
class ReleasedGil {
 public:
  ReleasedGil() noexcept : thread_(PyEval_SaveThread()) {}
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil();

  /// Runs Python's signal handlers. True if one raised, as that of Ctrl-C does; the exception is then pending.
  bool interrupted();
  /// Takes the lock for the call. An exception stays set, and counts as an interruption.
  void call(nb::handle function, std::size_t first, std::size_t second);

 private:
  PyThreadState* thread_;
};

/// Names in a container need not be UTF-8, so they are treated as Python treats file names.
nb::str to_str(std::string_view text);
inline std::string_view to_view(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

/// Turns `weightmap::Error` into the exceptions of weightmap._errors.
void translate_errors();

}  // namespace weightmap::python
