#include "converter/src/operators/shaping.h"
#include "tests/converter/graph/rewritten.h"

namespace weightmap::converter::lowering {
namespace {

using F = UnaryFunction;

Value channels_first(const Value& x) { return move_axis(x, -1, 1); }
Value channels_last(const Value& x) { return move_axis(x, 1, -1); }
Value conv_first(const Value& x, std::int64_t filters, unsigned seed = 1) {
  return channels_first(convolved(channels_last(x), filters, seed));
}

/// As TensorFlow spells a Dense on three axes.
Value through_matrix(const Value& x, const Value& kernel) {
  const Value rows = reshape(x, {Length(x, 0) * Length(x, 1), Length(x, 2)});
  return reshape(matmul(rows, kernel), {Length(x, 0), Length(x, 1), Length(kernel, 1)});
}

TEST_CASE("a channels-first network is channels-last from end to end") {
  const Rewritten network({2, 3, 6, 5}, [](auto x) {
    const Value a = clip(conv_first(x, 4) * weight(x, {4, 1, 1}) + weight(x, {1, 4, 1, 1}, 2), 0, 6);
    const Value b = unary(conv_first(a, 4, 2) + a, F::tanh);
    const Value gate =
        reshape(dense(reduce(ReduceFunction::mean, b, {2, 3}), weight(x, {4, 4}), {}), {Length(x, 0), 4, 1, 1});
    const Value both = pad(concatenate({a, slice_axis(b * gate, 1, {1})}, 1), {0, 0, 1, 0}, {0, 0, 0, 2});
    return reduce(ReduceFunction::maximum, conv_first(both, 2), {2, 3});
  });
  CHECK(network.steps() ==
        "Transpose Conv+ScaleShift+clip Conv+add+tanh Reduce Dense multiply Slice Concat Concat Pad Conv Reduce");
}

TEST_CASE("a reduction takes the axes of the value before a transpose") {
  const std::int64_t axis = GENERATE(0, 1, 2, 3);
  const KeepDims keep = GENERATE(KeepDims::no, KeepDims::yes);
  const auto function = GENERATE(ReduceFunction::sum, ReduceFunction::argmax);
  const Rewritten reduced({2, 3, 4, 5}, [=](auto x) {
    return reduce(function, transpose(x, {2, 0, 3, 1}), {axis}, keep);
  });
  CHECK(reduced.after.text.starts_with("Reduce(x)"));
}

TEST_CASE("a transpose stays where moving it would add another") {
  CHECK(Rewritten({2, 4, 4}, [](auto x) { return channels_first(x) + x; }).unchanged());
  CHECK(Rewritten({2, 4, 4}, [](auto x) { return transpose(x, {1, 0, 2}) + transpose(x, {2, 0, 1}); }).unchanged());
  CHECK(Rewritten({2, 3, 4}, [](auto x) { return channels_last(softmax(channels_first(x), {-1})); }).unchanged());
  CHECK(Rewritten({2, 3, 4}, [](auto x) {
          const Value shared = channels_first(x);
          return concatenate({merge_axes(shared, 1, 2), merge_axes(unary(shared, F::exp), 1, 2)}, 1);
        }).unchanged());
}

TEST_CASE("a Dense between time-major transposes needs neither") {
  const Rewritten rows(
      {2, 3, 4},
      [](auto x) {
        return move_axis(dense(move_axis(x, 0, 1), weight(x, {4, 5}), {}), 0, 1);
      },
      2);
  CHECK(rows.steps() == "Dense");
}

TEST_CASE("a transpose that moves only axes of length 1 is a reshape") {
  CHECK_FALSE(Rewritten({2, 3, 4, 1}, channels_first).has("Transpose"));
  CHECK(Rewritten({2, 3, 4, 2}, channels_first).unchanged());
  // A reshape would name the declared batch size.
  CHECK(Rewritten({2, 3, 4, 1}, channels_first, 0).after.splits);
}

TEST_CASE("a product reads a transposed operand where it lies") {
  const Rewritten scores({2, 3, 4}, [](auto x) { return matmul(x, move_axis(x, 1, 2)); });
  CHECK(scores.after.text == "MatMul(x, x) { transpose_b: true } -> y\n");
  CHECK(Rewritten({2, 2, 2}, [](auto x) { return matmul(x, move_axis(x, 0, 2)); }).unchanged());
  CHECK(Rewritten({3, 4}, [](auto x) {
          return unary(matmul(x, weight(x, {5, 4}), true), F::tanh);
        }).steps() == "Dense+tanh");
  CHECK(Rewritten({2, 3, 4}, [](auto x) { return matmul(x, weight(x, {1, 4, 5})); }).steps() == "Dense");
  CHECK(Rewritten({2, 3, 4}, [](auto x) { return matmul(x, weight(x, {2, 4, 5})); }).unchanged());
  CHECK(Rewritten({3, 4}, [](auto x) { return matmul(x, weight(x, {1, 4, 5})); }).unchanged());
}

TEST_CASE("a product is made in the order in which it is needed") {
  const auto turned = [](const Value& a, const Value& b, bool transpose_b) {
    return move_axis(matmul(a, b, transpose_b), -1, -2);
  };
  CHECK(Rewritten(
            {2, 3, 4}, [&](auto x) { return turned(x, slice_axis(x, 1, {1}), true); }, 2)
            .steps() == "Slice MatMul");
  const Rewritten heads({2, 3, 2, 4}, [&](auto x) {
    const Value left = transpose(x, {0, 2, 1, 3});
    return turned(left, transpose(unary(x, F::tanh), {0, 2, 3, 1}), false);
  });
  CHECK(heads.steps() == "Transpose tanh Transpose MatMul");
  CHECK(Rewritten({3, 4}, [&](auto x) { return turned(weight(x, {5, 4}), x, true); }).steps() == "Dense");
  CHECK(Rewritten({2, 4, 4}, [&](auto x) { return turned(x, unary(x, F::tanh), false); }).unchanged());
}

TEST_CASE("a large transposed weight is not stored twice") {
  test::Sketch sketch({test::counting("table", {20000, 4})});
  const Value x = sketch.graph.input("x", DType::f32, {-1, 4});
  CHECK(sketch.finish(dense(x, transpose(sketch.graph.stored(0), {1, 0}), {})).text() ==
        "MatMul(x, table) { transpose_b: true } -> y\n");
  CHECK(sketch.lowered.derived.empty());
  const Rewritten tied({2, 4}, [](auto y) {
    return dense(y, transpose(weight(y, {20000, 4}), {1, 0}), weight(y, {20000}));
  });
  CHECK(tied.steps() == "MatMul+add");
}

TEST_CASE("Tensordot's reshapes are dropped") {
  const Rewritten layer(
      {2, 3, 4},
      [](auto x) {
        return through_matrix(x, weight(x, {4, 4})) + weight(x, {4}) + x;
      },
      2);
  CHECK(layer.steps() == "Dense+add");
  CHECK_FALSE(layer.has("Reshape"));
  const Rewritten swapped(
      {2, 3, 4},
      [](auto x) {
        return reshape(dense(merge_axes(x, 0, 2), weight(x, {4, 4}), {}), {Length(x, 1), Length(x, 0), 4});
      },
      2);
  CHECK(swapped.unchanged());
}

TEST_CASE("a chain of reshapes becomes one, unless the first checks a length") {
  const Rewritten chain({2, 3, 4}, [](auto x) { return split_axis(merge_axes(x, 1, 2), 1, {6, 2}); });
  CHECK(std::ranges::count(chain.after.text, '\n') == 1);
  CHECK(Rewritten(
            {2, 6},
            [](auto x) {
              return reshape(reshape(x, {Length(x, 0), 2, 3}), {Length::rest()});
            },
            2)
            .unchanged());
}

TEST_CASE("a reshape stays if graph version 1 needs one of its lengths") {
  const Rewritten tiled(
      {2, 3, 4},
      [](auto x) {
        const Value y = through_matrix(x, weight(x, {4, 4}));
        return concatenate({merge_axes(y, 0, 3), full({Length(x, 0) * Length(x, 1)}, number(x, 1))}, 0);
      },
      2);
  CHECK(tiled.after.version == 1);
}

TEST_CASE("a recurrent network still streams") {
  const Rewritten network(
      {2, 7, 4},
      [](auto x) {
        const Value features = clip(through_matrix(x, weight(x, {4, 3})) + weight(x, {3}), 0, 20);
        Recurrence cell;
        cell.activation = Unary{F::tanh};
        cell.return_sequences = true;
        cell.kernel = weight(x, {3, 1});
        cell.recurrent_kernel = weight(x, {1, 1});
        return channels_first(recurrent(cell, features, {}, {}).front()) * 2;
      },
      GENERATE(0, 1, 2));
  CHECK(network.steps().starts_with("Dense+clip "));
  CHECK(network.after.streams);
}

}  // namespace
}  // namespace weightmap::converter::lowering
