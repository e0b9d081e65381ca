// On random graphs, a run that is cut along the batch or along time gives what the whole gives, or is refused.
// WEIGHTMAP_GRAPH_SEEDS sets the number of graphs, and has the outcomes printed.
#include <algorithm>
#include <cstdlib>
#include <map>

#include "tests/runtime/predictor/random_graph.h"
#include "tests/support/catch.h"

namespace weightmap::test {
namespace {

using Tally = std::map<std::string, int>;

// Holds the inputs of a random graph, or some of their steps.
class Feed {
 public:
  explicit Feed(const RandomGraph& graph, std::int64_t first = 0, std::int64_t steps = RandomGraph::kSteps) {
    for (const Lengths& shape : graph.input_shapes()) {
      const std::vector<float> whole = noise(shape, 1 + static_cast<float>(shapes_.size()));
      if (shapes_.emplace_back(shape).size() == 2) {
        values_.push_back(whole);
        continue;
      }
      shapes_.back()[1] = steps;
      std::vector<float>& part = values_.emplace_back();
      for (std::int64_t example = 0; example < shape[0]; ++example) {
        const auto start = whole.begin() + (example * shape[1] + first) * shape[2];
        part.insert(part.end(), start, start + steps * shape[2]);
      }
    }
  }

  Outputs run(Predictor& predictor) const {
    std::vector<ArrayView> inputs;
    for (std::size_t i = 0; i < values_.size(); ++i) inputs.emplace_back(values_[i], shapes_[i]);
    return predictor.run(inputs);
  }

 private:
  std::vector<Lengths> shapes_;
  std::vector<std::vector<float>> values_;
};

bool are_close(const std::vector<float>& found, const std::vector<float>& expected) {
  return found == expected || std::equal(found.begin(), found.end(), expected.begin(), expected.end(),
                                         [](float a, float b) { return std::abs(a - b) <= 1e-4F * (1 + std::abs(b)); });
}

// Either the last chunk's result is the whole's, or the chunks' results join along some axis to give it.
bool add_up_to(const std::vector<std::vector<float>>& chunks, const std::vector<float>& whole) {
  if (are_close(chunks.back(), whole)) return true;
  for (std::size_t rows = 1; rows <= chunks[0].size(); ++rows) {
    if (std::any_of(chunks.begin(), chunks.end(), [&](const auto& chunk) { return chunk.size() % rows != 0; }))
      continue;
    std::vector<float> joined;
    for (std::size_t row = 0; row < rows; ++row) {
      for (const std::vector<float>& chunk : chunks) {
        const std::size_t width = chunk.size() / rows;
        joined.insert(joined.end(), chunk.data() + row * width, chunk.data() + (row + 1) * width);
      }
    }
    if (are_close(joined, whole)) return true;
  }
  return false;
}

// Each check takes the model and the whole's result, and returns what became of the run.

std::string check_pieces(RandomGraph& graph, const Model& model, const ArrayView& whole) {
  bool cut = false;
  Predictor predictor(model, {.threads = 1,
                              .batch_size = 1 + static_cast<std::size_t>(graph.pick(5)),
                              .should_stop = [&] { return !(cut = true); }});
  const Outputs pieces = Feed(graph).run(predictor);
  REQUIRE(shape_of(pieces[0]) == shape_of(whole));
  REQUIRE(are_close(values_of(pieces[0]), values_of(whole)));
  return cut ? "cut" : "refused";
}

std::string check_chunks(RandomGraph& graph, const Model& model, const ArrayView& whole) {
  for (const std::int64_t unit : {1, 2, 3, 4, 6}) {
    std::vector<std::vector<float>> results;
    try {
      Predictor predictor(model, {.threads = 1, .streaming = true});
      for (std::int64_t first = 0, steps = unit; first < RandomGraph::kSteps; first += steps) {
        if (first > 0) steps = std::min(unit * (1 + graph.pick(5)), RandomGraph::kSteps - first);
        results.push_back(values_of(Feed(graph, first, steps).run(predictor)[0]));
        predictor.put_state(PredictorState::from_bytes(predictor.take_state().to_bytes()));
      }
    } catch (const Error& error) {
      const std::string message = error.what();
      const auto says = [&](const char* phrase) { return message.find(phrase) != std::string::npos; };
      INFO(message);
      REQUIRE((says("cannot stream") || says("cannot run") || says(": expected ")));
      // Only a second sequence that is needed whole can show later than the first chunk.
      REQUIRE((results.empty() || (graph.input_shapes().size() > 2 && !says("needs the whole"))));
      if (says("a multiple of")) continue;
      return says("no input feeds") ? "without memory" : "refused";
    }
    REQUIRE(add_up_to(results, values_of(whole)));
    return unit == 1 ? "cut" : "cut at strides";
  }
  return "refused";
}

// A graph keeps what was cut, and drops what was refused twice in a row, so that deep graphs are cut too.
Tally grow_graphs(std::string (*check)(RandomGraph&, const Model&, const ArrayView&)) {
  const char* const given = std::getenv("WEIGHTMAP_GRAPH_SEEDS");
  const int seeds = given == nullptr ? 100 : std::stoi(given);
  Tally tally;
  for (int seed = 0; seed < seeds; ++seed) {
    RandomGraph graph(seed);
    for (int attempt = 0, refusals = 0; attempt < 12; ++attempt) {
      if (!graph.grow()) continue;
      INFO("seed " << seed << ", attempt " << attempt);
      const Model model = graph.model();
      Predictor predictor(model, {.threads = 1, .batch_size = RandomGraph::kBatch});
      const Outputs whole = Feed(graph).run(predictor);
      const std::string outcome = check(graph, model, whole[0]);
      ++tally[outcome];
      ++tally["all"];
      if (outcome == "refused" && ++refusals < 2) continue;
      outcome == "refused" ? graph.undo() : graph.keep();
      refusals = 0;
    }
  }
  if (given != nullptr) {
    for (const auto& [outcome, count] : tally) WARN(outcome << ": " << count);
  }
  return tally;
}

TEST_CASE("on random graphs, a batch in pieces gives what the whole gives") {
  Tally tally = grow_graphs(check_pieces);
  CHECK(tally["cut"] > tally["all"] / 2);
  CHECK(tally["refused"] > tally["all"] / 10);
}

TEST_CASE("on random graphs, chunks give what the whole gives or are refused") {
  Tally tally = grow_graphs(check_chunks);
  CHECK(tally["cut"] > tally["all"] / 5);
  CHECK(tally["cut at strides"] > tally["all"] / 50);
  CHECK(tally["refused"] > tally["all"] / 10);
}

}  // namespace
}  // namespace weightmap::test
