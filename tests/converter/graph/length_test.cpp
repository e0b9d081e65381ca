#include "converter/src/graph/length.h"

#include <random>

#include "converter/src/operators/arithmetic.h"
#include "converter/src/operators/network.h"
#include "converter/src/operators/shape_arithmetic.h"
#include "converter/src/operators/shaping.h"
#include "converter/src/operators/slicing.h"
#include "tests/converter/graph/sketch.h"
#include "tests/support/catch.h"

namespace weightmap::converter::lowering {
namespace {

using schema::TermKind;
using test::Sketch;

/// The length of an axis as a model computes it: `shape(x)[axis]`.
Value axis_of(const Value& x, std::int64_t axis) { return subscript(shape_of(x), {Subscript::at(axis)}); }
Length only(const Value& value) { return lengths_in(value).at(0); }

std::optional<std::int64_t> with_axes(const Length& length, const Integers& axes) {
  const Length::Term* term = length.term();
  if (term == nullptr) return length.known();
  if (term->kind == TermKind::axis) return axes[term->axis];
  const auto left = with_axes(term->left, axes);
  const auto right = with_axes(term->right, axes);
  return left && right ? Length::combine(term->kind, *left, *right).known() : std::nullopt;
}

TEST_CASE("lengths are simplified, so that equal ones are known to be") {
  const Length n = Length::symbol(0, 1, {});
  const Length m = Length::symbol(0, 2, {});
  CHECK((n + 1 - 1) == n);
  CHECK((2 * n * 3).text() == "(%0.1 * 6)");
  CHECK(floor_divide(n * 6 * m, m * 3) == n * 2);
  CHECK((n + 3 - n) == 3);
  CHECK(floor_divide(n, 2).text() == "(%0.1 // 2)");
  CHECK(floor_divide(-7, 2) == -4);
  CHECK(maximum(n, 1) == n);
  CHECK(n != m);
  CHECK((Length::symbol(0, 1, 7) * 2 + m).pinned() == m + 14);
  CHECK((Length(INT64_MAX) + 1).is_opaque());
  CHECK(floor_divide(1, 0).is_opaque());
  CHECK(Length::opaque() != Length::opaque());
}

TEST_CASE("simplifying never changes the value of a length") {
  std::mt19937 random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    const Integers axes{1 + std::int64_t(random() % 9), 1 + std::int64_t(random() % 9)};
    std::vector<std::pair<Length, Length>> terms{{Length::symbol(0, 0, {}), axes[0]},
                                                 {Length::symbol(0, 1, {}), axes[1]}};
    for (const std::int64_t number : {std::int64_t(random() % 9) - 4, std::int64_t(random() % 4)})
      terms.emplace_back(number, number);
    for (int step = 0; step < 6; ++step) {
      const auto kind = static_cast<TermKind>(2 + random() % 6);
      const auto [a, a_value] = terms[random() % terms.size()];
      const auto [b, b_value] = terms[random() % terms.size()];
      const Length expected = Length::combine(kind, a_value, b_value);
      const Length found = Length::combine(kind, a, b);
      if (expected.is_opaque() || found.is_opaque()) continue;
      if (with_axes(found, axes) != expected.known()) FAIL(a.text() << " and " << b.text() << " gave " << found.text());
      terms.emplace_back(found, expected);
    }
  }
  SUCCEED();
}

TEST_CASE("a table is cut to the length of an input") {
  Sketch sketch({test::counting("positions", {5})});
  const Value x = sketch.graph.input("x", DType::f32, {-1, -1});
  sketch.finish(x + subscript(sketch.graph.stored(0), {Subscript::between({}, only(axis_of(x, 1)), 1)}));
  CHECK(sketch.outline() == "Lengths(x) -> %1\nSlice(positions, %1) -> %3\nBinary(x, %3) -> y\n");
  CHECK(sketch.version() == 2);
  CHECK(sketch.run({1, 3}) == "(1, 3) 0 2 4");
  CHECK(sketch.run({2, 2}) == "(2, 2) 0 2 2 4");
}

TEST_CASE("a difference and a quotient of a length serve as bounds") {
  Sketch sketch;
  const Value x = sketch.graph.input("x", DType::f32, {-1, -1});
  const Value n = axis_of(x, 1);
  const Length half = only(binary(BinaryFunction::floor_divide, n, 2));
  sketch.finish(slice_axis(x, 1, {half, only(binary(BinaryFunction::subtract, n, 1))}));
  CHECK(sketch.run({1, 5}) == "(1, 2) 2 3");
  CHECK(sketch.run({1, 8}) == "(1, 3) 4 5 6");
}

TEST_CASE("a length that is halved by way of floats is still an expression") {
  Sketch sketch;
  const Value x = sketch.graph.input("x", DType::f32, {-1, -1});
  const Length half = only(cast(as_float(axis_of(x, 1)) * 0.5, DType::i32));
  sketch.finish(pad(x, {0, half}, {0, 0}));
  CHECK(sketch.run({1, 3}) == "(1, 4) 0 0 1 2");
}

TEST_CASE("a gather and a product of a shape reshape within version 1") {
  Sketch sketch;
  const Value x = sketch.graph.input("x", DType::f32, {-1, -1, 2});
  const Value leading = gather(shape_of(x), sketch.graph.integers({0, 1}, {2}), 0, false);
  const Value rows = reduce(ReduceFunction::product, leading, {0});
  sketch.finish(reshape(x, lengths_in(stack({rows, axis_of(x, 2)}, 0))));
  CHECK(sketch.outline() == "Reshape(x) -> y\n");
  CHECK(sketch.version() == 1);
  CHECK(sketch.run({2, 1, 2}) == "(2, 2) 0 1 2 3");
}

TEST_CASE("two computed lengths in one reshape need version 2") {
  Sketch sketch;
  const Value x = sketch.graph.input("x", DType::f32, {-1, -1, -1});
  sketch.finish(reshape(x, {Length(x, 0) * Length(x, 1), floor_divide(Length(x, 2), 2), 2}));
  CHECK(sketch.version() == 2);
  CHECK(sketch.run({1, 2, 2}) == "(2, 1, 2) 0 1 2 3");
  CHECK_THROWS_WITH(sketch.run({1, 2, 3}), test::mentions("cannot reshape"));
}

TEST_CASE("a broadcast or a tile by the batch size keeps to version 1") {
  Sketch sketch({test::counting("token", {1, 2})});
  const Value x = sketch.graph.input("x", DType::f32, {-1, 1});
  const Value token = sketch.graph.stored(0);
  const Value tiled = reshape(tile(token, {1, Length(x, 0)}), {Length(x, 0), 2});
  sketch.finish(concatenate({broadcast_to(token, {Length(x, 0), 2}), x, tiled}, 1));
  CHECK(sketch.version() == 1);
  CHECK(sketch.run({2, 1}) == "(2, 5) 0 1 0 0 1 0 1 1 0 1");
}

TEST_CASE("lengths as data, and counting up to one") {
  Sketch sketch;
  const Value x = sketch.graph.input("x", DType::f32, {-1, -1});
  const Length n(x, 1);
  sketch.finish(concatenate({shape_of(x) * 3, range(sketch.graph, n, 0, -2), range(sketch.graph, 0, 2, 1)}, 0));
  CHECK(sketch.run({2, 5}) == "(7,) 6 15 5 3 1 0 1");
}

TEST_CASE("a declared length stays free to change only where the graph could be streamed") {
  Sketch sketch;
  const Value x = sketch.graph.input("x", DType::f32, {-1, 4});
  CHECK(sketch.finish(x / as_float(axis_of(x, 1))).outline() == "Binary(x, 4) -> y\n");
}

TEST_CASE("a shape that depends on an input's elements is refused") {
  Sketch sketch;
  const Value x = sketch.graph.input("x", DType::i32, {-1});
  const Length count = only(reduce(ReduceFunction::maximum, x, {0}));
  CHECK_THROWS_WITH(tile(x, {count}), test::mentions("computed from the input's values"));
}

TEST_CASE("a length does not keep alive the operation that first had it") {
  Sketch sketch;
  const Value x = sketch.graph.input("x", DType::f32, {-1, -1});
  const Value unused = unary(x, UnaryFunction::exp);
  CHECK(sketch.finish(reshape(x, {Length(unused, 1), Length(unused, 0)})).outline() == "Reshape(x) -> y\n");
}

}  // namespace
}  // namespace weightmap::converter::lowering
