// Passing arrays to and from NumPy, through the buffer protocol, which costs a fraction of a microsecond.
#pragma once

#include <weightmap/predictor.h>

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "tools/python/native/interpreter.h"

namespace weightmap::python {

/// Call once, when the module loads.
void bind_arrays(nb::module_& module);

nb::object shape_tuple(std::span<const std::int64_t> shape);

/// Views of the caller's arrays, which cannot be resized or freed meanwhile. Create and destroy it under the GIL.
class BorrowedInputs {
 public:
  /// Takes a NumPy array, or a list or tuple of them.
  explicit BorrowedInputs(nb::handle inputs);
  BorrowedInputs(const BorrowedInputs&) = delete;
  BorrowedInputs& operator=(const BorrowedInputs&) = delete;
  ~BorrowedInputs();

  /// False unless each is a row-major, aligned array of real numbers in the machine's byte order, or of objects
  /// that are all `str` or `bytes`.
  [[nodiscard]] bool usable() const { return usable_; }
  [[nodiscard]] std::span<const ArrayView> views() const { return views_; }

 private:
  BorrowedInputs() = default;
  bool borrow(PyObject* array);
  bool borrow_strings(std::span<PyObject* const> items);

  std::vector<Py_buffer> buffers_;
  std::vector<nb::object> texts_;  ///< Another thread may take a string out of its array meanwhile.
  std::vector<std::vector<std::string_view>> strings_;
  std::vector<ArrayView> views_;
  bool usable_ = false;
};

/// An array for one output and a list for several, as in Keras. They are writable, and large ones take over the
/// outputs' memory, so nothing may read `outputs` afterwards. Strings become `str` objects.
nb::object to_numpy(const Outputs& outputs);

nb::object copy_to_numpy(const ArrayView& view);

}  // namespace weightmap::python
