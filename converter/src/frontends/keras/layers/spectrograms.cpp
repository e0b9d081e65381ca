// MelSpectrogram and STFTSpectrogram.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "converter/src/frontends/keras/config/words.h"
#include "converter/src/frontends/keras/layers/channels.h"
#include "converter/src/frontends/keras/layers/layer_classes.h"
#include "converter/src/operators/network.h"
#include "converter/src/operators/shaping.h"
#include "converter/src/operators/signal.h"

namespace weightmap::converter::lowering {
namespace {

Value padded_last_axis(const Value& x, std::int64_t before, std::int64_t after, schema::PadMode mode) {
  const Lengths others(x.axis(-1), 0);
  return pad(x, joined(others, {before}), joined(others, {after}), mode);
}

/// In the middle of a frame of `fft_length`. Without a window the whole frame counts.
std::optional<Value> read_mel_window(LayerCall& call, std::int64_t fft_length) {
  const std::int64_t size = call.options.count("sequence_length", fft_length);
  if (size > fft_length) call.options.refuse_option("sequence_length");
  const json::Value& saved = call.options.take("window");
  if (saved.is_null()) return std::nullopt;
  Value window;
  if (saved.is_array()) {
    const Numbers numbers(saved);
    if (numbers.shape != Shape{size}) call.options.refuse_option("window");
    window = call.graph.literal(numbers.elements, numbers.shape);
  } else {
    if (saved != "hann" && saved != "hamming") call.options.refuse_option("window");
    const bool symmetric = size % 2 == 1 && call.has(quirk::odd_windows_are_symmetric);
    window = raised_cosine_window(call.graph, size, symmetric ? size - 1 : size, saved == "hann" ? 0.5 : 0.54);
  }
  const std::int64_t before = (fft_length - size) / 2;
  return padded_last_axis(window, before, fft_length - size - before, schema::PadMode::constant);
}

struct Decibels {
  explicit Decibels(LayerOptions& options)
      : range(options.number("top_db", 80)),
        least_power(options.number("min_power", 1e-10)),
        reference(std::max(std::abs(options.number("ref_power", 1)), least_power)) {}

  /// The range counts down from the loudest value of the whole batch, as in Keras.
  [[nodiscard]] Value of(const Value& power) const {
    const Value logarithms = unary(clip(power, least_power, kInfinity), UnaryFunction::log);
    const Value levels = logarithms * (10 / std::numbers::ln10) + -10 * std::log10(reference);
    const Value loudest = reduce(ReduceFunction::maximum, levels, count_from(0, levels.rank()));
    return binary(BinaryFunction::maximum, levels, loudest + -range);
  }

  double range;
  double least_power;
  double reference;
};

KerasTensors mel_spectrogram(LayerCall& call) {
  const std::int64_t fft_length = call.options.count("fft_length");
  const std::int64_t stride = call.options.count("sequence_stride");
  const std::optional<Value> window = read_mel_window(call, fft_length);
  const double rate = call.options.number("sampling_rate", 16000);
  const MelBands bands{rate, call.options.number("min_freq", 20), call.options.number("max_freq", std::floor(rate / 2)),
                       call.options.count("num_mel_bins")};
  const double exponent = call.options.number("mag_exp", 2);
  const bool in_decibels = call.options.flag("power_to_db", true);
  const Decibels decibels(call.options);
  const Value x = call.finish_options().only_float();
  const Value centred = padded_last_axis(x, fft_length / 2, fft_length / 2, schema::PadMode::reflect);
  Value spectrum = power_spectra(frames_of(centred, fft_length, stride), window, fft_length);
  if (exponent == 1) {
    spectrum = unary(spectrum, UnaryFunction::sqrt);
  } else if (exponent != 2) {
    spectrum = binary(BinaryFunction::power, spectrum, exponent / 2);
  }
  const Value power = mel_spectrum(spectrum, bands);
  return {swap_axes(in_decibels ? decibels.of(power) : power, -1, -2)};
}

void stft_weights(WeightList& list) {
  list.defer();
  if (list.option("mode") != "imag") list.add("real_kernel");
  if (list.option("mode") != "real") list.add("imag_kernel");
}

/// The frequencies are on the last axis.
Value stft_of_mode(std::string_view mode, const Value& real, const Value& imaginary) {
  if (mode == "angle") return binary(BinaryFunction::atan2, imaginary, real);
  if (mode == "stft") return concatenate({real, imaginary}, -1);
  const Value real_square = unary(real, UnaryFunction::square);
  const Value power = real_square + unary(imaginary, UnaryFunction::square);
  if (mode == "psd") {  // Each bin but the two outer ones also stands for its negative frequency.
    std::vector<double> shares(power.length(-1), 2);
    shares.front() = shares.back() = 1;
    return power * power.graph->literal(shares, {power.length(-1)});
  }
  constexpr double kLeastPower = 1e-7;
  const Value magnitude = unary(clip(power, kLeastPower, kInfinity), UnaryFunction::sqrt);
  return mode == "log" ? unary(magnitude, UnaryFunction::log) : magnitude;
}

/// Its transform is a pair of kernels, which can be trained.
KerasTensors stft_spectrogram(LayerCall& call) {
  const std::string_view mode = call.options.text("mode", "log");
  if (!keras::is_one_of(mode, "log magnitude psd real imag angle stft")) call.options.refuse_option("mode");
  const std::int64_t size = call.options.count("frame_length");
  const auto power_of_two = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(size)));
  const std::int64_t bins = call.options.count("fft_length", power_of_two) / 2 + 1;
  const std::string_view padding = call.options.text("padding", "valid");
  if (padding != "valid" && padding != "same") call.options.refuse_option("padding");
  const Window window{{size}, {call.options.count("frame_step", size / 2)}, {1}, padding == "same", {0}, {0}};
  const bool as_image = call.options.flag("expand_dims");
  const Channels channels(call.options);
  call.options.ignore({"window", "periodic", "scaling"});  // They are in the kernels.
  const Value x = call.finish_options().only_float();
  x.expect_rank(3);

  const Value planar = channels.first() ? x : move_axis(x, 2, 1);
  const Value signals = expand(merge_axes(planar, 0, 2), -1);
  const auto part = [&](std::string_view side) {
    return conv(signals, call.weight(concat(side, "_kernel"), {size, 1, bins}), {}, window, 1);
  };
  Value spectra = part(mode == "imag" ? "imag" : "real");
  if (mode != "real" && mode != "imag") spectra = stft_of_mode(mode, spectra, part("imag"));
  const Value y = split_axis(spectra, 0, lengths_of(planar, 0, 2));  // [batch, channel, time, frequency]
  if (as_image) return {channels.first() ? y : move_axis(y, 1, -1)};
  return {channels.restore(merge_axes(move_axis(y, 1, 2), 2, 2))};
}

}  // namespace

LayerClasses spectrogram_classes() {
  return {
      {.names = {"MelSpectrogram"}, .lower = mel_spectrogram, .telltale_option = "sequence_stride"},
      {.names = {"STFTSpectrogram"}, .weights = stft_weights, .lower = stft_spectrogram, .telltale_option = "periodic"},
  };
}

}  // namespace weightmap::converter::lowering
