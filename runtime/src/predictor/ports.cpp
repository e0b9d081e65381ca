#include "runtime/src/predictor/ports.h"

#include <cmath>
#include <cstring>
#include <limits>

#include "runtime/src/base/half.h"
#include "runtime/src/base/message.h"
#include "runtime/src/base/visit_dtype.h"

namespace weightmap::executor {
namespace {

template <typename T>
constexpr bool kIsValueType = dtype_of<T>() == DType::i32 || kernels::find_encoding(dtype_of<T>()).has_value();

// The whole numbers that both an integer port and an int value can hold.
struct IntegerRange {
  double lowest = std::numeric_limits<std::int32_t>::min();
  double highest = std::numeric_limits<std::int32_t>::max();

  explicit IntegerRange(DType dtype) {
    visit_dtype(dtype, [&]<typename T>(T) {
      if constexpr (std::is_integral_v<T>) {
        lowest = std::max(lowest, to_double(std::numeric_limits<T>::min()));
        highest = std::min(highest, to_double(std::numeric_limits<T>::max()));
      }
    });
  }

  std::int32_t exactly(double value, std::string_view role, const schema::Port& port) const {
    if (!(value >= lowest && value <= highest) || static_cast<std::int32_t>(value) != value) {
      fail(ErrorCode::invalid_argument, role, ' ', quote(graph::text_of(port.name())), " is of ", graph::dtype_of(port),
           ": expected whole numbers from ", static_cast<Index>(lowest), " to ", static_cast<Index>(highest),
           ", found ", value);
    }
    return static_cast<std::int32_t>(value);
  }
};

template <typename T>
void check_float_id(const schema::Port& port, T element) {
  constexpr double kLargestExact = 0x1p53;
  const double id = to_double(element);
  if (std::abs(id) >= 0x1p24 && (std::abs(id) > kLargestExact || static_cast<float>(id) != id)) {
    fail(ErrorCode::invalid_argument, "input ", quote(graph::text_of(port.name())), " holds ids as floats, and ", id,
         " would be rounded to 32 bits; give the model an integer input");
  }
}

}  // namespace

void check_input(const schema::Port& port, const ArrayView& array, bool any_length) {
  Shape expected(graph::span_of(port.shape()));
  if (any_length) expected[1] = -1;
  const std::span<const Index> found = array.shape();
  const auto fail_expecting = [&](const auto&... parts) {
    fail(ErrorCode::invalid_argument, "input ", quote(graph::text_of(port.name())), ": expected ", parts...);
  };
  if (!std::equal(expected.begin(), expected.end(), found.begin(), found.end(),
                  [](Index wanted, Index length) { return wanted < 0 || wanted == length; })) {
    fail_expecting("shape ", shape_text(expected), ", found ", shape_text(found));
  }
  if (!found.empty() && std::find(found.begin() + 1, found.end(), 0) != found.end()) {
    fail_expecting("at least one value, found shape ", shape_text(found));
  }
  if (graph::dtype_of(port) == DType::string) {
    if (array.dtype() != DType::string) fail_expecting("strings, found ", array.dtype());
  } else if (!dtype_traits(array.dtype()).is_real()) {
    fail_expecting(graph::dtype_of(port), " or another real dtype, found ", array.dtype());
  }
}

bool usable_in_place(const schema::Port& port, const ArrayView& array) {
  const DType dtype = graph::dtype_of(port);
  if (array.dtype() == DType::f32) return dtype_traits(dtype).is_float();
  return array.dtype() == DType::i32 && (dtype == DType::i32 || dtype == DType::i64) && !port.wide();
}

void convert_input(const schema::Port& port, const ArrayView& array, Range elements, void* target) {
  const DType dtype = graph::dtype_of(port);
  visit_dtype(array.dtype(), [&]<typename T>(T) {
    const T* first = reinterpret_cast<const T*>(array.bytes().data()) + elements.begin;
    const T* last = first + elements.size();
    if (dtype_traits(dtype).is_integer()) {
      const IntegerRange range(dtype);
      std::transform(first, last, static_cast<std::int32_t*>(target),
                     [&](T element) { return range.exactly(to_double(element), "input", port); });
    } else if (dtype == DType::boolean) {
      std::transform(first, last, static_cast<float*>(target),
                     [](T element) { return to_double(element) != 0 ? 1.0F : 0.0F; });
    } else {
      if (port.wide()) std::for_each(first, last, [&](T element) { check_float_id(port, element); });
      std::transform(first, last, static_cast<float*>(target),
                     [](T element) { return static_cast<float>(to_double(element)); });
    }
  });
}

void convert_output(const schema::Port& port, const PlannedValue& value, const void* source, std::byte* target) {
  const DType dtype = graph::dtype_of(port);
  const Index count = value.shape.count();
  if (dtype == value.dtype) {
    std::memcpy(target, source, count * dtype_size(dtype));
    return;
  }
  const IntegerRange range(dtype);
  // A constant that is an output may be stored in 16 bits.
  visit_dtype(value.dtype, [&]<typename From>(From) {
    visit_dtype(dtype, [&]<typename To>(To) {
      if constexpr (kIsValueType<From> && (std::is_integral_v<To> || std::is_same_v<To, float>)) {
        const auto* first = static_cast<const From*>(source);
        std::transform(first, first + count, reinterpret_cast<To*>(target), [&](From element) {
          const double found = to_double(element);
          if constexpr (std::is_same_v<To, float>) return static_cast<float>(found);
          return static_cast<To>(dtype == DType::boolean ? found != 0 : range.exactly(found, "output", port));
        });
      }
    });
  });
}

}  // namespace weightmap::executor
