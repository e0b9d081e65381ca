// Seeded random graphs, made of the pieces that the passes look for, must compute the same with and without them.
#include "tests/converter/graph/rewritten.h"

namespace weightmap::converter::lowering {
namespace {

class RandomGraph {
 public:
  explicit RandomGraph(unsigned seed) : engine_(seed) {}

  Value grow(const Value& input) {
    values_ = {input};
    for (int count = 0; count < 10; ++count) {
      const Value x = below(5) == 0 ? any() : values_.back();
      const Value next = below(5) < 2 ? rearranged(x) : below(3) == 0 ? layer(x) : cellwise(x);
      if (next.rank() >= 2 && next.rank() <= 5) values_.push_back(next);
    }
    return values_.back();
  }

 private:
  using F = UnaryFunction;

  std::int64_t below(std::int64_t count) { return static_cast<std::int64_t>(engine_() % count); }
  Value any() { return values_[below(std::ssize(values_))]; }
  Value new_weight(const Value& x, const Shape& shape) { return weight(x, shape, engine_()); }

  /// A value of the same lengths: `x` itself if there is no other.
  Value partner(const Value& x) {
    const auto fits = [&](const Value& other) { return lengths_of(other) == lengths_of(x); };
    return *std::ranges::find_if(values_, fits);
  }

  /// One that broadcasts against `x`, most often along the last axis.
  Value constant_for(const Value& x) {
    Shape shape(below(x.rank() + 1), 1);
    for (std::int64_t back = 1; back <= std::ssize(shape); ++back) {
      if (x.length(-back) != kUnknown && (below(4) == 0) != (back == 1)) shape[shape.size() - back] = x.length(-back);
    }
    return new_weight(x, shape);
  }

  Value cellwise(const Value& x) {
    const std::int64_t choice = below(12);
    if (choice < 4) {
      const Value constant = constant_for(x);
      return choice == 0 ? x + constant : choice == 1 ? x - constant : choice == 2 ? constant * x : x / (constant + 2);
    }
    if (choice == 4) return x + partner(x);
    if (choice == 5) return binary(BinaryFunction::minimum, clip(x, 0, kInfinity), 2);
    if (choice == 6) return x * unary(below(2) == 0 ? x : partner(x), F::sigmoid);
    if (choice == 7) return x * 0.5 * (unary(x * 0.70710678, F::erf) + (below(4) == 0 ? 2 : 1));
    if (choice == 8) return clip(x + 3, 0, 6) * (1.0 / 6);
    if (choice == 9) return binary(BinaryFunction::maximum, x, x * (below(3) == 0 ? 1.5 : 0.25));
    if (choice == 10) return select(binary(BinaryFunction::less, constant_for(x), 0), x, partner(x));
    return unary(x, F::tanh);
  }

  Value layer(const Value& x) {
    const std::int64_t channels = x.length(-1);
    const std::int64_t choice = below(7);
    const std::int64_t axis = below(3) == 0 ? below(x.rank()) : x.rank() - 1;
    if (choice == 0) return reduce(ReduceFunction::mean, x, {axis}, below(2) == 0 ? KeepDims::no : KeepDims::yes);
    if (choice == 1) {
      const Value mean = reduce(ReduceFunction::mean, x, {axis}, KeepDims::yes);
      const Value factor = unary(variance(x, {axis}, KeepDims::yes) + 0.5, F::rsqrt) * constant_for(x);
      return x * factor + (constant_for(x) - mean * factor);
    }
    if (choice == 2) return matmul(x, move_axis(unary(x, F::tanh), -1, -2));
    if (channels == kUnknown) return softmax(x, {axis});
    if (choice == 3 && x.rank() > 2) return convolved(x, 3, engine_()) * 0.25;
    if (choice == 4) return matmul(x, new_weight(x, {4, channels}), true);
    const Value product = matmul(merge_axes(x, 0, x.rank() - 1), new_weight(x, {channels, 4}));
    return split_axis(product, 0, lengths_of(x, 0, x.rank() - 1));
  }

  Value rearranged(const Value& x) {
    const std::int64_t axis = below(x.rank());
    const std::int64_t choice = below(10);
    if (choice == 0) return expand(x, axis);
    if (choice == 1 && axis > 0) return merge_axes(x, axis - 1, 2);
    if (choice == 2 && x.length(axis) % 2 == 0) return split_axis(x, axis, {2, x.length(axis) / 2});
    if (choice == 3) return x.length(axis) > 1 ? slice_axis(x, axis, {1}) : reverse(x, axis);
    if (choice == 4) return concatenate({x, partner(x)}, axis);
    if (choice == 5) {
      Lengths before(x.rank(), 0);
      before[axis] = 1;
      return pad(x, before, Lengths(x.rank(), 0));
    }
    return move_axis(x, axis, below(x.rank()));
  }

  std::mt19937 engine_;
  std::vector<Value> values_;
};

TEST_CASE("the passes keep the results of random graphs") {
  constexpr unsigned kGraphs = 200;
  unsigned changed = 0;
  for (unsigned seed = 0; seed < kGraphs; ++seed) {
    INFO("seed " << seed);
    const Shape shape = seed % 2 == 0 ? Shape{2, 3, 4} : Shape{3, 4, 1, 4};
    const Rewritten graph(
        shape, [&](auto x) { return RandomGraph(seed).grow(x); }, static_cast<int>(seed % 3));
    changed += graph.unchanged() ? 0 : 1;
  }
  CHECK(changed > kGraphs / 2);
}

TEST_CASE("the passes take a long chain without deep recursion") {
  test::Sketch sketch;
  Value x = move_axis(sketch.graph.input("x", DType::f32, {-1, 2, 3}), 1, 2);
  for (int step = 0; step < 3000; ++step) x = x * unary(x * 1, UnaryFunction::sigmoid);
  const std::string text = sketch.finish(move_axis(x, 1, 2)).outline();
  CHECK(std::ranges::count(text, '\n') == 3000);
}

}  // namespace
}  // namespace weightmap::converter::lowering
