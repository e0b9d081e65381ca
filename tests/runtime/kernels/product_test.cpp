#include "schema/graph_generated.h"
#include "tests/runtime/kernels/guarded.h"
#include "tests/support/catch.h"

namespace weightmap::test {
namespace {

using kernels::Grid;

Index offset_of(const Grid& grid, Index point) {
  Index offset = 0;
  for (int axis = 3; axis >= 0; point /= grid.lengths[axis--])
    offset += point % grid.lengths[axis] * grid.strides[axis];
  return offset;
}

Index last_offset(const Grid& grid) { return offset_of(grid, grid.size() - 1); }

// Fills in the arrays of `product`, and checks it on every target, computed in two by two parts or whole.
template <typename Element = float>
void check_product(kernels::Product product, bool in_parts = false, double share_of_zeros = 0) {
  std::mt19937 random(1);
  const Index rows = product.input_rows.size();
  const Index columns = product.columns;
  const Index depth = product.depth();
  const auto weight_at = [&](Index k, Index n) {
    return k * product.weights.row_stride + n * product.weights.column_stride;
  };
  const Index outputs = last_offset(product.output_rows) + columns;
  const Guarded<> input(last_offset(product.input_rows) + last_offset(product.runs) + product.run_length, random);
  for (float& value : input) value = std::bernoulli_distribution(share_of_zeros)(random) ? 0 : value;
  const Guarded<Element> weights(weight_at(depth - 1, columns - 1) + 1, random);
  const Guarded<> before(outputs, random);
  const RandomEpilogue epilogue(columns, outputs, random);
  const Guarded<> workspace(kernels::kWorkspaceSize);

  std::vector<double> expected(before.begin(), before.end());
  std::vector<double> bounds(outputs);
  std::vector<double> row(depth);
  for (Index m = 0; m < rows; ++m) {
    for (Index k = 0; k < depth; ++k) {
      row[k] = input[offset_of(product.input_rows, m) + offset_of(product.runs, k / product.run_length) +
                     k % product.run_length];
    }
    for (Index n = 0; n < columns; ++n) {
      const Index offset = offset_of(product.output_rows, m) + n;
      double sum = product.accumulate ? before[offset] - epilogue.bias[n] : 0;
      double magnitude = 0;
      for (Index k = 0; k < depth; ++k) {
        const double term = row[k] * weights[weight_at(k, n)];
        sum += term;
        magnitude += std::abs(term);
      }
      expected[offset] = -epilogue.apply(sum, n, offset);
      bounds[offset] = rounding_bound(magnitude);
    }
  }

  const Guarded<> output(outputs);
  product.input = input.data();
  product.weights.data = weights.data();
  product.weights.encoding = *kernels::find_encoding(dtype_of<Element>());
  product.output = output.data();
  product.epilogue = epilogue.get();
  product.epilogue.activation = {schema::UnaryFunction::negate};
  const Index row_cut = in_parts ? rows / 2 : 0;
  const Index column_cut = in_parts && columns > 16 ? columns / 3 : 0;
  for (const kernels::Kernels* target : kernels::supported_kernels()) {
    std::copy(before.begin(), before.end(), output.begin());
    for (const kernels::Range some_rows : {kernels::Range{0, row_cut}, {row_cut, rows}}) {
      for (const kernels::Range some_columns : {kernels::Range{0, column_cut}, {column_cut, columns}}) {
        if (some_rows.size() > 0 && some_columns.size() > 0)
          target->product(product, some_rows, some_columns, workspace.data());
      }
    }
    Mismatches mismatches;
    for (Index i = 0; i < outputs; ++i) mismatches.compare(output[i], expected[i], bounds[i]);
    CAPTURE(target->name, rows, depth, columns);
    CHECK(mismatches.first() == kNoMismatch);
  }
}

kernels::Product matrices(Index rows, Index depth, Index columns) {
  return {.input_rows = Grid::line(rows, depth),
          .run_length = depth,
          .weights = {.row_stride = columns},
          .columns = columns,
          .output_rows = Grid::line(rows, columns)};
}

TEST_CASE("a product is right for every tile height and width") {
  for (Index rows = 1; rows <= 17; ++rows) {
    for (const Index columns : {1, 3, 4, 7, 8, 15, 16, 17, 33, 48, 63, 64, 65, 131})
      check_product(matrices(rows, 11, columns));
  }
  check_product(matrices(9, 1, 20));
}

TEST_CASE("a product is right across blocks and bands") {
  check_product(matrices(1, 1031, 203));
  check_product(matrices(7, 101, 1301));
  check_product(matrices(7, 1301, 67));
  check_product(matrices(37, 263, 277), true);
  check_product(matrices(601, 530, 5));
}

TEST_CASE("a product of few rows is right where inputs are zero") {
  for (const Index rows : {1, 2, 3}) {
    kernels::Product product = matrices(rows, 1301, 21);
    product.finite_weights = true;
    for (const double zeros : {0.5, 0.95, 1.0}) check_product(product, false, zeros);
  }
}

TEST_CASE("a product of few columns is right for every way to share its lanes") {
  for (const Index columns : {1, 2, 3, 4, 5, 8, 9, 16}) {
    for (const Index channels : {1, 2, 4, 8, 16}) {
      check_product(matrices(77, 3 * channels, columns), true);
      const Index line = 31 * channels;
      kernels::Product patches = matrices(2 * 3 * 29, 9 * channels, columns);
      patches.input_rows = {{2, 1, 3, 29}, {5 * line, 0, line, channels}};
      patches.runs = Grid::line(3, line);
      patches.run_length = 3 * channels;
      check_product(patches, true);
    }
    check_product<BFloat16>(matrices(33, 8, columns));
    kernels::Product transposed = matrices(40, 12, columns);
    transposed.weights = {.row_stride = 1, .column_stride = 12};
    check_product(transposed);
  }
}

TEST_CASE("a product of few rows reads transposed weights where they lie") {
  for (const Index rows : {1, 2, 5, 32}) {
    for (const Index columns : {1, 4, 23}) {
      kernels::Product product = matrices(rows, 8 * rows + 37, columns);
      product.weights = {.row_stride = 1, .column_stride = product.run_length};
      check_product(product, true);
      check_product<Float16>(product);
      product.accumulate = true;
      check_product<BFloat16>(product);
    }
  }
}

TEST_CASE("a product widens 16-bit weights") {
  for (const Index rows : {1, 2, 3, 5, 13}) {
    for (const Index columns : {1, 13, 64, 141}) {
      check_product<Float16>(matrices(rows, 37, columns));
      check_product<BFloat16>(matrices(rows, 37, columns));
    }
  }
}

TEST_CASE("a product reads transposed weights") {
  for (const Index rows : {1, 9}) {
    kernels::Product product = matrices(rows, 19, 70);
    product.weights = {.row_stride = 1, .column_stride = 19};
    check_product(product);
    check_product<Float16>(product, true);
  }
}

TEST_CASE("a product accumulates into scattered rows and leaves the gaps alone") {
  for (const Index rows : {1, 2, 3, 11}) {
    kernels::Product product = matrices(rows, 45, 83);
    product.output_rows = Grid::line(rows, 100);
    product.accumulate = true;
    product.bottom_up = true;
    check_product(product);
  }
}

TEST_CASE("a product reads patches of an image in place") {
  for (const Index channels : {1, 3, 70}) {
    const Index line = 9 * channels;
    kernels::Product product = matrices(2 * 3 * 4, 9 * channels, 21);
    product.input_rows = {{2, 1, 3, 4}, {7 * line, 0, 2 * line, 2 * channels}};
    product.runs = Grid::line(3, line);
    product.run_length = 3 * channels;
    check_product(product);
    check_product(product, true);
  }
}

}  // namespace
}  // namespace weightmap::test
