// Lengths, the operations that take its output as a planned input, and how batches and streams pass through them.
#include "tests/runtime/operations/reference.h"
#include "tests/support/terms.h"

namespace weightmap::test {
namespace {

using schema::TermKind;

schema::SliceT open_slice(int rank) { return {.intervals = std::vector<schema::Interval>(rank, {0, 0, 1})}; }

TEST_CASE("lengths are computed for each shape, and become data where they are read as data") {
  GraphBuilder graph;
  Terms t{graph, graph.input({-1, -1})};
  const int n = t.axis(-1);
  graph.output(t.vector({t.add(TermKind::multiply, t.axis(0), n), t.with(TermKind::add, n, 4),
                         t.with(TermKind::floor_divide, t.with(TermKind::subtract, n, 6), 2),
                         t.with(TermKind::minimum, n, 4), t.with(TermKind::maximum, n, 4)}),
               DType::i32);
  Predictor predictor(graph.model());
  CHECK(values_of<std::int32_t>(predictor.run({{Floats(6), {2, 3}}})[0]) == Ints{6, 7, -2, 3, 4});
  CHECK(values_of<std::int32_t>(predictor.run({{Floats(9), {1, 9}}})[0]) == Ints{9, 13, 1, 4, 9});
}

TEST_CASE("a length that cannot be computed is an error") {
  const auto [kind, number, message] = GENERATE(table<TermKind, std::int64_t, std::string>(
      {{TermKind::multiply, INT64_MAX, "overflows 64 bits"},
       {TermKind::floor_divide, 0, "divided by zero"},
       {TermKind::add, INT32_MAX, "a length of 2147483650 does not fit in 32 bits"}}));
  GraphBuilder graph;
  Terms t{graph, graph.input({-1})};
  graph.output(t.vector({t.with(kind, t.axis(0), number)}), DType::i64);
  CHECK_THROWS_WITH(Predictor(graph.model()).run({{Floats(3), {3}}}), mentions(message));
}

TEST_CASE("planned inputs reshape, slice, pad, tile and resize") {
  GraphBuilder graph;
  const int x = graph.input({-1, -1});
  Terms t{graph, x};
  const int zero = t.number(0), one = t.number(1), rows = t.axis(0), last = t.with(TermKind::subtract, t.axis(1), 1);
  const int image = graph.add(schema::ReshapeT{.computed = true}, {x, t.vector({one, t.number(-1), rows})});
  graph.output(image);
  graph.output(graph.add(open_slice(2), {x, t.vector({one, t.number(INT64_MAX), zero, last})}));
  graph.output(graph.add(schema::PadT{.value = 9}, {x, t.vector({zero, zero, one, rows})}));
  graph.output(graph.add(schema::TileT{}, {x, t.vector({one, last})}));
  graph.output(graph.add(schema::ResizeT{}, {image, t.vector({t.with(TermKind::multiply, rows, 3)})}));
  const Outputs y = Predictor(graph.model()).run({{counting({6}), {2, 3}}});
  CHECK(shape_of(y[0]) == Lengths{1, 3, 2});
  CHECK(values_of(y[1]) == Floats{3, 4});
  CHECK(values_of(y[2]) == Floats{9, 0, 1, 2, 9, 9, 9, 3, 4, 5, 9, 9});
  CHECK(values_of(y[3]) == Floats{0, 1, 2, 0, 1, 2, 3, 4, 5, 3, 4, 5});
  CHECK(values_of(y[4]) == Floats{0, 1, 0, 1, 2, 3, 2, 3, 4, 5, 4, 5});
}

TEST_CASE("a planned input must come from Lengths, and fit") {
  GraphBuilder graph;
  const int x = graph.input({-1});
  Terms t{graph, x};
  const bool constant = GENERATE(false, true);
  graph.output(graph.add(schema::TileT{}, {x, constant ? graph.constant({1}, Ints{2}) : t.vector({t.axis(0), 0})}));
  CHECK_THROWS_WITH(Predictor(graph.model()).run({{Floats(3), {3}}}),
                    mentions(constant ? "must come from Lengths" : "it needs 1 lengths, but gets 2"));
}

TEST_CASE("what is read only for its shape is not computed, and does not keep a step from fusing") {
  GraphBuilder graph;
  const int x = graph.input({-1, 4});
  const int dense = graph.dense(x, 4, 6);
  Terms t{graph, graph.add(schema::ConcatT{.axis = 1}, {dense, graph.dense(x, 4, 2)})};
  graph.output(graph.unary(schema::UnaryFunction::tanh, dense));
  graph.output(t.vector({t.axis(1)}), DType::i32);
  Predictor predictor(graph.model(), {.profile = true});
  CHECK(values_of<std::int32_t>(predictor.run({{Floats(4), {1, 4}}})[1]) == Ints{8});
  REQUIRE(predictor.profile().size() == 2);
  CHECK(predictor.profile()[0].kind == "Dense+tanh");
}

using Build = int (*)(GraphBuilder&, Terms&);

Model model_of(Build build) {
  GraphBuilder graph;
  Terms terms{graph, graph.input({-1, -1, 6})};
  graph.output(build(graph, terms));
  return graph.model();
}

int reshaped(GraphBuilder& g, int x, int lengths) { return g.add(schema::ReshapeT{.computed = true}, {x, lengths}); }

int with_class_token(GraphBuilder& g, Terms& t) {
  const int token = g.add(schema::TileT{}, {g.weights({1, 1, 6}), t.vector({t.axis(0), t.number(1), t.number(1)})});
  return g.add(schema::ConcatT{.axis = 1}, {token, t.source});
}

int merged_and_parted(GraphBuilder& g, Terms& t) {
  const int rows = t.add(TermKind::multiply, t.axis(0), t.axis(1));
  const int flat = g.dense(reshaped(g, t.source, t.vector({rows, t.number(6)})), 6, 6);
  return reshaped(g, flat, t.vector({t.add(TermKind::floor_divide, rows, t.axis(1)), t.axis(1), t.number(-1)}));
}

int with_position_table(GraphBuilder& g, Terms& t) {
  const int bounds = t.vector({t.number(0), t.axis(1), t.number(0), t.number(6)});
  return g.binary(schema::BinaryFunction::add, t.source, g.add(open_slice(2), {g.weights({2000, 6}), bounds}));
}

TEST_CASE("a batch is cut where lengths grow with it in proportion") {
  const Build build = GENERATE(
      as<Build>{}, with_class_token, merged_and_parted, with_position_table,
      [](GraphBuilder& g, Terms& t) {
        const int zero = t.number(0);
        return g.add(open_slice(3), {t.source, t.vector({zero, t.axis(0), t.number(1), t.axis(1), zero, t.number(2)})});
      },
      [](GraphBuilder& g, Terms& t) {  // Version 1's broadcast to the batch size.
        const int ones = g.unary(schema::UnaryFunction::fill, g.add(schema::PositionsT{}, {t.source}), 1);
        const int column = g.add(schema::ReshapeT{.shape = {{1, 0, 0}, {1, -1, 0}, {1, -1, 0}}}, {ones});
        const int token = g.weights({1, 1, 6});
        return g.add(schema::ConcatT{.axis = 1}, {g.add(schema::SelectT{}, {column, token, token}), t.source});
      });
  CHECK(splits(model_of(build), {5, 3, 6}));
}

TEST_CASE("a batch is cut where an RNN's initial state is built from its size") {
  const Model model = model_of([](GraphBuilder& g, Terms& t) {
    const int repeats = t.vector({t.axis(0), t.number(1)});
    const int state = g.add(schema::TileT{}, {g.weights({1, 4}), repeats});
    const int y = g.lstm(t.source, 6, 4);
    g.graph.operations.back()->inputs.insert(g.graph.operations.back()->inputs.end(), {state, state});
    return y;
  });
  CHECK(splits(model, {5, 3, 6}));
}

TEST_CASE("a batch is cut even if its whole is too large to plan") {
  constexpr std::int64_t kRows = 350'000;
  GraphBuilder graph;
  const int x = graph.input({-1, 1});
  const int wide = graph.add(schema::TileT{.repeats = {1, GENERATE(1 << 13, 1 << 23)}}, {x});
  // Only its shape is read, which spares the test the work.
  Terms t{graph, graph.add(schema::ReshapeT{.shape = {{-1, -1, 0}, {1, -1, 0}}}, {wide})};
  const int one = graph.add(schema::CastT{}, {t.vector({t.axis(1)})});
  const bool mixes = GENERATE(false, true);
  const int sum = graph.binary(schema::BinaryFunction::add, x, one);
  graph.output(mixes ? graph.add(schema::CumulativeT{}, {sum}) : sum);
  const Floats rows = counting({kRows});
  Predictor predictor(graph.model(), {.batch_size = 32});
  if (mixes) {
    CHECK_THROWS_WITH(predictor.run({{rows, {kRows, 1}}}), mentions("(350000, 1)") && mentions("is too large"));
  } else {
    Floats expected = rows;
    for (float& value : expected) value += 1;
    CHECK((values_of(predictor.run({{rows, {kRows, 1}}})[0]) == expected));
  }
}

TEST_CASE("a batch stays whole where anything else depends on its size") {
  const Build build = GENERATE(
      as<Build>{},
      [](GraphBuilder& g, Terms& t) {
        return reshaped(g, t.source, t.vector({t.number(-1), t.number(6), t.axis(0)}));
      },
      [](GraphBuilder& g, Terms& t) {
        const int folded = g.add(schema::ReshapeT{.shape = {{-1, -1, 0}, {6, -1, 0}, {1, 0, 0}}}, {t.source});
        return g.add(schema::ReduceT{.axes = {2}}, {folded});
      },
      [](GraphBuilder& g, Terms& t) {
        return g.binary(schema::BinaryFunction::divide, t.source, g.add(schema::CastT{}, {t.vector({t.axis(0)})}));
      },
      [](GraphBuilder& g, Terms& t) {
        const int rounded = t.with(TermKind::multiply, t.with(TermKind::floor_divide, t.axis(0), 3), 3);
        return reshaped(g, t.source, t.vector({rounded, t.number(-1)}));
      },
      [](GraphBuilder& g, Terms& t) {
        const int zero = t.number(0);
        return g.add(schema::PadT{}, {t.source, t.vector({zero, zero, zero, t.axis(0), zero, zero})});
      },
      [](GraphBuilder& g, Terms& t) {
        return g.add(schema::TileT{}, {t.source, t.vector({t.number(1), t.axis(0), t.number(1)})});
      },
      [](GraphBuilder& g, Terms& t) {
        const int zero = t.number(0), end = t.number(INT64_MAX);
        return g.add(open_slice(3), {t.source, t.vector({zero, end, zero, t.axis(0), zero, end})});
      },
      [](GraphBuilder& g, Terms& t) { return g.add(schema::CastT{}, {g.add(schema::PositionsT{}, {t.source})}); });
  CHECK_FALSE(splits(model_of(build), {6, 6, 6}));
}

TEST_CASE("a stream passes through lengths that merely follow it") {
  const Model model = model_of([](GraphBuilder& g, Terms& t) { return g.lstm(merged_and_parted(g, t), 6, 4); });
  const Floats x = noise({5, 6});
  Predictor stream(model, {.streaming = true});
  stream.run({{std::span(x).first(12), {1, 2, 6}}});
  const Floats whole = values_of(Predictor(model).run({{x, {1, 5, 6}}})[0]);
  CHECK(relative_error(values_of(stream.run({{std::span(x).last(18), {1, 3, 6}}})[0]),
                       {whole.begin() + 8, whole.end()}) < 1e-6);

  const Model positioned = model_of([](GraphBuilder& g, Terms& t) { return g.lstm(with_position_table(g, t), 6, 4); });
  CHECK_THROWS_WITH(Predictor(positioned, {.streaming = true}), mentions("(Slice) needs the whole sequence"));
}

}  // namespace
}  // namespace weightmap::test
