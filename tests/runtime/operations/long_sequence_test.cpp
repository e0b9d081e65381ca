// An RNN takes the input's share of a long sequence a block of steps at a time.
#include "tests/runtime/operations/reference.h"

namespace weightmap::test {
namespace {

// Takes steps and a mask, and returns the sequence.
Model masked_rnn(schema::Cell cell, std::int64_t gates, std::int64_t units, bool backward) {
  GraphBuilder graph;
  const int x = graph.input({-1, -1, 3});
  const int mask = graph.input({-1, -1});
  schema::RecurrentT recurrent;
  recurrent.cell = cell;
  recurrent.backward = backward;
  recurrent.return_sequences = true;
  recurrent.activation = std::make_unique<schema::UnaryT>(schema::UnaryT{.function = schema::UnaryFunction::tanh});
  recurrent.gate_activation =
      std::make_unique<schema::UnaryT>(schema::UnaryT{.function = schema::UnaryFunction::sigmoid});
  const std::int64_t width = gates * units;
  const int bias = graph.weights(cell == schema::Cell::gru_reset_after ? Lengths{2, width} : Lengths{width});
  graph.output(graph.add(std::move(recurrent),
                         {x, graph.weights({3, width}), graph.weights({units, width}, 0.03F), bias, mask}));
  return graph.model();
}

TEST_CASE("a sequence of several blocks gives what it gives a step at a time, in either direction") {
  using enum schema::Cell;
  // The last is swept two steps at a time.
  const auto [cell, gates, units, batch] = GENERATE(table<schema::Cell, int, int, std::int64_t>(
      {{simple, 1, 5, 3}, {gru, 3, 6, 2}, {gru_reset_after, 3, 7, 2}, {lstm, 4, 9, 3}, {lstm, 4, 512, 1}}));
  const bool backward = GENERATE(false, true);
  const std::int64_t steps = batch == 1 ? 289 : 577;
  CAPTURE(gates, units, backward);
  const Floats x = noise({batch, steps, 3});
  Floats mask = noise({batch, steps});
  for (float& value : mask) value = value > -0.8F ? 1 : 0;

  Predictor stream(masked_rnn(cell, gates, units, false), {.threads = 1, .streaming = true});
  Floats expected;
  for (std::int64_t example = 0; example < batch; ++example) {
    stream.reset();
    for (std::int64_t step = 0; step < steps; ++step) {
      const std::int64_t at = example * steps + (backward ? steps - 1 - step : step);
      const Outputs one = stream.run(
          {{std::span(x).subspan(at * 3, 3), {1, 1, 3}}, {std::span<const float>(mask).subspan(at, 1), {1, 1}}});
      expected.insert(expected.end(), one[0].values<float>().begin(), one[0].values<float>().end());
    }
  }
  Predictor whole(masked_rnn(cell, gates, units, backward), {.threads = 1});
  CHECK(relative_error(values_of(whole.run({{x, {batch, steps, 3}}, {mask, {batch, steps}}})[0]), expected) < 1e-5);
}

TEST_CASE("an RNN's scratch memory does not grow with the sequence") {
  GraphBuilder graph;
  graph.output(
      graph.lstm(graph.input({1, -1, 2}), 2, 16, [](schema::RecurrentT& lstm) { lstm.return_sequences = false; }));
  const Lengths shape = {1, 5000, 2};  // The gates of all steps would take 1.3 MB.
  CHECK_NOTHROW(Predictor(graph.model(), {.max_scratch_bytes = 100'000}).run({{noise(shape), shape}}));
}

}  // namespace
}  // namespace weightmap::test
