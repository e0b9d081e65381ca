#include "converter/src/operators/activations.h"
#include "converter/src/operators/formulas.h"
#include "tests/converter/graph/rewritten.h"

namespace weightmap::converter::lowering {
namespace {

using F = UnaryFunction;
using B = BinaryFunction;

std::string steps_of(const Rewritten::Formula& formula) { return Rewritten({3, 8}, formula).steps(); }
bool stays(const Rewritten::Formula& formula) { return Rewritten({3, 8}, formula).unchanged(); }

Value rectified(const Value& x) { return clip(x, 0, kInfinity); }
Value cube(const Value& x) { return binary(B::power, x, 3); }

TEST_CASE("arithmetic that changes nothing is dropped") {
  CHECK(steps_of([](auto x) { return unary((x * 1 + 0 - number(x, 0)) / number(x, 1), F::exp); }) == "exp");
  CHECK(steps_of([](auto x) { return unary(unary(unary(x, F::negate), F::negate), F::exp); }) == "exp");
  CHECK(stays([](auto x) { return number(x, 0) - x; }));
  CHECK(stays([](auto x) { return x * 1.000001; }));
  CHECK(stays([](auto x) { return x * 0; }));
  CHECK(stays([](auto x) { return x * x.graph->literal(std::vector{1.0}, {1, 1, 1}); }));
}

TEST_CASE("softmax needs no small offset") {
  CHECK(steps_of([](auto x) { return softmax(x + 1e-9, {-1}); }) == "Softmax");
  CHECK(stays([](auto x) { return softmax(x + -1e9, {-1}); }));
  CHECK(stays([](auto x) { return softmax(x + weight(x, {8}), {-1}); }));
}

TEST_CASE("an integer past 32 bits is refused by the name of its reader") {
  test::Sketch sketch({tensor_holding(Integers{std::int64_t{1} << 40}, {})});
  const Value x = sketch.graph.input("x", DType::i32, {-1});
  const Value large = sketch.graph.stored(0);
  sketch.graph.set_layer("offset");
  CHECK_THROWS_WITH(sketch.finish(x + large), test::mentions("'offset'"));
}

TEST_CASE("bounds become one clip") {
  const Rewritten bounded({3, 8}, [](auto x) { return clamp(rectified(x), number(x, 0), number(x, 2)); });
  CHECK(bounded.after.text == "Unary(x) { function: clip, beta: 2.0 } -> y\n");
  CHECK(steps_of([](auto x) { return clip(clip(x, 1, 2), -3, -1); }) == "clip");
  CHECK(steps_of([](auto x) { return clamp(x, number(x, 2), number(x, 1)); }) == "clip");
  CHECK(stays([](auto x) { return binary(B::minimum, x, weight(x, {8})); }));
  CHECK(stays([](auto x) { return binary(B::minimum, x, std::nan("")); }));
  CHECK(stays([](auto x) { return binary(B::maximum, cast(x, DType::i32), 1); }));
  CHECK(stays([](auto x) {
    const Value shared = rectified(x);
    return clip(shared, -1, 2) + shared;
  }));
  // The square root of a negative number is NaN, which a bound must pass on.
  CHECK(steps_of([](auto x) { return binary(B::minimum, number(x, 1), unary(x, F::sqrt)); }) == "sqrt clip");
}

TEST_CASE("small powers become plain functions") {
  CHECK(steps_of([](auto x) { return binary(B::power, x, 2); }) == "square");
  CHECK(steps_of(cube) == "square multiply");
  CHECK(steps_of([](auto x) { return binary(B::power, x, 0.5); }) == "sqrt");
  CHECK(steps_of([](auto x) { return number(x, 1) / binary(B::power, x, 0.5); }) == "rsqrt");
  CHECK(stays([](auto x) { return binary(B::power, x, 2.5); }));
  CHECK(stays([](auto x) { return binary(B::power, number(x, 2), x); }));
}

TEST_CASE("equal operations are computed once") {
  CHECK(steps_of([](auto x) { return unary(x + 2, F::sin) - unary(x + 2, F::sin); }) == "add sin subtract");
  CHECK(stays([](auto x) { return (x + 2) * (x + 3); }));
  CHECK(stays([](auto x) { return clip(x, 0, 1) - clip(x, 0, 2); }));
  CHECK(stays([](auto x) { return slice_axis(x, 1, {0, 4}) - slice_axis(x, 1, {4, 8}); }));
}

TEST_CASE("GELU is recognised in each spelling") {
  const double root_two = std::sqrt(2.0);
  CHECK(steps_of([&](auto x) { return x * 0.5 * (unary(x / number(x, root_two), F::erf) + 1); }) == "gelu");
  CHECK(steps_of([&](auto x) { return x * (unary(x * (1 / root_two), F::erf) + 1) / number(x, 2); }) == "gelu");
  const auto by_erfc = [](const Value& x) {
    return x * 0.5 * unary(unary(x, F::negate) * 0.7071067690849304, F::erfc);
  };
  const Rewritten complement({3, 8}, by_erfc);
  CHECK(complement.steps() == "gelu");
  CHECK(complement.after.version == 1);
  CHECK(steps_of([&](auto x) { return by_erfc(by_erfc(x * 2 + 1)); }) == "multiply add gelu gelu");
  CHECK(steps_of([](auto x) { return x * ((unary((x + cube(x) * 0.044715) * 0.7978845608, F::tanh) + 1) * 0.5); }) ==
        "gelu_tanh");
  CHECK(steps_of([](auto x) { return x * 0.5 * (unary(x * 0.7978845608 * (x * 0.044715 * x + 1), F::tanh) + 1); }) ==
        "gelu_tanh");
}

TEST_CASE("what only resembles GELU is left alone") {
  CHECK(stays([](auto x) { return x * 0.5 * (unary(x * 0.7071, F::erf) + 1); }));
  CHECK(stays([](auto x) { return x * 0.4 * (unary(x * 0.70710678, F::erf) + 1); }));
  CHECK(stays([](auto x) { return x * 0.5 * unary(x * 0.70710678, F::erfc); }));
  CHECK(stays([](auto x) { return unary(x, F::sin) * 0.5 * (unary(x * 0.70710678, F::erf) + 1); }));
  CHECK(stays([](auto x) {
    return x * x.graph->literal(std::vector{0.5}, {1, 1, 1}) * (unary(x * 0.70710678, F::erf) + 1);
  }));
  CHECK_FALSE(Rewritten({3, 8}, [](auto x) {
                return x * 0.5 * (unary((x + cube(x) * 0.0447) * 0.7978845608, F::tanh) + 1);
              }).has("gelu"));
  CHECK(stays([](auto x) {
    const Value gate = unary(x * 0.70710678, F::erf) + 1;
    return concatenate({x * 0.5 * gate, gate}, 1);
  }));
}

TEST_CASE("swish, mish and their hard forms are recognised") {
  CHECK(steps_of([](auto x) { return unary(x, F::sigmoid) * x; }) == "silu");
  CHECK(steps_of([](auto x) { return x * unary(x * 1, F::sigmoid); }) == "silu");
  CHECK(steps_of([](auto x) { return x * unary(unary(x, F::softplus), F::tanh); }) == "mish");
  CHECK(steps_of([](auto x) { return clip(x + 3, 0, 6) / number(x, 6); }) == "hard_sigmoid");
  CHECK(steps_of([](auto x) { return clamp(x * 0.2 + 0.5, number(x, 0), number(x, 1)); }) == "hard_sigmoid");
  CHECK(steps_of([](auto x) { return x * (clip(x + 3, 0, 6) * (1.0 / 6)); }) == "hard_silu");
  CHECK(steps_of([](auto x) { return x * clip(x + 3, 0, 6) / number(x, 6); }) == "hard_silu");
  CHECK(stays([](auto x) { return x * unary(x * 1.702, F::sigmoid); }));
  CHECK(stays([](auto x) { return x * unary(unary(x, F::softsign), F::tanh); }));
  CHECK(stays([](auto x) { return clip(x + 3, 0, 6) * 0.1667; }));
  CHECK(stays([](auto x) { return clip(x, 0, 1); }));
  CHECK(Rewritten(
            {3, 8}, [](auto x) { return clip((x + -1e5) * 0.3, 0, 1); }, 1, 1e5)
            .difference() < 1e-6);
}

TEST_CASE("leaky ReLU is recognised") {
  CHECK(steps_of([](auto x) { return binary(B::maximum, x * 0.2, x); }) == "leaky_relu");
  CHECK(steps_of([](auto x) { return clip(x, 0, 2) - rectified(unary(x, F::negate)) * 0.3; }) == "leaky_relu");
  CHECK(steps_of([](auto x) { return rectified(x) + binary(B::minimum, x, 0) * 0.1; }) == "leaky_relu");
  CHECK(steps_of([](auto x) { return x * 0.6 + unary(x, F::abs) * 0.4; }) == "leaky_relu");
  CHECK(stays([](auto x) { return binary(B::maximum, x * 2, x); }));
  CHECK(stays([](auto x) { return binary(B::maximum, x * -0.2, x); }));
  CHECK(stays([](auto x) { return clip(x, 1, 2) - rectified(unary(x, F::negate)) * 0.3; }));
  CHECK(stays([](auto x) { return rectified(x) - rectified(unary(x, F::negate)) * weight(x, {8}); }));
  CHECK(stays([](auto x) { return x * 0.7 + unary(x, F::abs) * 0.4; }));
}

TEST_CASE("rounding stays as it is ahead of a jump") {
  CHECK(stays([](auto x) { return unary(clip(x / number(x, 3), 0, 1) * 9, F::floor); }));
  CHECK(stays([](auto x) { return cast((x + weight(x, {8})) / number(x, 3), DType::i32); }));
}

TEST_CASE("a gather counts negative ids from the end itself") {
  const auto lookup = [](double added) {
    return [added](const Value& x) {
      const Value ids = cast(x, DType::i32);
      return gather(weight(x, {6, 2}), select(binary(B::less, ids, 0), ids + added, ids), 0, false);
    };
  };
  CHECK(steps_of(lookup(6)) == "Cast Gather");
  CHECK(stays(lookup(5)));
}

}  // namespace
}  // namespace weightmap::converter::lowering
