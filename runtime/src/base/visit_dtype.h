// From a dtype to the C++ type of its elements.
#pragma once

#include <weightmap/dtype.h>

#include <cstdint>
#include <type_traits>

#include "runtime/src/base/half.h"
#include "runtime/src/base/message.h"

namespace weightmap {

/// Calls `body` with a value of the dtype's element type. Booleans come as bytes, since a file may hold any.
template <typename Body>
void visit_dtype(DType dtype, const Body& body) {
  switch (dtype) {
    case DType::f32:
      return body(float{});
    case DType::f64:
      return body(double{});
    case DType::f16:
      return body(Float16{});
    case DType::bf16:
      return body(BFloat16{});
    case DType::i8:
      return body(std::int8_t{});
    case DType::i16:
      return body(std::int16_t{});
    case DType::i32:
      return body(std::int32_t{});
    case DType::i64:
      return body(std::int64_t{});
    case DType::u16:
      return body(std::uint16_t{});
    case DType::u32:
      return body(std::uint32_t{});
    case DType::u64:
      return body(std::uint64_t{});
    case DType::u8:
    case DType::boolean:
      return body(std::uint8_t{});
    case DType::c64:
    case DType::c128:
    case DType::string:
    case DType::qint8:
      break;
  }
  fail(ErrorCode::invalid_argument, dtype, " is not a real dtype");
}

template <typename T>
double to_double(T element) {
  if constexpr (std::is_enum_v<T>) {
    return to_float(element);
  } else {
    return static_cast<double>(element);
  }
}

}  // namespace weightmap
