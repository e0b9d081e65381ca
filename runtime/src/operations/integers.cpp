#include "runtime/src/operations/integers.h"

#include <algorithm>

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

void refuse_overflow(bool overflowed) {
  if (overflowed) fail(ErrorCode::invalid_argument, "an integer does not fit in 64 bits");
}

std::int64_t checked_sum(std::int64_t x, std::int64_t y) {
  refuse_overflow(__builtin_add_overflow(x, y, &x));
  return x;
}

std::int64_t checked_difference(std::int64_t x, std::int64_t y) {
  refuse_overflow(__builtin_sub_overflow(x, y, &x));
  return x;
}

std::int64_t checked_product(std::int64_t x, std::int64_t y) {
  refuse_overflow(__builtin_mul_overflow(x, y, &x));
  return x;
}

// C's remainder, but for the one case in which that traps.
std::int64_t remainder_of(std::int64_t x, std::int64_t y) { return y == -1 ? 0 : x % nonzero(y); }

std::int64_t integer_power(std::int64_t base, std::int64_t exponent) {
  if (exponent < 0) fail(ErrorCode::invalid_argument, "an integer is raised to a negative power");
  if (exponent == 0) return 1;
  if (base >= -1 && base <= 1) return exponent % 2 == 0 ? base * base : base;
  std::int64_t result = 1;
  for (std::int64_t i = 0; i < exponent; ++i) result = checked_product(result, base);  // Throws within 64 turns.
  return result;
}

}  // namespace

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
  return narrow_to_int(apply_to_longs(function, x, y));
}

std::int64_t apply_to_longs(BinaryFunction function, std::int64_t x, std::int64_t y) {
  switch (function) {
    case BinaryFunction::add:
      return checked_sum(x, y);
    case BinaryFunction::subtract:
      return checked_difference(x, y);
    case BinaryFunction::multiply:
      return checked_product(x, y);
    case BinaryFunction::minimum:
      return std::min(x, y);
    case BinaryFunction::maximum:
      return std::max(x, y);
    case BinaryFunction::squared_difference:
      return integer_power(checked_difference(x, y), 2);
    case BinaryFunction::floor_divide:
      return y == -1 ? checked_difference(0, x) : divide_down(x, nonzero(y));
    case BinaryFunction::modulo: {
      const std::int64_t remainder = remainder_of(x, y);
      return remainder != 0 && (remainder < 0) != (y < 0) ? remainder + y : remainder;
    }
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
      return y == -1 ? checked_difference(0, x) : x / nonzero(y);
    case BinaryFunction::truncate_modulo:
      return remainder_of(x, y);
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
