#include <cfloat>
#include <functional>
#include <numeric>
#include <utility>

#include "schema/graph_generated.h"
#include "tests/runtime/kernels/guarded.h"
#include "tests/support/catch.h"

namespace weightmap::test {
namespace {

using kernels::kInfinity;
using schema::BinaryFunction;
using schema::UnaryFunction;

double clip(double x, double low, double high) { return x < low ? low : x > high ? high : x; }
double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double softplus(double x) { return x > 40 ? x : std::log1p(std::exp(x)); }

double reference(const kernels::Activation& f, double x) {
  switch (f.function) {
    // clang-format off
    case UnaryFunction::identity: return x;
    case UnaryFunction::clip: return clip(x, f.alpha, f.beta);
    case UnaryFunction::leaky_relu: return x > f.gamma ? std::min<double>(x, f.beta) : f.alpha * (x - f.gamma);
    case UnaryFunction::elu: return f.beta * (x > 0 ? x : f.alpha * std::expm1(x / f.gamma));
    case UnaryFunction::sigmoid: return sigmoid(x);
    case UnaryFunction::hard_sigmoid: return clip(f.alpha * x + f.beta, 0, 1);
    case UnaryFunction::hard_silu: return x * clip(f.alpha * x + f.beta, 0, 1);
    case UnaryFunction::silu: return x * sigmoid(x);
    case UnaryFunction::tanh: return std::tanh(x);
    case UnaryFunction::softplus: return softplus(x);
    case UnaryFunction::softsign: return x / (1 + std::abs(x));
    case UnaryFunction::mish: return x * std::tanh(softplus(x));
    case UnaryFunction::log_sigmoid: return -softplus(-x);
    case UnaryFunction::gelu: return x * std::erfc(-x / std::sqrt(2.0)) / 2;
    case UnaryFunction::gelu_tanh: return x * (1 + std::tanh(std::sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))) / 2;
    case UnaryFunction::exp: return std::exp(x);
    case UnaryFunction::expm1: return std::expm1(x);
    case UnaryFunction::log: return std::log(x);
    case UnaryFunction::log1p: return std::log1p(x);
    case UnaryFunction::sqrt: return std::sqrt(x);
    case UnaryFunction::rsqrt: return 1 / std::sqrt(x);
    case UnaryFunction::reciprocal: return 1 / x;
    case UnaryFunction::erf: return std::erf(x);
    case UnaryFunction::sin: return std::sin(x);
    case UnaryFunction::cos: return std::cos(x);
    case UnaryFunction::floor: return std::floor(x);
    case UnaryFunction::ceil: return std::ceil(x);
    case UnaryFunction::round: return std::nearbyint(x);
    case UnaryFunction::negate: return -x;
    case UnaryFunction::abs: return std::abs(x);
    case UnaryFunction::square: return x * x;
    case UnaryFunction::sign: return x > 0 ? 1 : x < 0 ? -1 : x;
    case UnaryFunction::fill: return f.alpha;
    case UnaryFunction::erfc: return std::erfc(x);
    case UnaryFunction::tan: return std::tan(x);
    case UnaryFunction::atan: return std::atan(x);
    case UnaryFunction::asin: return std::asin(x);
    case UnaryFunction::acos: return std::acos(x);
    case UnaryFunction::sinh: return std::sinh(x);
    case UnaryFunction::cosh: return std::cosh(x);
    case UnaryFunction::asinh: return std::asinh(x);
    case UnaryFunction::acosh: return std::acosh(x);
    case UnaryFunction::atanh: return std::atanh(x);
      // clang-format on
  }
  return 0;
}

double reference(BinaryFunction function, double x, double y) {
  const bool unordered = std::isnan(x) || std::isnan(y);
  switch (function) {
    // clang-format off
    case BinaryFunction::add: return x + y;
    case BinaryFunction::subtract: return x - y;
    case BinaryFunction::multiply: return x * y;
    case BinaryFunction::divide: return x / y;
    case BinaryFunction::power: return std::pow(x, y);
    case BinaryFunction::minimum: return unordered ? NAN : std::min(x, y);
    case BinaryFunction::maximum: return unordered ? NAN : std::max(x, y);
    case BinaryFunction::squared_difference: return (x - y) * (x - y);
    case BinaryFunction::floor_divide: return std::floor(x / y);
    case BinaryFunction::modulo: return x - y * std::floor(x / y);
    case BinaryFunction::equal: return x == y;
    case BinaryFunction::not_equal: return x != y;
    case BinaryFunction::less: return x < y;
    case BinaryFunction::less_equal: return x <= y;
    case BinaryFunction::greater: return x > y;
    case BinaryFunction::greater_equal: return x >= y;
    case BinaryFunction::atan2: return std::atan2(x, y);
    case BinaryFunction::truncate_divide: return std::trunc(x / y);
    case BinaryFunction::truncate_modulo: return x - y * std::trunc(x / y);
    case BinaryFunction::integer_power: return std::pow(x, y);
      // clang-format on
  }
  return 0;
}

double as_float(double value) { return std::abs(value) > FLT_MAX ? value * kInfinity : value; }

TEST_CASE("every activation is right at ordinary, huge and infinite values, and at NaN") {
  std::vector<float> values = {0, NAN};
  for (const float magnitude :
       {1e-30F, 1e-6F, 15.F, 20.F, 50.F, 87.F, 88.5F, 89.F, 104.F, 200.F, 1e4F, 1e10F, 1e30F, kInfinity}) {
    values.insert(values.end(), {magnitude, -magnitude});
  }
  for (int i = -200; i <= 200; ++i) values.push_back(static_cast<float>(i) / 16);
  // Zeros of the sine and the cosine, on both sides of the range that their vector forms serve.
  for (const int turns : {1, 2, 503, 24'827, 24'828, 24'829, 24'830, 1'000'001})
    values.push_back(static_cast<float>(turns * M_PI / 2));
  const Index count = std::ssize(values);
  const Guarded<> input(count);
  std::copy(values.begin(), values.end(), input.begin());
  for (const kernels::Kernels* target : kernels::supported_kernels()) {
    for (const UnaryFunction function : schema::EnumValuesUnaryFunction()) {
      const kernels::Activation activation{function, 0.25F, 0.75F, 0.5F};
      const Guarded<> output(count);
      target->unary(activation, input.data(), output.data(), count);
      // Far in GELU's tail, only the absolute error is bounded.
      const bool absolute = function == UnaryFunction::gelu || function == UnaryFunction::gelu_tanh;
      Mismatches mismatches;
      for (Index i = 0; i < count; ++i) {
        const double expected = as_float(reference(activation, input[i]));
        mismatches.compare(output[i], expected, 1e-6 * std::abs(expected) + (absolute ? 5e-7 : 1e-35));
      }
      CAPTURE(target->name, EnumNameUnaryFunction(function));
      CHECK(mismatches.first() == kNoMismatch);
    }
  }
}

TEST_CASE("a row's sum and extremes are right at every length, and a NaN anywhere is the extreme") {
  std::mt19937 random(4);
  for (const kernels::Kernels* target : kernels::supported_kernels()) {
    for (const Index count : {1, 7, 16, 33, 67, 2500}) {
      const Guarded<> row(count, random);
      CAPTURE(target->name, count);
      CHECK(std::abs(target->sum_of_row(row.data(), count) - std::accumulate(row.begin(), row.end(), 0.0)) <
            rounding_bound(static_cast<double>(count) / 2));
      CHECK(target->extreme_of_row(true, row.data(), count) == *std::max_element(row.begin(), row.end()));
      CHECK(target->extreme_of_row(false, row.data(), count) == *std::min_element(row.begin(), row.end()));
      for (const Index place : {Index{0}, count / 2, count - 1}) {
        const float kept = std::exchange(row.data()[place], NAN);
        CHECK(std::isnan(target->extreme_of_row(place % 2 == 0, row.data(), count)));
        row.data()[place] = kept;
      }
    }
  }
}

TEST_CASE("every binary function is right with and without broadcasting") {
  constexpr Index kRows = 3;
  constexpr Index kColumns = 21;
  const Guarded<> a(kRows * kColumns);
  const Guarded<> b(kRows * kColumns);
  for (Index i = 0; i < kRows * kColumns; ++i) {
    a.data()[i] = i == 5 ? NAN : static_cast<float>(i % 9) - 3.5F;
    b.data()[i] = i == 40 ? NAN : static_cast<float>(i % 7) - 2.5F;
  }
  for (const kernels::Kernels* target : kernels::supported_kernels()) {
    for (const BinaryFunction function : schema::EnumValuesBinaryFunction()) {
      for (const auto& [a_step, b_step] : {std::pair{1, 1}, {0, 1}, {1, 0}}) {
        const Guarded<> output(kRows * kColumns);
        target->binary(function, {a.data(), kColumns, a_step}, {b.data(), kColumns, b_step}, output.data(), kRows,
                       kColumns);
        Mismatches mismatches;
        for (Index i = 0; i < kRows * kColumns; ++i) {
          const Index row = i - i % kColumns;
          const double expected = reference(function, a[a_step == 1 ? i : row], b[b_step == 1 ? i : row]);
          mismatches.compare(output[i], expected, 2e-7 * std::abs(expected));
        }
        CAPTURE(target->name, EnumNameBinaryFunction(function));
        CHECK(mismatches.first() == kNoMismatch);
      }
    }
  }
}

TEST_CASE("widening is exact for every 16-bit pattern") {
  constexpr Index kCount = 65535;
  const Guarded<std::uint16_t> bits(kCount);
  for (Index i = 0; i < kCount; ++i) bits.data()[i] = static_cast<std::uint16_t>(i);
  const auto decode = [](Index pattern, int fraction_bits) {
    const Index top = (1 << (15 - fraction_bits)) - 1;
    const Index exponent = pattern >> fraction_bits & top;
    const double fraction = std::ldexp(pattern % (1 << fraction_bits), -fraction_bits);
    const double magnitude = exponent == top ? (fraction == 0 ? kInfinity : NAN)
                                             : std::ldexp(fraction + (exponent > 0),
                                                          static_cast<int>(std::max<Index>(exponent, 1) - top / 2));
    return pattern >> 15 == 1 ? -magnitude : magnitude;
  };
  for (const kernels::Kernels* target : kernels::supported_kernels()) {
    for (const auto encoding : {kernels::Encoding::f16, kernels::Encoding::bf16}) {
      const Guarded<> output(kCount);
      target->widen({bits.data(), encoding}, output.data(), kCount);
      Mismatches mismatches;
      for (Index i = 0; i < kCount; ++i)
        mismatches.compare(output[i], decode(i, encoding == kernels::Encoding::f16 ? 10 : 7), 0);
      CAPTURE(target->name, dtype_name(traits_of(encoding).dtype));
      CHECK(mismatches.first() == kNoMismatch);
    }
  }
}

TEST_CASE("row kernels are right for short, odd and long rows") {
  constexpr Index kRows = 3;
  std::mt19937 random(3);
  for (const Index columns : {1, 5, 16, 29, 2051}) {
    const Guarded<> input(kRows * columns, random);
    const RandomEpilogue epilogue(columns, kRows * columns, random);
    // Far from zero, where a plain exponential overflows and a one-pass variance cancels.
    for (Index i = 0; i < columns; ++i) input.data()[i] = input.data()[i] * 40 + 500;
    for (const kernels::Kernels* target : kernels::supported_kernels()) {
      const Guarded<> soft(kRows * columns), log_soft(kRows * columns), standard(kRows * columns), rms(kRows * columns),
          finished(kRows * columns), sums(columns);
      target->softmax(false, input.data(), soft.data(), kRows, columns);
      target->softmax(true, input.data(), log_soft.data(), kRows, columns);
      target->standardize(true, 1e-3F, input.data(), standard.data(), kRows, columns);
      target->standardize(false, 1e-3F, input.data(), rms.data(), kRows, columns);
      target->finish_rows(epilogue.get(), input.data(), finished.data(), kRows, columns);
      target->sum_rows(input.data(), columns, sums.data(), kRows, columns);
      Mismatches mismatches;
      for (Index start = 0; start < kRows * columns; start += columns) {
        double mean = 0, squares = 0, powers = 0;
        for (Index i = start; i < start + columns; ++i) {
          mean += input[i] / static_cast<double>(columns);
          squares += input[i] * input[i] / static_cast<double>(columns);
          powers += std::exp(input[i]);
        }
        for (Index i = start; i < start + columns; ++i) {
          mismatches.compare(soft[i], std::exp(input[i]) / powers, 1e-6 * std::exp(input[i]) / powers);
          mismatches.compare(log_soft[i], input[i] - std::log(powers), 1e-5);
          mismatches.compare(standard[i], (input[i] - mean) / std::sqrt(squares - mean * mean + 1e-3), 1e-5);
          mismatches.compare(rms[i], input[i] / std::sqrt(squares + 1e-3), 1e-6);
          mismatches.compare(finished[i], epilogue.apply(input[i], i - start, i), rounding_bound(std::abs(input[i])));
        }
      }
      for (Index i = 0; i < columns; ++i) {
        mismatches.compare(sums[i], input[i] + input[columns + i] + input[2 * columns + i], rounding_bound(input[i]));
      }
      CAPTURE(target->name, columns);
      CHECK(mismatches.first() == kNoMismatch);
    }
  }
}

TEST_CASE("softmax ignores minus infinity, and spreads NaN over its own row only") {
  for (const kernels::Kernels* target : kernels::supported_kernels()) {
    for (const Index columns : {3, 70}) {
      const std::vector<float> starts = {-kInfinity, 3, 3, 1, NAN, 2, 0, -1e30F, -kInfinity};
      const std::vector<double> expected = {0, 0.5, 0.5, NAN, NAN, NAN, 1, 0, 0};
      std::vector<float> values(3 * columns, -kInfinity);
      for (Index i = 0; i < 9; ++i) values[i / 3 * columns + i % 3] = starts[i];
      target->softmax(false, values.data(), values.data(), 3, columns);
      Mismatches mismatches;
      for (Index i = 0; i < 9; ++i) mismatches.compare(values[i / 3 * columns + i % 3], expected[i], 0);
      CHECK(mismatches.first() == kNoMismatch);
    }
  }
}

TEST_CASE("an epilogue is right on many short rows") {
  constexpr Index kRows = 101;
  std::mt19937 random(7);
  for (const Index columns : {1, 6, 16, 17}) {
    const Guarded<> input(kRows * columns, random);
    const RandomEpilogue epilogue(columns, kRows * columns, random);
    for (const kernels::Kernels* target : kernels::supported_kernels()) {
      const Guarded<> output(kRows * columns);
      target->finish_rows(epilogue.get(), input.data(), output.data(), kRows, columns);
      Mismatches mismatches;
      for (Index i = 0; i < kRows * columns; ++i) {
        mismatches.compare(output[i], epilogue.apply(input[i], i % columns, i), rounding_bound(std::abs(input[i])));
      }
      CAPTURE(target->name, columns);
      CHECK(mismatches.first() == kNoMismatch);
    }
  }
}

}  // namespace
}  // namespace weightmap::test
