#include "runtime/src/operations/integers.h"

#include <utility>

#include "runtime/src/base/message.h"
#include "runtime/src/base/sizes.h"

namespace weightmap::executor {
namespace {

using schema::BinaryFunction;
using schema::UnaryFunction;

std::int64_t nonzero(std::int64_t divisor) {
  if (divisor == 0) fail(ErrorCode::invalid_argument, "an integer is divided by zero");
  return divisor;
}

std::int32_t integer_power(std::int64_t base, std::int64_t exponent) {
  if (exponent < 0) fail(ErrorCode::invalid_argument, "an integer is raised to a negative power");
  if (exponent == 0) return 1;
  if (base >= -1 && base <= 1) return narrow_to_int(exponent % 2 == 0 ? base * base : base);
  std::int32_t result = 1;
  for (std::int64_t i = 0; i < exponent; ++i) result = narrow_to_int(result * base);  // Throws within 32 turns.
  return result;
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

std::int32_t apply(UnaryFunction function, std::int64_t x) {
  const std::int64_t sign = x > 0 ? 1 : x < 0 ? -1 : 0;
  if (function == UnaryFunction::sign) return narrow_to_int(sign);
  return narrow_to_int(x * (function == UnaryFunction::negate ? -1 : function == UnaryFunction::abs ? sign : x));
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
      return narrow_to_int(divide_down(x, nonzero(y)));
    case BinaryFunction::modulo:
      return narrow_to_int(x - y * divide_down(x, nonzero(y)));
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
    case BinaryFunction::truncate_divide:
      return narrow_to_int(x / nonzero(y));
    case BinaryFunction::truncate_modulo:
      return narrow_to_int(x % nonzero(y));
    case BinaryFunction::integer_power:
      return integer_power(x, y);
    case BinaryFunction::atan2:
    case BinaryFunction::divide:
    case BinaryFunction::power:
      break;
  }
  fail(ErrorCode::unsupported, schema::EnumNameBinaryFunction(function), " does not take integers");
}

}  // namespace weightmap::executor
