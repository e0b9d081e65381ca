// What a Predictor promises its caller. The operations' numbers are checked against Keras with the lowering.
#include "tests/support/catch.h"
#include "tests/support/graph_builder.h"

namespace weightmap::test {
namespace {

using schema::BinaryFunction;
using schema::UnaryFunction;

Model doubling_model(const Lengths& shape, DType input = DType::f32, DType output = DType::f32) {
  GraphBuilder graph;
  const int x = graph.input(shape, input);
  graph.output(graph.binary(BinaryFunction::add, x, x), output);
  return graph.model();
}

std::vector<std::string> steps_of(const Predictor& predictor) {
  std::vector<std::string> steps;
  for (const OperationTime& time : predictor.profile()) steps.push_back(time.kind);
  return steps;
}

TEST_CASE("a wrong input is named, with what was expected") {
  Predictor predictor(doubling_model({-1, 3}));
  const std::vector<float> four(4);
  CHECK_THROWS_WITH(predictor.run({{four, {1, 4}}}),
                    mentions("<buffer>: input 'input_0': expected shape (?, 3), found (1, 4)"));
  CHECK_THROWS_WITH(predictor.run({{four, {4}}}), mentions("found (4,)"));
  CHECK_THROWS_WITH(predictor.run({}), mentions("expected 1 input, found 0"));
  CHECK(predictor.run({{std::vector<float>(), {0, 3}}})[0].shape()[0] == 0);
  CHECK_THROWS_WITH(predictor.run({{std::vector<std::complex<float>>(3), {1, 3}}}), mentions("found complex64"));
  CHECK_THROWS_WITH(ArrayView(four, {5}), mentions("16 bytes are not an array of float32 with shape (5,)"));
}

TEST_CASE("inputs are converted, but never silently changed") {
  CHECK(values_of(Predictor(doubling_model({-1})).run({{std::vector<double>{0.25, -3}, {2}}})[0]) ==
        std::vector<float>{0.5, -6});
  Predictor bytes(doubling_model({-1}, DType::u8, DType::i64));
  CHECK(values_of<std::int64_t>(bytes.run({{std::vector<double>{7, 255}, {2}}})[0]) ==
        std::vector<std::int64_t>{14, 510});
  for (const double bad : {0.5, 256.0, -1.0, std::nan("")}) {
    CHECK_THROWS_WITH(bytes.run({{std::vector{bad}, {1}}}),
                      mentions("input 'input_0' is of uint8: expected whole numbers from 0 to 255"));
  }
  Predictor longs(doubling_model({-1}, DType::i64, DType::i64));
  CHECK_THROWS_WITH(longs.run({{std::vector<std::int64_t>{1LL << 40}, {1}}}), mentions("expected whole numbers"));
  CHECK_THROWS_WITH(longs.run({{std::vector<std::int64_t>{1 << 30}, {1}}}), mentions("does not fit in 32 bits"));
}

TEST_CASE("an embedding id out of range names the input") {
  GraphBuilder graph;
  graph.output(graph.add(schema::GatherT{}, {graph.constant<float>({3, 2}, {0, 1, 2, 3, 4, 5}), graph.input({-1})}));
  Predictor predictor(graph.model());
  CHECK(values_of(predictor.run({{std::vector{2.9F, -0.5F}, {2}}})[0]) == std::vector<float>{4, 5, 0, 1});
  CHECK_THROWS_WITH(predictor.run({{std::vector{3.0F}, {1}}}),
                    mentions("fed by input 'input_0': id 3 is out of range: expected 0 to 2"));
  CHECK_THROWS_WITH(predictor.run({{std::vector{-1.0F}, {1}}}), mentions("id -1 is out of range"));
  CHECK_THROWS_WITH(predictor.run({{std::vector{NAN}, {1}}}), mentions("not a 32-bit integer"));
}

TEST_CASE("inputs may be scalars or have no batch in common, and outputs may be inputs or constants") {
  GraphBuilder graph;
  const int x = graph.input({-1, 1});
  const int scale = graph.input({});
  const int row = graph.input({-1}, DType::i64);
  graph.output(graph.binary(BinaryFunction::multiply,
                            graph.binary(BinaryFunction::add, x, graph.add(schema::CastT{}, {row})), scale));
  graph.output(row, DType::i64);
  graph.output(graph.constant({}, std::vector{7}), DType::i64);
  graph.output(graph.constant({2}, std::vector{Float16{0x3C00}, Float16{0xC000}}));
  const Outputs y =
      Predictor(graph.model(), {.batch_size = 1, .profile = true})
          .run({{std::vector{1.0F, 2.0F}, {2, 1}}, {std::vector{0.5}, Lengths{}}, {std::vector{3, 5}, {2}}});
  CHECK(values_of(y[0]) == std::vector<float>{2, 3, 2.5, 3.5});
  CHECK(values_of<std::int64_t>(y[1]) == std::vector<std::int64_t>{3, 5});
  CHECK(values_of<std::int64_t>(y[2]) == std::vector<std::int64_t>{7});
  CHECK(values_of(y[3]) == std::vector<float>{1, -2});
}

TEST_CASE("a graph may have no inputs and no operations") {
  GraphBuilder graph;
  graph.output(graph.constant({2}, std::vector{1.0F, 2.0F}));
  CHECK(values_of(Predictor(graph.model(), {.profile = true}).run({})[0]) == std::vector{1.0F, 2.0F});
}

TEST_CASE("outputs outlive later runs and the predictor") {
  std::vector<Outputs> kept;
  {
    Predictor predictor(doubling_model({-1}));
    for (int i = 0; i < 5; ++i) kept.push_back(predictor.run({{std::vector{i}, {1}}}));
  }
  for (int i = 0; i < 5; ++i) CHECK(values_of(kept[i][0]) == std::vector{static_cast<float>(2 * i)});
}

TEST_CASE("fusion changes no result, and spares a value that has another reader") {
  const auto build = [](bool expose_every_value) {
    GraphBuilder graph;
    const int x = graph.input({-1, 9, 9, 5});
    const int padded = graph.add(schema::PadT{.before = {0, 1, 2, 0}, .after = {0, 1, 0, 0}}, {x});
    const int conv = graph.conv(padded, {3, 3, 5, 5}, schema::Padding::listed);
    const int scaled = graph.add(schema::ScaleShiftT{}, {conv, graph.weights({5}), graph.weights({5}, 2)});
    const int sum = graph.binary(BinaryFunction::add, x, scaled);
    graph.output(graph.unary(UnaryFunction::clip, sum, 0, 6));
    for (const int value : {conv, scaled, sum}) {
      if (expose_every_value) graph.output(value);
    }
    return Predictor(graph.model(), {.profile = true});
  };
  const Lengths shape = {2, 9, 9, 5};
  const std::vector<float> x = noise(shape);
  Predictor fused = build(false);
  Predictor apart = build(true);
  CHECK(relative_error(values_of(fused.run({{x, shape}})[0]), values_of(apart.run({{x, shape}})[0])) < 1e-6);
  CHECK(steps_of(fused) == std::vector<std::string>{"Pad", "Conv+ScaleShift+add+clip"});
  CHECK(steps_of(apart) == std::vector<std::string>{"Pad", "Conv", "ScaleShift", "add", "clip"});
}

TEST_CASE("a batch in pieces gives what the whole gives, within a bound on scratch memory") {
  GraphBuilder graph;
  const int steps = graph.lstm(graph.input({-1, 6, 4}), 4, 8);
  const int merged = graph.add(schema::ReshapeT{.shape = {{-1, -1, 0}, {8, -1, 0}}}, {steps});
  graph.output(graph.add(schema::ReshapeT{.shape = {{1, 1, 0}, {-1, -1, 0}}}, {graph.dense(merged, 8, 3), steps}));
  const Model model = graph.model();
  const Lengths shape = {101, 6, 4};
  const std::vector<float> floats = noise(shape);
  const std::vector<double> x(floats.begin(), floats.end());
  const std::vector<float> whole = values_of(Predictor(model, {.batch_size = 101}).run({{x, shape}})[0]);
  int pieces = 1;
  const Outputs split =
      Predictor(model, {.batch_size = 7, .should_stop = [&] { return ++pieces < 0; }}).run({{x, shape}});
  CHECK(pieces == 15);
  CHECK(shape_of(split[0]) == Lengths{101, 18});
  CHECK(relative_error(values_of(split[0]), whole) < 1e-6);
  CHECK(relative_error(values_of(Predictor(model, {.max_scratch_bytes = 20'000}).run({{x, shape}})[0]), whole) < 1e-6);
  CHECK_THROWS_WITH(Predictor(model, {.max_scratch_bytes = 100}).run({{x, shape}}), mentions("the limit is 100"));
  CHECK_THROWS_WITH(Predictor(model, {.batch_size = 7, .should_stop = [] { return true; }}).run({{x, shape}}),
                    mentions("stopped"));
}

TEST_CASE("a graph that mixes examples is never cut") {
  GraphBuilder graph;
  const int x = graph.input({-1, 1});
  graph.output(graph.binary(BinaryFunction::subtract, x,
                            graph.add(schema::ReduceT{.function = schema::ReduceFunction::mean, .axes = {0}}, {x})));
  CHECK(values_of(Predictor(graph.model(), {.batch_size = 2}).run({{std::vector<float>{1, 2, 3, 6}, {4, 1}}})[0]) ==
        std::vector<float>{-2, -1, 0, 3});
}

TEST_CASE("shapes that do not fit a layer name the layer and the inputs") {
  GraphBuilder graph;
  graph.output(graph.conv(graph.input({-1, -1, 2}), {5, 2, 3}, schema::Padding::listed));
  CHECK_THROWS_WITH(Predictor(graph.model()).run({{std::vector<float>(8), {1, 4, 2}}}),
                    mentions("input 'input_0' of shape (1, 4, 2): layer 'layer_0' (Conv): its window spans 5 cells, "
                             "but the input has only 4"));
}

}  // namespace
}  // namespace weightmap::test
