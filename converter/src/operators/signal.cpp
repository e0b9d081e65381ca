#include "converter/src/operators/signal.h"

#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>

#include "converter/src/graph/refusal.h"
#include "converter/src/operators/arithmetic.h"
#include "converter/src/operators/complex.h"
#include "converter/src/operators/emit.h"
#include "converter/src/operators/layout.h"
#include "converter/src/operators/network.h"

namespace weightmap::converter::lowering {
namespace {

// Of a window or a filter bank, which the converter computes.
constexpr std::int64_t kMaxTableElements = std::int64_t{1} << 20;

template <typename Element>
Value table_of(GraphBuilder& graph, std::int64_t rows, std::int64_t columns, const Element& element) {
  if (rows > kMaxTableElements / columns) refuse("it needs a table of more than ", kMaxTableElements, " numbers");
  std::vector<double> elements;
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t column = 0; column < columns; ++column) {
      elements.push_back(element(static_cast<double>(row), static_cast<double>(column)));
    }
  }
  return graph.literal(elements, {rows, columns});
}

double mel(double frequency) { return 1127 * std::log1p(frequency / 700); }

// Overlapping triangular filters, evenly spaced in mel, which read the bins from `first_bin` to `last_bin`.
Value mel_triangles(GraphBuilder& graph, std::int64_t bins, const MelBands& bands, double first_bin, double last_bin) {
  const double bin_width = bands.sample_rate / 2 / static_cast<double>(bins - 1);
  const double lowest = mel(bands.lowest_frequency);
  const double spacing = (mel(bands.highest_frequency) - lowest) / static_cast<double>(bands.count + 1);
  return table_of(graph, bins, bands.count, [&](double bin, double band) {
    if (bin < first_bin || bin > last_bin) return 0.0;
    return std::max(0.0, 1 - std::abs((mel(bin * bin_width) - lowest) / spacing - (band + 1)));
  });
}

void expect_bands(std::int64_t bins, const MelBands& bands) {
  if (bins < 2 || !(bands.sample_rate > 0)) refuse("it needs at least 2 frequency bins and a positive sample rate");
  if (!(bands.lowest_frequency >= 0 && bands.highest_frequency > bands.lowest_frequency)) {
    refuse("its frequency limits are not in order");
  }
}

Value mel_filter_bank(GraphBuilder& graph, std::int64_t bins, const MelBands& settings) {
  const double bin_width = settings.sample_rate / 2 / static_cast<double>(bins - 1);
  const double first_bin = std::floor(1.5 + settings.lowest_frequency / bin_width);  // Never the constant term.
  const double last_bin = std::floor(settings.highest_frequency / bin_width);
  if (!(last_bin < static_cast<double>(bins))) {
    refuse("its upper frequency of ", settings.highest_frequency, " Hz is past half the sample rate of ",
           settings.sample_rate);
  }
  return mel_triangles(graph, bins, settings, first_bin, last_bin);
}

}  // namespace

Value fourier(FourierTransform transform, const Value& x, const Length& length) {
  const bool reads_real = transform == FourierTransform::real_forward;
  const std::int64_t axis = x.axis(reads_real ? -1 : -2);
  if (length.is_opaque()) refuse("the length of its transform depends on the input's values");
  if (length.known().value_or(1) < 1) refuse("its transform has a length of ", length.fixed());
  Lengths result = lengths_of(x, 0, axis);
  result.push_back(reads_real ? floor_divide(length, 2) + 1 : length);
  if (transform != FourierTransform::real_inverse) result.emplace_back(2);
  return emit(schema::FourierT{.transform = transform}, as_float(x), {}, DType::f32, result, {length});
}

Value frames_of(const Value& signal, std::int64_t size, std::int64_t stride) {
  if (size < 1 || stride < 1) refuse("its window size and stride must be positive");
  const Length samples(signal, -1);
  if (samples.known().value_or(size) < size) refuse("its signal is shorter than its window of ", size);
  // Frames are gathered as runs of samples, the longest that they are all made of.
  const std::int64_t run = std::gcd(size, stride);
  const Length runs = floor_divide(samples, run);
  const Value in_runs = split_axis(slice_axis(signal, -1, {0, runs * run}), -1, {runs, run});
  GraphBuilder& graph = *signal.graph;
  const std::int64_t runs_per_stride = stride / run;
  const Value starts =
      positions(graph, floor_divide(samples - size, stride) + 1) * static_cast<double>(runs_per_stride);
  const Value frames = gather(in_runs, expand(starts, -1) + positions(graph, size / run), -2, false);
  return merge_axes(frames, frames.rank() - 2, 2);
}

Value power_spectrogram(const Value& signal, std::int64_t window_size, std::int64_t stride) {
  if (window_size < 2) refuse("its window has a size of ", window_size);
  const Value window = raised_cosine_window(*signal.graph, window_size, window_size, 0.5);
  const auto length = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(window_size)));
  return power_spectra(frames_of(signal, window_size, stride), window, length);
}

Value power_spectra(const Value& frames, const std::optional<Value>& weights, std::int64_t length) {
  const Value spectra = fourier(FourierTransform::real_forward, weights ? frames * *weights : frames, length);
  return squared_magnitude(Complex::from_pairs(spectra));
}

Value raised_cosine_window(GraphBuilder& graph, std::int64_t size, std::int64_t period, double mean) {
  const Value row = table_of(graph, 1, size, [&](double /*row*/, double sample) {
    return size == 1 ? 1 : mean - (1 - mean) * std::cos(2 * std::numbers::pi * sample / static_cast<double>(period));
  });
  return squeeze(row, {0});
}

Value mel_spectrum(const Value& spectrum, const MelBands& bands) {
  const std::int64_t bins = Length(spectrum, -1).fixed();
  expect_bands(bins, bands);
  return dense(spectrum, mel_triangles(*spectrum.graph, bins, bands, 1, kInfinity), {});
}

Value mel_cepstrum(const Value& power, const Cepstrum& settings) {
  const std::int64_t bins = Length(power, -1).fixed();
  const MelBands bands{settings.sample_rate, settings.lowest_frequency, settings.highest_frequency, settings.channels};
  expect_bands(bins, bands);
  if (settings.coefficients < 1 || settings.coefficients > settings.channels) {
    refuse("it takes ", settings.coefficients, " coefficients from ", settings.channels, " channels");
  }
  GraphBuilder& graph = *power.graph;
  const auto channels = static_cast<double>(settings.channels);
  const Value cosines = table_of(graph, settings.channels, settings.coefficients, [&](double channel, double order) {
    return std::sqrt(2 / channels) * std::cos(std::numbers::pi * order * (channel + 0.5) / channels);
  });
  constexpr double kQuietest = 1e-12;
  const Value energies = dense(unary(power, UnaryFunction::sqrt), mel_filter_bank(graph, bins, bands), {});
  return dense(unary(clip(energies, kQuietest, kInfinity), UnaryFunction::log), cosines, {});
}

}  // namespace weightmap::converter::lowering
