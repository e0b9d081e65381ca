#include "tests/support/quantized.h"
#include "schema/graph_generated.h"
#include "tests/runtime/kernels/guarded.h"
#include "tests/support/catch.h"

namespace weightmap::test {
namespace {

struct GuardedMatrix : RandomQuantized {
  Guarded<char> copy;
  kernels::QuantizedMatrix matrix;

  GuardedMatrix(bool in_panels, Index rows, Index columns)
      : RandomQuantized(in_panels, rows, columns),
        copy(std::ssize(bytes)),
        matrix{reinterpret_cast<const std::byte*>(copy.data()), layout} {
    std::copy(bytes.begin(), bytes.end(), copy.begin());
  }
};

struct Window {
  kernels::Range terms;
  kernels::Range columns;
  bool transposed = false;
};

// Any 8 neighbours hold both ends of 256 even steps, and all lie on them. So quantizing loses nothing, and the product
// must be as exact as one in floats.
float value_on_the_steps(Index row, Index k, std::mt19937& random) {
  const int lowest = -static_cast<int>(row * 85 % 256);
  const int code = k % 8 == 0 ? 0 : k % 8 == 1 ? 255 : static_cast<int>(random() % 256);
  return static_cast<float>(lowest + code) * static_cast<float>(1 + row % 3) / 512;
}

// The product of some rows with a window of the matrix. Its input comes in `runs`, with gaps between them.
void check_quantized(const GuardedMatrix& stored, Index rows, const Window& window, Index runs = 1,
                     bool accumulate = false) {
  std::mt19937 random(2);
  const Index depth = window.terms.size();
  const Index columns = window.columns.size();
  const Index run = depth / runs;
  const Index row_stride = window.transposed ? 1 : stored.layout.columns;
  const Index column_stride = window.transposed ? stored.layout.columns : 1;
  const Index first = window.terms.begin * row_stride + window.columns.begin * column_stride;
  const Guarded<> input(rows * runs * (run + 1) - 1);
  const auto at = [&](Index row, Index k) -> float& {
    return input.data()[(row * runs + k / run) * (run + 1) + k % run];
  };
  std::fill(input.begin(), input.end(), NAN);
  for (Index i = 0; i < rows * depth; ++i) at(i / depth, i % depth) = value_on_the_steps(i / depth, i % depth, random);
  const Guarded<> before(rows * columns, random);
  const RandomEpilogue epilogue(columns, rows * columns, random);
  std::vector<double> expected;
  for (Index i = 0; i < rows * columns; ++i) {
    double sum = accumulate ? before[i] - epilogue.bias[i % columns] : 0;
    for (Index k = 0; k < depth; ++k) {
      sum += double{at(i / columns, k)} * stored.values[first + k * row_stride + i % columns * column_stride];
    }
    expected.push_back(epilogue.apply(sum, i % columns, i));
  }

  const Guarded<> output(rows * columns);
  const Guarded<> workspace(kernels::kProductWorkspaceSize);
  const kernels::Product product{
      .input = input.data(),
      .input_rows = kernels::Grid::line(rows, runs * (run + 1)),
      .runs = kernels::Grid::line(runs, run + 1),
      .run_length = run,
      .weights = kernels::Weights{&stored.matrix, kernels::Encoding::int8, row_stride, column_stride}.advanced(first),
      .columns = columns,
      .output = output.data(),
      .output_rows = kernels::Grid::line(rows, columns),
      .epilogue = epilogue.get(),
      .accumulate = accumulate};
  for (const kernels::Kernels* target : kernels::supported_kernels()) {
    std::copy(before.begin(), before.end(), output.begin());
    for (const kernels::Range some : {kernels::Range{0, columns / 5}, {columns / 5, columns}}) {
      if (some.size() > 0) target->product(product, {0, rows}, some, workspace.data());
    }
    Mismatches mismatches;
    for (Index i = 0; i < rows * columns; ++i)
      mismatches.compare(output[i], expected[i], rounding_bound(static_cast<double>(depth) / 4));
    CAPTURE(target->name, rows, depth, columns, first, runs);
    CHECK(mismatches.first() == kNoMismatch);
  }
}

TEST_CASE("an integer product is right for every tile, band and block") {
  const GuardedMatrix stored(true, 43, 117);
  for (const Index rows : {1, 2, 3, 4, 5, 6, 7, 13, 16, 19, 61, 130})
    check_quantized(stored, rows, {{0, 43}, {0, 117}});
  for (const Index columns : {1, 16, 64})
    for (const Index rows : {7, 18}) check_quantized(GuardedMatrix(true, 540, columns), rows, {{0, 540}, {0, columns}});
}

TEST_CASE("an integer product takes any window of the matrix, patches, and earlier sums") {
  const GuardedMatrix stored(true, 601, 99);
  check_quantized(stored, 3, {{245, 530}, {21, 90}});
  check_quantized(stored, 8, {{256, 512}, {32, 96}}, 1, true);
  check_quantized(stored, 8, {{1, 601}, {5, 8}}, 6, true);
  check_quantized(stored, 17, {{1, 601}, {5, 40}}, 6, true);
}

TEST_CASE("a product widens 8-bit weights that lie in rows or are read transposed") {
  for (const bool in_panels : {true, false}) {
    const GuardedMatrix stored(in_panels, 70, 45);
    check_quantized(stored, 9, {{2, 45}, {3, 70}, true});
    check_quantized(stored, 1, {{0, 70}, {1, 45}});
  }
}

TEST_CASE("an integer product is within half a step of each input, and keeps a row that is not finite to itself") {
  constexpr Index kDepth = 300, kColumns = 20;
  const GuardedMatrix stored(true, kDepth, kColumns);
  const std::vector<float> sizes = {1, 0, 1e-30F, 1e30F, NAN, INFINITY, 1e-3F};
  const Index rows = std::ssize(sizes);
  std::mt19937 random(3);
  const Guarded<> input(rows * kDepth, random);
  for (Index i = 0; i < rows * kDepth; ++i) {
    if (std::isfinite(sizes[i / kDepth]) || i % kDepth == 7) input.data()[i] *= sizes[i / kDepth];
  }
  const Guarded<> output(rows * kColumns);
  const Guarded<> workspace(kernels::kProductWorkspaceSize);
  for (const kernels::Kernels* target : kernels::supported_kernels()) {
    target->product({.input = input.data(),
                     .input_rows = kernels::Grid::line(rows, kDepth),
                     .run_length = kDepth,
                     .weights = {&stored.matrix, kernels::Encoding::int8, kColumns},
                     .columns = kColumns,
                     .output = output.data(),
                     .output_rows = kernels::Grid::line(rows, kColumns)},
                    {0, rows}, {0, kColumns}, workspace.data());
    Mismatches mismatches;
    for (Index i = 0; i < rows * kColumns; ++i) {
      double sum = 0, magnitude = 0;
      for (Index k = 0; k < kDepth; ++k) {
        sum += input[i / kColumns * kDepth + k] * stored.values[k * kColumns + i % kColumns];
        magnitude += std::abs(stored.values[k * kColumns + i % kColumns]);
      }
      mismatches.compare(output[i], std::isfinite(sum) ? sum : NAN, magnitude * sizes[i / kColumns] / 255);
    }
    CAPTURE(target->name);
    CHECK(mismatches.first() == kNoMismatch);
  }
}

TEST_CASE("any stretch of 8-bit weights widens to its values") {
  for (const bool in_panels : {true, false}) {
    const GuardedMatrix stored(in_panels, 261, 37);
    REQUIRE(stored.layout.size() == std::ssize(stored.bytes));
    for (const kernels::Kernels* target : kernels::supported_kernels()) {
      for (const Index first : {0, 5, 37 * 255 + 16}) {
        const Index count = std::ssize(stored.values) - first;
        const Guarded<> output(count);
        target->widen(kernels::Weights{&stored.matrix, kernels::Encoding::int8}.advanced(first), output.data(), count);
        CHECK(std::equal(output.begin(), output.end(), stored.values.begin() + first));
      }
    }
  }
}

}  // namespace
}  // namespace weightmap::test
