// A Recurrent with a window, and softmax in a cell.
#include "tests/runtime/operations/reference.h"

namespace weightmap::test {
namespace {

// Its window is square, with `same` padding.
struct Video {
  std::int64_t batch, steps, side, channels, units, size, stride;
  bool softmax;

  [[nodiscard]] std::int64_t cells() const { return (side + stride - 1) / stride; }
  [[nodiscard]] Lengths shape(std::int64_t frames) const { return {batch, frames, side, side, channels}; }
  [[nodiscard]] Lengths kernel_shape(std::int64_t in) const { return {size, size, in, 4 * units}; }

  [[nodiscard]] Model model() const {
    schema::RecurrentT lstm;
    lstm.cell = schema::Cell::lstm;
    lstm.activation = std::make_unique<schema::UnaryT>(schema::UnaryT{.function = schema::UnaryFunction::tanh});
    lstm.gate_activation = std::make_unique<schema::UnaryT>(schema::UnaryT{.function = schema::UnaryFunction::sigmoid});
    if (softmax) lstm.softmax = std::make_unique<schema::SoftmaxT>();
    lstm.return_sequences = true;
    lstm.window = std::make_unique<schema::WindowT>();
    lstm.window->padding = schema::Padding::same;
    lstm.window->strides.assign(2, static_cast<std::int32_t>(stride));
    GraphBuilder graph;
    graph.output(
        graph.add(std::move(lstm), {graph.input({-1, -1, -1, -1, channels}), graph.weights(kernel_shape(channels)),
                                    graph.weights(kernel_shape(units)), graph.weights({4 * units})}));
    return graph.model();
  }

  // Adds the convolution of one square frame to the gates of all cells.
  void convolve(const float* frame, std::int64_t length, std::int64_t in, std::int64_t step,
                std::vector<double>& gates) const {
    const Floats kernel = noise(kernel_shape(in), 0.3F);
    const std::int64_t before = ((cells() - 1) * step + size - length) / 2;
    for (std::int64_t cell = 0; cell < cells() * cells(); ++cell) {
      for (std::int64_t tap = 0; tap < size * size; ++tap) {
        const std::int64_t row = cell / cells() * step + tap / size - before;
        const std::int64_t column = cell % cells() * step + tap % size - before;
        if (row < 0 || row >= length || column < 0 || column >= length) continue;
        const float* weight = kernel.data() + tap * in * 4 * units;
        for (std::int64_t k = 0; k < in; ++k) {
          const double input = frame[(row * length + column) * in + k];
          for (double *sum = gates.data() + cell * 4 * units, *end = sum + 4 * units; sum != end; ++sum)
            *sum += input * *weight++;
        }
      }
    }
  }

  [[nodiscard]] std::vector<double> activated(const double* values) const {
    std::vector<double> result(units);
    double sum = 0;
    for (int u = 0; u < units; ++u) sum += std::exp(values[u]);
    for (int u = 0; u < units; ++u) result[u] = softmax ? std::exp(values[u]) / sum : std::tanh(values[u]);
    return result;
  }

  [[nodiscard]] Floats expected(const Floats& x) const {
    const auto gate = [](double sum) { return 1 / (1 + std::exp(-sum)); };
    const Floats bias = noise({4 * units}, 0.3F);
    Floats every_h;
    for (std::int64_t example = 0; example < batch; ++example) {
      Floats h(cells() * cells() * units);
      std::vector<double> c(h.size());
      for (std::int64_t step = 0; step < steps; ++step) {
        std::vector<double> gates;
        while (gates.size() < 4 * h.size()) gates.insert(gates.end(), bias.begin(), bias.end());
        convolve(&x[(example * steps + step) * side * side * channels], side, channels, stride, gates);
        convolve(h.data(), cells(), units, 1, gates);
        for (std::int64_t first = 0; first < std::ssize(h); first += units) {
          const double* z = &gates[4 * first];
          const std::vector<double> candidate = activated(z + 2 * units);
          for (int u = 0; u < units; ++u) c[first + u] = gate(z[units + u]) * c[first + u] + gate(z[u]) * candidate[u];
          const std::vector<double> shown = activated(&c[first]);
          for (int u = 0; u < units; ++u) h[first + u] = static_cast<float>(gate(z[3 * units + u]) * shown[u]);
        }
        every_h.insert(every_h.end(), h.begin(), h.end());
      }
    }
    return every_h;
  }
};

TEST_CASE("a ConvLSTM agrees with a plain loop") {
  // The last is wide enough for Winograd's shortcut.
  const Video video = GENERATE(Video{3, 3, 5, 2, 3, 2, 2, false}, Video{2, 2, 4, 3, 5, 1, 1, true},
                               Video{2, 2, 6, 32, 32, 3, 1, false});
  const Floats x = noise(video.shape(video.steps));
  const Outputs outputs = Predictor(video.model()).run({{x, video.shape(video.steps)}});
  CHECK(shape_of(outputs[0]) == Lengths{video.batch, video.steps, video.cells(), video.cells(), video.units});
  CHECK(relative_error(values_of(outputs[0]), video.expected(x)) < 2e-5);
}

TEST_CASE("a ConvLSTM streams frames of one size, and lets its batch be cut") {
  const Video video{1, 3, 4, 2, 3, 3, 1, false};
  const Floats x = noise(video.shape(video.steps));
  const std::size_t frame = x.size() / video.steps;
  Predictor stream(video.model(), {.streaming = true});
  Floats streamed;
  for (std::size_t first = 0; first < x.size(); first += frame) {
    const Outputs one = stream.run({{std::span(x).subspan(first, frame), video.shape(1)}});
    for (const float value : one[0].values<float>()) streamed.push_back(value);
  }
  CHECK(relative_error(streamed, video.expected(x)) < 1e-5);
  CHECK_THROWS_WITH(stream.run({{std::span(x).first(frame), {1, 1, 2, 8, 2}}}), mentions("reset the predictor"));
  CHECK(splits(video.model(), {5, 2, 4, 4, 2}));
}

}  // namespace
}  // namespace weightmap::test
