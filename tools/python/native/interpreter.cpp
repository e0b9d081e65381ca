#include "tools/python/native/interpreter.h"

#include <unistd.h>
#include <weightmap/error.h>

#include "runtime/src/base/error_names.h"

namespace weightmap::python {
namespace {

// At shutdown Python ends a daemon thread that asks for the lock by unwinding its stack, which aborts the process
// in C++ frames. Such a thread sleeps here instead, as it does by itself from Python 3.14.
[[gnu::noinline]] void acquire_gil(PyThreadState* thread) {
  struct SleepIfUnwound {
    volatile bool unwound = true;
    ~SleepIfUnwound() {
      while (unwound) pause();
    }
  } guard;
  PyEval_RestoreThread(thread);
  guard.unwound = false;
}

}  // namespace

ReleasedGil::~ReleasedGil() { acquire_gil(thread_); }

bool ReleasedGil::interrupted() {
  acquire_gil(thread_);
  const bool raised = PyErr_Occurred() != nullptr || PyErr_CheckSignals() != 0;
  thread_ = PyEval_SaveThread();
  return raised;
}

void ReleasedGil::call(nb::handle function, std::size_t first, std::size_t second) {
  acquire_gil(thread_);
  if (PyErr_Occurred() == nullptr) {
    Py_XDECREF(
        PyObject_CallFunction(function.ptr(), "nn", static_cast<Py_ssize_t>(first), static_cast<Py_ssize_t>(second)));
  }
  thread_ = PyEval_SaveThread();
}

nb::str to_str(std::string_view text) {
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "surrogateescape");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

void translate_errors() {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      if (PyErr_Occurred() != nullptr) return;  // Keeps the exception of the signal handler that cancelled the work.
      const nb::object make = nb::module_::import_("weightmap._errors").attr("exception_for");
      const nb::object exception = make(to_str(error_code_name(error.code())), to_str(error.what()));
      PyErr_SetObject(exception.type().ptr(), exception.ptr());
    }
  });
}

}  // namespace weightmap::python
