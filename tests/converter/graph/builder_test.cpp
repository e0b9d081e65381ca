#include "converter/src/operators/network.h"
#include "converter/src/operators/shape_arithmetic.h"
#include "converter/src/operators/shaping.h"
#include "converter/src/operators/slicing.h"
#include "tests/converter/graph/sketch.h"
#include "tests/support/catch.h"

namespace weightmap::converter::lowering {
namespace {

using test::Sketch;

TEST_CASE("what no output needs is left out, and its tensors are marked unused") {
  Sketch sketch({test::counting("kernel", {3, 2}), test::counting("spare", {2})});
  const Value y = dense(sketch.graph.input("x", DType::f32, {-1, 3}), sketch.graph.stored(0), {});
  unary(y + sketch.graph.stored(1), UnaryFunction::exp);
  sketch.finish(unary(y, UnaryFunction::tanh));
  CHECK(sketch.text() == "Dense(x, kernel) -> %2\nUnary(%2) { function: tanh } -> y\n");
  CHECK(sketch.version() == 1);
  CHECK(sketch.lowered.uses[0].access == TensorAccess::whole);
  CHECK(sketch.lowered.uses[1].access == TensorAccess::unused);
}

TEST_CASE("constants keep their type and can be read back") {
  Sketch sketch({tensor_holding(Integers{7, std::int64_t{1} << 60}, {2}), tensor_holding(std::vector{0.5, 2.0}, {2})});
  const Value ints = sketch.graph.stored(0);
  CHECK(ints.dtype == DType::i64);
  CHECK(integers_in(ints) == Integers{7, std::int64_t{1} << 60});
  const Value floats = sketch.graph.stored(1);
  CHECK(sketch.graph.read(floats * floats + 1) == std::vector{1.25, 5.0});
  const Value x = sketch.graph.input("x", DType::f32, {-1, 2});
  CHECK(sketch.graph.read(as_float(subscript(shape_of(x), {Subscript::at(1)}))) == std::vector{2.0});
  CHECK_FALSE(sketch.graph.can_read(x + floats));
  CHECK_THROWS_WITH(sketch.graph.read(shape_of(x)), test::mentions("depends on the input"));
}

TEST_CASE("an integer past 32 bits is refused only if its data is needed") {
  Sketch sketch({tensor_holding(Integers{std::int64_t{1} << 40}, {1})});
  const Value x = sketch.graph.input("x", DType::i32, {-1});
  SECTION("as a bound") {
    CHECK(sketch.finish(slice_axis(x, 0, {1, lengths_in(sketch.graph.stored(0))[0]})).outline() == "Slice(x) -> y\n");
  }
  SECTION("as data") { CHECK_THROWS_WITH(sketch.finish(x + sketch.graph.stored(0)), test::mentions("32 bits")); }
}

TEST_CASE("an empty value may be joined, but not computed") {
  Sketch sketch;
  const Value x = sketch.graph.input("x", DType::f32, {-1, 3});
  const Value empty = slice_axis(x, 1, {3});
  SECTION("joined") { CHECK(sketch.finish(concatenate({empty, x}, 1)).outline() == "x -> y\n"); }
  SECTION("computed") { CHECK_THROWS_WITH(sketch.finish(empty), test::mentions("would be empty")); }
}

TEST_CASE("arithmetic on constants is folded") {
  Sketch sketch({test::counting("variance", {3})});
  const Value x = sketch.graph.input("x", DType::f32, {-1, 3});
  const Value variance = sketch.graph.stored(0);
  sketch.finish(x - unary(unary(variance, UnaryFunction::square), UnaryFunction::negate) * 2);
  CHECK(sketch.outline() == "Binary(x, [-0 -2 -8]) -> y\n");
  CHECK(sketch.lowered.uses[0].access == TensorAccess::unused);
}

TEST_CASE("a constant that cannot be computed is a refusal, which leaves the weights") {
  Sketch sketch({test::counting("table", {3})});
  const Value missing = gather(sketch.graph.stored(0), sketch.graph.scalar(3, DType::i32), 0, false);
  try {
    sketch.finish(sketch.graph.input("x", DType::f32, {-1}) + missing);
    FAIL("it was folded");
  } catch (const Error& error) {
    CHECK(error.code() == ErrorCode::unsupported);
  }
}

TEST_CASE("folding neither copies a weight that can be read in place, nor swells the container") {
  Sketch sketch({test::counting("kernel", {600, 200})});
  const Value x = sketch.graph.input("x", DType::f32, {-1, 200});
  const Value kernel = sketch.graph.stored(0);
  SECTION("rows of a weight") {
    CHECK(sketch.finish(dense(x, slice_axis(kernel, 0, {400}), {})).outline() ==
          "Slice(kernel) -> %2\nDense(x, %2) -> y\n");
  }
  SECTION("a large fill") {
    const Value filled = full({1000, 200}, sketch.graph.scalar(1) + 1);
    CHECK(sketch.finish(concatenate({x, filled}, 0)).outline() == "Tile([2]) -> %2\nConcat(x, %2) -> y\n");
  }
  SECTION("a large transposition, which is folded") {
    const Value y = transpose(kernel, {1, 0}) + reduce(ReduceFunction::sum, x, {0, 1});
    CHECK(sketch.finish(y).outline() == "Reduce(x) -> %1\nBinary(constant(200, 600), %1) -> y\n");
    CHECK(read_numbers(sketch.lowered.derived.at(0)).at(1) == 200);
  }
}

TEST_CASE("the same operation on the same constants is made once") {
  Sketch sketch({test::counting("kernel", {4, 4})});
  const Value first = slice_axis(sketch.graph.stored(0), 1, {0, 2});
  CHECK(slice_axis(sketch.graph.stored(0), 1, {0, 2}).id == first.id);
  CHECK(slice_axis(sketch.graph.stored(0), 1, {2, 4}).id != first.id);
}

}  // namespace
}  // namespace weightmap::converter::lowering
