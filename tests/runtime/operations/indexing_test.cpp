// Gathers, scans and the integer functions.
#include "tests/runtime/operations/reference.h"

namespace weightmap::test {
namespace {

template <typename Kind, typename T>
Outputs run_on(Kind kind, const std::vector<T>& x, const Lengths& shape, const Lengths& ids_shape = {},
               const Ints& ids = {}) {
  GraphBuilder graph;
  std::vector<int> inputs = {graph.input(shape, dtype_of<T>())};
  if (!ids.empty()) inputs.push_back(graph.constant(ids_shape, ids));
  constexpr bool kTopK = std::is_same_v<Kind, schema::TopKT>;
  const int y = graph.add(kind, inputs, kTopK ? 2 : 1);
  graph.output(y, dtype_of<T>());
  if (kTopK) graph.output(y + 1, DType::i32);
  return Predictor(graph.model()).run({{x, shape}});
}

TEST_CASE("Cumulative equals a loop over the terms of each cell") {
  const schema::CumulativeT settings{.axis = GENERATE(0, 1, -1),
                                     .product = GENERATE(false, true),
                                     .exclusive = GENERATE(false, true),
                                     .reverse = GENERATE(false, true)};
  const Lengths shape = {3, 4, 2};
  const int length = static_cast<int>(shape[(settings.axis + 3) % 3]);
  const int stride = settings.axis == 0 ? 8 : settings.axis == 1 ? 2 : 1;
  Ints x, expected;
  for (int i = 0; i < 24; ++i) x.push_back(i * 7 % 11 - 4);
  for (int i = 0; i < 24; ++i) {
    const int own = i / stride % length;
    int total = settings.product ? 1 : 0;
    for (int k = 0; k < length; ++k) {
      if (k == own ? settings.exclusive : (k > own) != settings.reverse) continue;
      total = settings.product ? total * x[i + (k - own) * stride] : total + x[i + (k - own) * stride];
    }
    expected.push_back(total);
  }
  CHECK(values_of<std::int32_t>(run_on(settings, x, shape)[0]) == expected);
  CHECK(values_of(run_on(settings, Floats(x.begin(), x.end()), shape)[0]) == Floats(expected.begin(), expected.end()));
}

TEST_CASE("TopK gives the largest first, and of equal values the earlier") {
  const Outputs top = run_on(schema::TopKT{.count = 3}, Floats{1, 5, 3, 5, 3, -2, -0.0F, -1, 0, NAN}, {2, 5});
  CHECK(values_of<std::int32_t>(top[1]) == Ints{1, 3, 2, 4, 1, 3});
  CHECK(values_of(top[0])[2] == 3);
  CHECK(values_of<std::int32_t>(run_on(schema::TopKT{}, Ints{-7, 2, -1}, {3})[0]) == Ints{2, -1, -7});
  CHECK_THROWS_WITH(run_on(schema::TopKT{.count = 4}, Ints{1, 2, 3}, {3}), mentions("largest 4 of 3 values"));
}

TEST_CASE("GatherNd indexes leading axes, and Gather may share them with its ids") {
  const Floats table = counting({12});
  CHECK(values_of(run_on(schema::GatherNdT{}, table, {2, 3, 2}, {2, 2}, {1, 2, 0, 1})[0]) == Floats{10, 11, 2, 3});
  CHECK(shape_of(run_on(schema::GatherNdT{}, table, {2, 3, 2}, {3}, {1, 0, 1})[0]).empty());
  CHECK_THROWS_WITH(run_on(schema::GatherNdT{}, table, {2, 3, 2}, {2}, {0, 3}), mentions("id 3 is out of range"));
  CHECK(values_of(run_on(schema::GatherT{.axis = 1, .batch_axes = 1}, table, {2, 3, 2}, {2}, {2, 0})[0]) ==
        Floats{4, 5, 6, 7});
  CHECK(values_of(run_on(schema::GatherT{.axis = 2, .batch_axes = 1}, table, {2, 2, 3}, {2, 2}, {2, 0, 1, 1})[0]) ==
        Floats{2, 0, 5, 3, 7, 7, 10, 10});
  CHECK_THROWS_WITH(run_on(schema::GatherT{.axis = 1, .batch_axes = 1}, table, {2, 6}, {3}, {0, 0, 0}),
                    mentions("batch axes"));
}

TEST_CASE("integers divide toward zero and rise to powers, within 32 bits") {
  const auto combine = [](schema::BinaryFunction function, const Ints& a, const Ints& b) {
    return values_of<std::int32_t>(
        run_on(schema::BinaryT{.function = function}, a, {std::ssize(a)}, {std::ssize(b)}, b)[0]);
  };
  using Function = schema::BinaryFunction;
  CHECK(combine(Function::truncate_divide, {7, -7, 7}, {2, 2, -2}) == Ints{3, -3, -3});
  CHECK(combine(Function::truncate_modulo, {7, -7, INT32_MIN}, {2, 2, -1}) == Ints{1, -1, 0});
  CHECK(combine(Function::integer_power, {3, -2, 0, -1}, {4, 31, 0, INT32_MAX}) == Ints{81, INT32_MIN, 1, -1});
  CHECK_THROWS_WITH(combine(Function::integer_power, {2}, {31}), mentions("does not fit in 32 bits"));
  CHECK_THROWS_WITH(combine(Function::integer_power, {2}, {-1}), mentions("negative power"));
  CHECK_THROWS_WITH(combine(Function::truncate_modulo, {2}, {0}), mentions("divided by zero"));
}

TEST_CASE("scans and gathers let a batch be cut unless they run along it") {
  using Layer = int (*)(GraphBuilder&, int);
  const std::vector<std::pair<Layer, bool>> cases = {
      {[](GraphBuilder& g, int x) { return g.add(schema::CumulativeT{.axis = 1}, {x}); }, true},
      {[](GraphBuilder& g, int x) { return g.add(schema::CumulativeT{.axis = -2}, {x}); }, false},
      {[](GraphBuilder& g, int x) {
         return g.add(schema::GatherT{.axis = 1, .batch_axes = 1}, {x, g.add(schema::TopKT{.count = 2}, {x}, 2) + 1});
       },
       true},
      {[](GraphBuilder& g, int x) {
         return g.add(schema::GatherT{.axis = 1, .batch_axes = 1}, {x, g.constant({4}, Ints{0, 1, 2, 3})});
       },
       false},
      {[](GraphBuilder& g, int x) {
         return g.add(schema::GatherNdT{}, {g.weights({4, 4}), g.add(schema::TopKT{.count = 2}, {x}, 2) + 1});
       },
       true},
      {[](GraphBuilder& g, int x) {
         return g.add(schema::GatherNdT{}, {x, g.constant({4, 1}, Ints{3, 2, 1, 0})});
       },
       false},
      {[](GraphBuilder& g, int x) {
         return g.add(schema::FourierT{.transform = schema::FourierTransform::real_forward}, {x});
       },
       true},
      {[](GraphBuilder& g, int x) { return g.add(schema::FourierT{}, {g.dense(x, 4, 2)}); }, false},
  };
  for (std::size_t i = 0; i < cases.size(); ++i) {
    GraphBuilder graph;
    graph.output(cases[i].first(graph, graph.input({-1, 4})));
    CAPTURE(i);
    CHECK(splits(graph.model(), {4, 4}) == cases[i].second);
  }
}

}  // namespace
}  // namespace weightmap::test
