#include "tools/python/native/arrays.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <utility>

#include "runtime/src/base/large_results.h"
#include "runtime/src/system/scratch_memory.h"
#include "schema/limits.h"

namespace weightmap::python {
namespace {

static_assert(sizeof(Py_ssize_t) == sizeof(std::int64_t), "shapes are passed as they are");

// These references are never released, since the module is never unloaded.
PyObject* ndarray_type = nullptr;
std::array<PyObject*, 256> numpy_dtypes{};

PyObject* numpy_dtype(DType dtype) {
  PyObject*& known = numpy_dtypes[static_cast<std::size_t>(dtype)];
  if (known == nullptr) {
    known = nb::module_::import_("weightmap._dtypes").attr("numpy_dtype")(to_str(dtype_name(dtype))).release().ptr();
  }
  return known;
}

std::optional<DType> dtype_of_buffer(const Py_buffer& buffer) {
  if (buffer.format[0] == '\0' || buffer.format[1] != '\0') return std::nullopt;
  const auto sized = [&](DType one_byte) {
    return static_cast<DType>(static_cast<int>(one_byte) + __builtin_ctzl(static_cast<unsigned long>(buffer.itemsize)));
  };
  const char code = buffer.format[0];
  if (code == 'f') return DType::f32;
  if (code == 'd') return DType::f64;
  if (code == 'e') return DType::f16;
  if (code == 'O') return DType::string;
  if (code == '?') return DType::boolean;
  if (std::strchr("bhilq", code) != nullptr) return sized(DType::i8);
  if (std::strchr("BHILQ", code) != nullptr) return sized(DType::u8);
  return std::nullopt;
}

// One array of a run's large results, as a writable buffer. The arrays share a block, so each gives its own pages back.
struct ResultBuffer {
  Outputs outputs;
  std::span<const std::byte> bytes;

  ~ResultBuffer() { sys::discard_pages(bytes); }

  static int expose(PyObject* self, Py_buffer* buffer, int flags) {
    const std::span<const std::byte> held =
        nb::inst_ready(self) ? nb::inst_ptr<ResultBuffer>(self)->bytes : decltype(bytes){};
    return PyBuffer_FillInfo(buffer, self, const_cast<std::byte*>(held.data()), static_cast<Py_ssize_t>(held.size()),
                             /*readonly=*/0, flags);
  }
};

nb::object hand_to_numpy(const Outputs& outputs, const ArrayView& view) {
  const nb::object buffer = nb::cast(new ResultBuffer{outputs, view.bytes()}, nb::rv_policy::take_ownership);
  return nb::handle(ndarray_type)(shape_tuple(view.shape()), nb::handle(numpy_dtype(view.dtype())), buffer);
}

}  // namespace

void bind_arrays(nb::module_& module) {
  static std::array<PyType_Slot, 2> slots = {
      {{Py_bf_getbuffer, reinterpret_cast<void*>(ResultBuffer::expose)}, {0, nullptr}}};
  const nb::class_<ResultBuffer> type(module, "ResultBuffer", nb::type_slots(slots.data()));
  const nb::module_ numpy = nb::module_::import_("numpy");
  ndarray_type = nb::object(numpy.attr("ndarray")).release().ptr();
  numpy_dtypes[static_cast<std::size_t>(DType::f32)] = numpy.attr("dtype")("float32").release().ptr();
}

nb::object shape_tuple(std::span<const std::int64_t> shape) {
  nb::object tuple = nb::steal(PyTuple_New(static_cast<Py_ssize_t>(shape.size())));
  if (!tuple.is_valid()) throw nb::python_error();
  for (std::size_t i = 0; i < shape.size(); ++i) {
    nb::object length = shape[i] < 0 ? nb::object(nb::none()) : nb::object(nb::int_(shape[i]));
    PyTuple_SET_ITEM(tuple.ptr(), static_cast<Py_ssize_t>(i), length.release().ptr());
  }
  return tuple;
}

// Delegating makes the destructor release the buffers should a string fail to be encoded.
BorrowedInputs::BorrowedInputs(nb::handle inputs) : BorrowedInputs() {
  PyObject* given = inputs.ptr();
  std::span<PyObject*> arrays(&given, 1);
  if (PyList_CheckExact(given) || PyTuple_CheckExact(given)) {
    arrays = {PySequence_Fast_ITEMS(given), static_cast<std::size_t>(PySequence_Fast_GET_SIZE(given))};
  }
  buffers_.reserve(arrays.size());  // A buffer must not move.
  views_.reserve(arrays.size());
  usable_ = std::ranges::all_of(arrays, [this](PyObject* array) { return borrow(array); });
}

BorrowedInputs::~BorrowedInputs() {
  for (Py_buffer& buffer : buffers_) PyBuffer_Release(&buffer);
}

bool BorrowedInputs::borrow(PyObject* array) {
  if (reinterpret_cast<PyObject*>(Py_TYPE(array)) != ndarray_type) return false;
  Py_buffer& buffer = buffers_.emplace_back();
  if (PyObject_GetBuffer(array, &buffer, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) != 0) {
    buffers_.pop_back();
    PyErr_Clear();
    return false;
  }
  const std::optional<DType> dtype = dtype_of_buffer(buffer);
  const auto rank = static_cast<std::size_t>(buffer.ndim);
  if (!dtype || rank > schema::kMaxGraphRank || reinterpret_cast<std::uintptr_t>(buffer.buf) % buffer.itemsize != 0) {
    return false;
  }
  std::array<std::int64_t, schema::kMaxGraphRank> shape{};
  std::copy_n(buffer.shape, rank, shape.begin());
  std::span bytes(static_cast<const std::byte*>(buffer.buf), static_cast<std::size_t>(buffer.len));
  if (dtype == DType::string) {
    if (!borrow_strings({static_cast<PyObject* const*>(buffer.buf), bytes.size() / sizeof(PyObject*)})) return false;
    bytes = std::as_bytes(std::span(strings_.back()));
  }
  views_.emplace_back(*dtype, std::span(shape.data(), rank), bytes);
  return true;
}

bool BorrowedInputs::borrow_strings(std::span<PyObject* const> items) {
  std::vector<std::string_view>& strings = strings_.emplace_back();
  strings.reserve(items.size());
  for (PyObject* item : items) {
    if (item == nullptr || (!PyUnicode_Check(item) && !PyBytes_Check(item))) return false;
    if (PyUnicode_Check(item) && PyUnicode_IS_ASCII(item)) {
      texts_.push_back(nb::borrow(item));
      strings.emplace_back(static_cast<const char*>(PyUnicode_DATA(item)), PyUnicode_GET_LENGTH(item));
      continue;
    }
    // PyUnicode_AsUTF8 would leave a copy in the caller's string for as long as that lives.
    const nb::object& encoded = texts_.emplace_back(
        PyBytes_Check(item) ? nb::borrow(item)
                            : nb::steal(PyUnicode_AsEncodedString(item, "utf-8", "surrogateescape")));
    if (!encoded.is_valid()) throw nb::python_error();
    strings.emplace_back(PyBytes_AS_STRING(encoded.ptr()), PyBytes_GET_SIZE(encoded.ptr()));
  }
  return true;
}

nb::object copy_to_numpy(const ArrayView& view) {
  const nb::object shape = shape_tuple(view.shape());
  const std::array<PyObject*, 2> arguments = {shape.ptr(), numpy_dtype(view.dtype())};
  nb::object array = nb::steal(PyObject_Vectorcall(ndarray_type, arguments.data(), arguments.size(), nullptr));
  Py_buffer buffer;
  if (!array.is_valid() || PyObject_GetBuffer(array.ptr(), &buffer, PyBUF_WRITABLE) != 0) throw nb::python_error();
  void* target = buffer.buf;
  PyBuffer_Release(&buffer);
  if (view.dtype() == DType::string) {
    auto* next = static_cast<PyObject**>(target);
    for (const std::string_view text : view.values<std::string_view>()) {
      Py_XDECREF(std::exchange(*next++, to_str(text).release().ptr()));
    }
  } else if (!view.bytes().empty()) {
    std::memcpy(target, view.bytes().data(), view.bytes().size());
  }
  return array;
}

nb::object to_numpy(const Outputs& outputs) {
  // The predictor uses the memory of small results again, and a small array should not keep a large block.
  constexpr std::size_t kWorthHandingOver = std::size_t{1} << 20;
  std::size_t total = 0;
  for (const ArrayView& output : outputs) total += output.bytes().size();
  const auto array_of = [&](const ArrayView& output) {
    const bool hand_over =
        output.dtype() != DType::string && total >= kLargeResults && output.bytes().size() >= kWorthHandingOver;
    return hand_over ? hand_to_numpy(outputs, output) : copy_to_numpy(output);
  };
  if (outputs.size() == 1) return array_of(outputs[0]);
  nb::list arrays;
  for (const ArrayView& output : outputs) arrays.append(array_of(output));
  return arrays;
}

}  // namespace weightmap::python
