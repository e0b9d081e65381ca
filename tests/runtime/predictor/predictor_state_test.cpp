#include <algorithm>
#include <cstring>

#include "runtime/src/base/hash.h"
#include "tests/support/errors.h"
#include "tests/support/graph_builder.h"

namespace weightmap::test {
namespace {

Model remembering_model(std::int64_t units = 3) {
  GraphBuilder graph;
  graph.output(graph.lstm(graph.causal_conv(graph.input({-1, -1, 1}), {3, 1, 2}, 2), 2, units));
  return graph.model();
}

std::vector<float> one_step(Predictor& predictor, float x) {
  return values_of(predictor.run({{std::vector{x}, {1, 1, 1}}})[0]);
}

PredictorState state_after_one_step(const Model& model) {
  Predictor predictor(model, {.streaming = true});
  one_step(predictor, 1);
  return predictor.take_state();
}

TEST_CASE("a state goes on in another predictor, however it gets there") {
  Predictor alone(remembering_model(), {.streaming = true});
  const std::vector<float> first = one_step(alone, 1);
  const std::vector<float> second = one_step(alone, 1);
  REQUIRE(first != second);
  PredictorState state = state_after_one_step(remembering_model());
  CHECK(state.size_bytes() == (4 + 3 * 3) * sizeof(float));

  Predictor other(remembering_model(), {.threads = 1, .streaming = true});
  other.put_state(state);
  CHECK(one_step(other, 1) == second);
  other.put_state(PredictorState::from_bytes(state.to_bytes()));
  CHECK(one_step(other, 1) == second);
  PredictorState copy;
  copy = state;
  other.put_state(std::move(state));
  CHECK(one_step(other, 1) == second);
  other.put_state(copy);
  CHECK(one_step(other, 1) == second);

  CHECK(other.take_state().size_bytes() == copy.size_bytes());
  CHECK(one_step(other, 1) == first);
  other.put_state(PredictorState::from_bytes(PredictorState().to_bytes()));
  CHECK(one_step(other, 1) == first);
  other.put_state(Predictor(remembering_model(), {.streaming = true}).take_state());
  CHECK(one_step(other, 1) == first);
}

TEST_CASE("a state holds variables too") {
  GraphBuilder graph;
  const int x = graph.input({1, 1, 1});
  const int total = graph.add(schema::ReadStateT{}, {graph.constant({1, 1, 1}, std::vector{10.0F})});
  graph.output(graph.add(schema::WriteStateT{}, {graph.binary(schema::BinaryFunction::add, total, x)}));
  Predictor first(graph.model()), second(graph.model());
  one_step(first, 1);
  second.put_state(PredictorState::from_bytes(first.take_state().to_bytes()));
  CHECK(one_step(second, 2) == std::vector{13.0F});
  CHECK(one_step(first, 2) == std::vector{12.0F});
}

TEST_CASE("a state of another model or other options is refused, and changes nothing") {
  const PredictorState state = state_after_one_step(remembering_model());
  Predictor wider(remembering_model(4), {.streaming = true});
  one_step(wider, 1);
  check_fails([&] { wider.put_state(state); }, ErrorCode::invalid_argument, "another model");
  CHECK(wider.take_state().to_bytes() == state_after_one_step(remembering_model(4)).to_bytes());
  check_fails([&] { Predictor(remembering_model()).put_state(state); }, ErrorCode::invalid_argument, "with streaming");
}

TEST_CASE("the bytes of a state are checked") {
  const Model model = remembering_model();
  const std::vector<std::byte> bytes = state_after_one_step(model).to_bytes();
  int refused_despite_checksum = 0;
  for (std::size_t position = 0; position < bytes.size(); ++position) {
    std::vector<std::byte> changed = bytes;
    changed[position] ^= std::byte{1};
    check_fails([&] { return PredictorState::from_bytes(changed); }, ErrorCode::damaged, "checksum");
    check_fails([&] { return PredictorState::from_bytes(std::span(bytes).first(position)); }, ErrorCode::damaged,
                "damaged");

    const std::uint64_t checksum = hash_bytes(std::span(changed).first(bytes.size() - 8));
    std::memcpy(changed.data() + bytes.size() - 8, &checksum, 8);
    try {
      Predictor predictor(model, {.streaming = true});
      predictor.put_state(PredictorState::from_bytes(changed));
      one_step(predictor, 1);
    } catch (const Error&) {
      ++refused_despite_checksum;
    }
  }
  // All but the 13 numbers and the checksum itself describe the state.
  CHECK(refused_despite_checksum == std::ssize(bytes) - 13 * 4 - 8);
}

}  // namespace
}  // namespace weightmap::test
