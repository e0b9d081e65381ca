#include <numeric>

#include "tests/runtime/kernels/guarded.h"
#include "tests/support/catch.h"

namespace weightmap::test {
namespace {

TEST_CASE("a transposition of any size moves bits, and leaves the gaps between rows alone") {
  const Index rows = GENERATE(1, 2, 3, 4, 9, 16, 37);
  const Index columns = GENERATE(1, 2, 3, 5, 16, 35);
  const Index input_gap = GENERATE(0, 2), output_gap = GENERATE(0, 1);
  const Index input_stride = columns + input_gap, output_stride = rows + output_gap;
  const Guarded<std::uint32_t> input(rows * input_stride - input_gap);
  std::iota(input.begin(), input.end(), 0x7F800001U);  // Signalling NaNs, which arithmetic would change.
  std::vector<std::uint32_t> expected(columns * output_stride - output_gap);
  for (Index i = 0; i < rows * columns; ++i) {
    expected[i % columns * output_stride + i / columns] = input.data()[i / columns * input_stride + i % columns];
  }
  for (const kernels::Kernels* target : kernels::supported_kernels()) {
    const Guarded<std::uint32_t> output(std::ssize(expected));
    target->transpose(reinterpret_cast<const float*>(input.data()), input_stride,
                      reinterpret_cast<float*>(output.data()), output_stride, rows, columns);
    CAPTURE(target->name, rows, columns, input_gap, output_gap);
    CHECK(std::equal(expected.begin(), expected.end(), output.begin()));
  }
}

TEST_CASE("a blend is the weighted sum of its cells") {
  const kernels::Blend blend{{4, 0, 2, 2}, {0.75F, -0.25F, 0.125F, 0.375F}, GENERATE(1, 2, 4)};
  const Index columns = GENERATE(1, 3, 16, 21);
  constexpr Index kRows = 3, kCells = 5;
  std::mt19937 random(1);
  const Guarded<> input(kRows * kCells * columns, random);
  for (const kernels::Kernels* target : kernels::supported_kernels()) {
    const Guarded<> output((2 * kRows - 1) * columns);
    target->blend(blend, input.data(), kCells * columns, output.data(), 2 * columns, kRows, columns);
    Mismatches mismatches;
    for (Index i = 0; i < (2 * kRows - 1) * columns; ++i) {
      const Index row = i / columns;
      double sum = 0;
      for (int tap = 0; row % 2 == 0 && tap < blend.count; ++tap) {
        sum += blend.weights[tap] * input[(row / 2 * kCells + blend.cells[tap]) * columns + i % columns];
      }
      mismatches.compare(output[i], sum, 3e-7);
    }
    CAPTURE(target->name, columns, blend.count);
    CHECK(mismatches.first() == kNoMismatch);
  }
}

}  // namespace
}  // namespace weightmap::test
