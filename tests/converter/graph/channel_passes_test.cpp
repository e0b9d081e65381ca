#include "tests/converter/graph/rewritten.h"

namespace weightmap::converter::lowering {
namespace {

using F = UnaryFunction;
using B = BinaryFunction;
using R = ReduceFunction;

Rewritten on_rows(const Rewritten::Formula& formula) { return {{2, 5, 8}, formula, 2}; }
Value projected(const Value& x, std::int64_t units = 8) { return matmul(x, weight(x, {x.length(-1), units})); }
Value mean_of(const Value& x, const Integers& axes = {-1}) { return reduce(R::mean, x, axes, KeepDims::yes); }
Value inverse_deviation(const Value& x, const Value& mean, const Integers& axes = {-1}) {
  return unary(mean_of(binary(B::squared_difference, x, mean), axes) + 1e-3, F::rsqrt);
}

TEST_CASE("an added constant becomes a bias, and the activation joins too") {
  CHECK(on_rows([](auto x) { return unary(projected(x) + weight(x, {8}), F::tanh); }).steps() == "Dense+tanh");
  CHECK(on_rows([](auto x) { return weight(x, {1, 1, 4}) + convolved(x, 4); }).steps() == "Conv");
  CHECK(on_rows([](auto x) { return convolved(x, 4) - weight(x, {4}); }).steps() == "Conv");
  CHECK(on_rows([](auto x) { return weight(x, {4}) - convolved(x, 4); }).unchanged());
  CHECK(on_rows([](auto x) { return convolved(x, 5) + weight(x, {5, 1}); }).unchanged());
  CHECK(on_rows([](auto x) { return convolved(x, 1) + weight(x, {4}); }).unchanged());
  CHECK(on_rows([](auto x) { return convolved(x, 4) + weight(x, {1, 1, 1, 4}); }).unchanged());
  CHECK(on_rows([](auto x) {
          const Value shared = convolved(x, 4);
          return (shared + weight(x, {4})) * shared;
        }).unchanged());
}

TEST_CASE("BatchNorm becomes one ScaleShift in each spelling") {
  const auto mean = [](const Value& x) { return weight(x, {8}, 2); };
  const auto scale = [](const Value& x) { return weight(x, {1, 1, 8}, 3) + 2; };
  const auto shift = [](const Value& x) { return weight(x, {8}, 4); };
  CHECK(on_rows([&](auto x) { return x * scale(x) + shift(x); }).steps() == "ScaleShift");
  CHECK(on_rows([&](auto x) { return (x - mean(x)) * scale(x) + shift(x); }).steps() == "ScaleShift");
  CHECK(on_rows([&](auto x) { return shift(x) + mean(x) * ((x - mean(x)) / scale(x)); }).steps() == "ScaleShift");
  CHECK(on_rows([&](auto x) {
          return clip((convolved(x, 8) + shift(x) - mean(x)) * scale(x) + shift(x) + x, 0, 6);
        }).steps() == "Conv+ScaleShift+add+clip");
  CHECK(on_rows([](auto x) { return x * 2 + 1; }).unchanged());
  CHECK(on_rows([&](auto x) { return x * weight(x, {5, 1}) + shift(x); }).unchanged());
}

TEST_CASE("a large mean is still subtracted first") {
  const auto normalised = [](double mean, double deviation) {
    return Rewritten(
        {3, 8}, [=](auto x) { return (x - (weight(x, {8}) + mean)) / (weight(x, {8}, 2) * 0.1 + deviation); }, 1, mean);
  };
  CHECK(normalised(1e6, 3).unchanged());
  CHECK(normalised(50, 0.2).unchanged());
  CHECK(normalised(1e6, 1e6).unchanged());
  CHECK(normalised(120, 60).steps() == "ScaleShift");
}

TEST_CASE("a division by zero and an infinite factor keep their results") {
  const auto channels = [](const Value& x, double first) { return x.graph->literal(std::vector{first, 2.0}, {2}); };
  CHECK(Rewritten({3, 2}, [&](auto x) { return (x + 1) / channels(x, 0); }).unchanged());
  CHECK(Rewritten({3, 2}, [&](auto x) { return (x + 1) * channels(x, kInfinity); }).unchanged());
}

TEST_CASE("LayerNorm is recognised in each spelling") {
  const auto gamma = [](const Value& x) { return weight(x, {1, 1, 8}, 2); };
  const auto beta = [](const Value& x) { return weight(x, {8}, 3); };
  const auto steps = [](const std::function<Value(const Value&, const Value&)>& formula) {
    return on_rows([&](auto x) { return formula(x, mean_of(x)); }).steps();
  };
  CHECK(steps([&](auto x, auto mean) {
          const Value factor = inverse_deviation(x, mean) * gamma(x);
          return x * factor + (beta(x) - mean * factor);
        }) == "LayerNorm");
  CHECK(steps([&](auto x, auto mean) {
          const Value factor = inverse_deviation(x, mean) * gamma(x);
          return x * factor + (unary(mean, F::negate) * factor + beta(x));
        }) == "LayerNorm");
  CHECK(steps([&](auto x, auto mean) {
          const Value deviation = unary(mean_of(binary(B::power, x - mean, 2)) + 1e-5, F::sqrt);
          return gamma(x) * (x - mean) / deviation + beta(x);
        }) == "LayerNorm");
  CHECK(steps([&](auto x, auto mean) {
          const Value variance = binary(B::maximum, mean_of(x * x) - mean * mean, 0);
          return (x - mean) * unary(variance + 1e-6, F::rsqrt) + beta(x);
        }) == "LayerNorm");
  CHECK(steps([&](auto x, auto) {
          const Value mean = expand(reduce(R::mean, x, {-1}), -1);
          return (x - mean) * inverse_deviation(x, mean);
        }) == "LayerNorm");
  const Rewritten fused = on_rows([&](auto x) {
    return reshape(layer_norm(reshape(x, {1, Length(x, 0) * Length(x, 1), 8}), {}, {}, 1e-3, true), lengths_of(x)) *
               gamma(x) +
           beta(x);
  });
  CHECK(fused.steps() == "LayerNorm");
  CHECK(fused.has("LayerNorm(x, "));
  CHECK(Rewritten({2, 5, 8}, [](auto x) {
          const Value mean = mean_of(x, {1, 2});
          return (x - mean) * (inverse_deviation(x, mean, {1, 2}) * weight(x, {5, 8}));
        }).steps() == "LayerNorm");
}

TEST_CASE("RMSNorm is recognised") {
  const Rewritten rms = on_rows([](auto x) { return weight(x, {8}) * (x * unary(mean_of(x * x) + 1e-6, F::rsqrt)); });
  CHECK(rms.steps() == "LayerNorm");
  CHECK(rms.has("center: false"));
}

TEST_CASE("what only resembles LayerNorm is left alone") {
  const auto is_fused = [](const Rewritten::Formula& formula) {
    return Rewritten({2, 8, 8}, formula).has("LayerNorm");
  };
  CHECK_FALSE(is_fused([](auto x) { return (x - mean_of(x, {1})) * inverse_deviation(x, mean_of(x, {1}), {1}); }));
  CHECK_FALSE(is_fused([](auto x) { return (x - mean_of(x, {1})) * inverse_deviation(x, mean_of(x, {1})); }));
  CHECK_FALSE(is_fused([](auto x) { return x * inverse_deviation(x, mean_of(x)); }));
  CHECK_FALSE(is_fused([](auto x) { return (x + mean_of(x)) * inverse_deviation(x, mean_of(x)); }));
  CHECK_FALSE(is_fused([](auto x) { return (x - mean_of(x)) / inverse_deviation(x, mean_of(x)); }));
  CHECK_FALSE(is_fused([](auto x) {
    return (x - mean_of(x)) * (inverse_deviation(x, mean_of(x)) * weight(x, {8, 1}));
  }));
  CHECK_FALSE(is_fused([](auto x) { return x / (unary(mean_of(x * x), F::sqrt) + 1e-3); }));
  CHECK_FALSE(is_fused([](auto x) { return x * unary(reduce(R::sum, x * x, {-1}, KeepDims::yes) + 1e-3, F::rsqrt); }));
  CHECK_FALSE(is_fused([](auto x) {
    return concatenate({(x - mean_of(x)) * inverse_deviation(x, mean_of(x)), mean_of(x)}, 2);
  }));
  CHECK(on_rows([](auto x) { return layer_norm(x, {}, weight(x, {8}), 1e-3, true) * weight(x, {8}, 2); }).unchanged());
}

TEST_CASE("softmax is recognised") {
  const auto spelled = [](std::int64_t maximum_axis, std::int64_t sum_axis, bool logarithm) {
    return on_rows([=](auto x) {
      const Value lowered = x - reduce(R::maximum, x, {maximum_axis}, KeepDims::yes);
      const Value powers = unary(lowered, F::exp);
      const Value sum = reduce(R::sum, powers, {sum_axis}, KeepDims::yes);
      return logarithm ? lowered - unary(sum, F::log) : powers / sum;
    });
  };
  CHECK(spelled(2, 2, false).after.text == "Softmax(x) -> y\n");
  CHECK(spelled(2, 2, true).after.text == "Softmax(x) { logarithm: true } -> y\n");
  CHECK(spelled(1, 2, false).unchanged());
  CHECK(spelled(2, 1, false).unchanged());
}

TEST_CASE("a bias and an activation join their product across reshapes and crops") {
  CHECK(on_rows([](auto x) {
          return unary(split_axis(projected(x), 2, {2, 4}) + weight(x, {2, 4}), F::tanh);
        }).steps() == "Dense+tanh");
  CHECK(on_rows([](auto x) { return clip(squeeze(convolved(expand(x, 1), 4), {1}) + weight(x, {4}), 0, 6); }).steps() ==
        "Conv+clip");
  const auto cropped = [](std::int64_t axis, const Interval& interval) {
    return Rewritten({2, 8, 8}, [=](auto x) { return slice_axis(convolved(x, 4), axis, interval) + weight(x, {4}); });
  };
  CHECK(cropped(1, {1, 7}).steps() == "Conv Slice");
  CHECK(cropped(1, {6, 7}).unchanged());
  CHECK(cropped(2, {Interval::kLast, Interval::kFirst, -1}).unchanged());
  CHECK(on_rows([](auto x) { return split_axis(convolved(x, 8), 2, {2, 4}) + weight(x, {2, 1}); }).unchanged());
  CHECK(Rewritten({2, 4, 8}, [](auto x) { return move_axis(convolved(x, 4), 1, 2) + weight(x, {4}); }).steps() ==
        "Conv add Transpose");
}

TEST_CASE("the scale of attention's scores joins the Dense of the queries") {
  const auto scores = [](double factor) {
    return on_rows([=](auto x) {
      const auto heads = [](const Value& rows) { return move_axis(split_axis(rows, 2, {2, 4}), 2, 1); };
      const Value queries = heads(projected(x));
      return matmul(queries, heads(x), true) * factor;
    });
  };
  CHECK(scores(0.25).steps() == "Transpose Dense+ScaleShift Transpose MatMul");
  CHECK(scores(1e20).steps() == "Dense Transpose Transpose MatMul+multiply");
}

}  // namespace
}  // namespace weightmap::converter::lowering
