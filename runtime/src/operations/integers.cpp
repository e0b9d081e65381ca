#include "runtime/src/operations/integers.h"

#include <utility>

#include "runtime/src/base/message.h"

namespace weightmap::executor {
namespace {

using schema::BinaryFunction;
using schema::UnaryFunction;

std::int64_t floor_divide(std::int64_t x, std::int64_t y) {
  if (y == 0) fail(ErrorCode::invalid_argument, "an integer is divided by zero");
  return x / y - (x % y != 0 && (x < 0) != (y < 0) ? 1 : 0);
}

}  // namespace

std::int32_t narrow_to_int(std::int64_t value) {
  if (!std::in_range<std::int32_t>(value)) fail(ErrorCode::invalid_argument, value, " does not fit in 32 bits");
  return static_cast<std::int32_t>(value);
}

std::int32_t truncate_to_int(float value) {
  if (!(value >= -0x1p31F && value < 0x1p31F)) fail(ErrorCode::invalid_argument, value, " is not a 32-bit integer");
  return static_cast<std::int32_t>(value);
}

bool takes_ints(UnaryFunction function) {
  return function == UnaryFunction::negate || function == UnaryFunction::abs || function == UnaryFunction::square ||
         function == UnaryFunction::sign;
}

std::int32_t apply(UnaryFunction function, std::int64_t x) {
  const std::int64_t sign = x > 0 ? 1 : x < 0 ? -1 : 0;
  if (function == UnaryFunction::sign) return narrow_to_int(sign);
  return narrow_to_int(x * (function == UnaryFunction::negate ? -1 : function == UnaryFunction::abs ? sign : x));
}

bool takes_ints(BinaryFunction function) {
  return function != BinaryFunction::divide && function != BinaryFunction::power;
}

bool is_comparison(BinaryFunction function) {
  return function >= BinaryFunction::equal && function <= BinaryFunction::greater_equal;
}

std::int32_t apply(BinaryFunction function, std::int64_t x, std::int64_t y) {
  switch (function) {
    case BinaryFunction::add:
      return narrow_to_int(x + y);
    case BinaryFunction::subtract:
      return narrow_to_int(x - y);
    case BinaryFunction::multiply:
      return narrow_to_int(x * y);
    case BinaryFunction::minimum:
      return narrow_to_int(std::min(x, y));
    case BinaryFunction::maximum:
      return narrow_to_int(std::max(x, y));
    case BinaryFunction::squared_difference:
      return apply(UnaryFunction::square, narrow_to_int(x - y));
    case BinaryFunction::floor_divide:
      return narrow_to_int(floor_divide(x, y));
    case BinaryFunction::modulo:
      return narrow_to_int(x - y * floor_divide(x, y));
    case BinaryFunction::equal:
      return x == y ? 1 : 0;
    case BinaryFunction::not_equal:
      return x != y ? 1 : 0;
    case BinaryFunction::less:
      return x < y ? 1 : 0;
    case BinaryFunction::less_equal:
      return x <= y ? 1 : 0;
    case BinaryFunction::greater:
      return x > y ? 1 : 0;
    case BinaryFunction::greater_equal:
      return x >= y ? 1 : 0;
    case BinaryFunction::divide:
    case BinaryFunction::power:
      break;
  }
  fail(ErrorCode::unsupported, schema::EnumNameBinaryFunction(function), " does not take integers");
}

}  // namespace weightmap::executor
