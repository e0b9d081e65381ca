// TensorFlow's cells, whose one kernel holds the rows for x and then those for h.
#include "runtime/src/base/half.h"
#include "tests/runtime/operations/reference.h"

namespace weightmap::test {
namespace {

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

struct FusedKernel {
  std::int64_t features, units, columns;
  Floats values = noise({features + units, columns}, 2 / std::sqrt(static_cast<float>(features + units)));

  // Its two parts, as slices of one constant.
  std::pair<int, int> add_to(GraphBuilder& graph, bool in_16_bits) {
    const Lengths shape = {features + units, columns};
    std::vector<BFloat16> narrow;
    for (std::size_t i = 0; in_16_bits && i < values.size(); ++i) {
      values[i] = to_float(narrow.emplace_back(static_cast<BFloat16>(std::bit_cast<std::uint32_t>(values[i]) >> 16)));
    }
    const int whole = in_16_bits ? graph.constant(shape, narrow) : graph.constant(shape, values);
    const auto rows = [&](std::int64_t first, std::int64_t end) {
      return graph.add(schema::SliceT{.intervals = {{first, end, 1}, {0, columns, 1}}}, {whole});
    };
    return {rows(0, features), rows(features, INT64_MAX)};
  }

  std::vector<double> times(const float* x, const std::vector<double>& h, const float* bias) const {
    std::vector<double> sums(bias, bias + columns);
    const float* weight = values.data();
    for (std::int64_t k = 0; k < features + units; ++k) {
      const double input = k < features ? x[k] : h[k - features];
      for (double *sum = sums.data(), *end = sum + columns; sum != end; ++sum) *sum += input * *weight++;
    }
    return sums;
  }
};

schema::RecurrentT tensorflow_cell(schema::Cell cell) {
  schema::RecurrentT table;
  table.cell = cell;
  table.activation = std::make_unique<schema::UnaryT>(schema::UnaryT{.function = schema::UnaryFunction::tanh});
  table.gate_activation = std::make_unique<schema::UnaryT>(schema::UnaryT{.function = schema::UnaryFunction::sigmoid});
  table.return_sequences = true;
  table.gate_order = schema::GateOrder::tensorflow;
  return table;
}

TEST_CASE("an LSTM in TensorFlow's order, with peepholes and a clip, reads its kernel in place") {
  // The wide one is swept two steps at a time.
  const auto [batch, units, in_16_bits] =
      GENERATE(table<int, int, bool>({{3, 5, false}, {2, 19, true}, {1, 520, false}}));
  const bool zero_masked = in_16_bits;
  constexpr int kSteps = 4, kFeatures = 3;
  const Floats x = noise({batch, kSteps, kFeatures}), bias = noise({4 * units}), peepholes = noise({3, units});
  Floats mask(std::size_t{kSteps} * batch, 1);
  mask[2] = 0;
  GraphBuilder graph;
  FusedKernel kernel{kFeatures, units, std::int64_t{4} * units};
  const auto [for_x, for_h] = kernel.add_to(graph, in_16_bits);
  schema::RecurrentT lstm = tensorflow_cell(schema::Cell::lstm);
  lstm.forget_bias = 1;
  lstm.cell_clip = 0.5F;
  lstm.zero_masked_output = zero_masked;
  const int y =
      graph.add(std::move(lstm),
                {graph.input({-1, -1, kFeatures}), for_x, for_h, graph.constant({4 * units}, bias),
                 graph.constant({batch, kSteps}, mask), -1, -1, -1, -1, graph.constant({3, units}, peepholes)},
                4);
  graph.output(y);
  graph.output(y + 3);

  Floats every_h, every_c;
  for (int example = 0; example < batch; ++example) {
    std::vector<double> h(units), c(units);
    for (int step = example * kSteps; step < (example + 1) * kSteps; ++step) {
      const std::vector<double> z = kernel.times(x.data() + std::ptrdiff_t{step} * kFeatures, h, bias.data());
      for (int u = 0; u < units; ++u) {
        if (mask[step] != 0) {
          const double input = logistic(z[u] + peepholes[u] * c[u]);
          const double forget = logistic(z[2 * units + u] + 1 + peepholes[units + u] * c[u]);
          c[u] = std::clamp(forget * c[u] + input * std::tanh(z[units + u]), -0.5, 0.5);
          h[u] = std::tanh(c[u]) * logistic(z[3 * units + u] + peepholes[2 * units + u] * c[u]);
        }
        const bool zeroed = zero_masked && mask[step] == 0;
        every_h.push_back(zeroed ? 0 : static_cast<float>(h[u]));
        every_c.push_back(zeroed ? 0 : static_cast<float>(c[u]));
      }
    }
  }
  Predictor predictor(graph.model(), {.profile = true});
  const Outputs outputs = predictor.run({{x, {batch, kSteps, kFeatures}}});
  CHECK(relative_error(values_of(outputs[0]), every_h) < 1e-5);
  CHECK(relative_error(values_of(outputs[1]), every_c) < 1e-5);
  CHECK(predictor.profile().size() == 1);  // Nothing is copied or widened.
}

TEST_CASE("a GRU in TensorFlow's order takes its candidate's kernels apart, and streams") {
  constexpr std::int64_t kSteps = 5, kFeatures = 3, kUnits = 7;
  const Floats x = noise({kSteps, kFeatures}), bias = noise({3 * kUnits});
  GraphBuilder graph;
  FusedKernel gates{kFeatures, kUnits, 2 * kUnits}, candidate{kFeatures, kUnits, kUnits};
  const auto [gates_x, gates_h] = gates.add_to(graph, false);
  const auto [candidate_x, candidate_h] = candidate.add_to(graph, GENERATE(false, true));
  graph.output(graph.add(tensorflow_cell(schema::Cell::gru),
                         {graph.input({-1, -1, kFeatures}), gates_x, gates_h, graph.constant({3 * kUnits}, bias), -1,
                          -1, -1, candidate_x, candidate_h}));
  Floats expected, streamed;
  std::vector<double> h(kUnits);
  Predictor stream(graph.model(), {.streaming = true});
  for (std::int64_t step = 0; step < kSteps; ++step) {
    const std::vector<double> z = gates.times(&x[step * kFeatures], h, bias.data());
    std::vector<double> reset = h;
    for (int u = 0; u < kUnits; ++u) reset[u] *= logistic(z[u]);
    const std::vector<double> proposed = candidate.times(&x[step * kFeatures], reset, &bias[2 * kUnits]);
    for (int u = 0; u < kUnits; ++u) {
      h[u] = std::lerp(std::tanh(proposed[u]), h[u], logistic(z[kUnits + u]));
      expected.push_back(static_cast<float>(h[u]));
    }
    const Outputs one = stream.run({{std::span(x).subspan(step * kFeatures, kFeatures), {1, 1, kFeatures}}});
    for (const float value : one[0].values<float>()) streamed.push_back(value);
  }
  CHECK(relative_error(values_of(Predictor(graph.model()).run({{x, {1, kSteps, kFeatures}}})[0]), expected) < 1e-5);
  CHECK(relative_error(streamed, expected) < 1e-5);
  CHECK(splits(graph.model(), {5, 2, kFeatures}));
}

}  // namespace
}  // namespace weightmap::test
