// Fourier transforms, and the features of sound that are made from them.
#pragma once

#include <optional>

#include "converter/src/graph/value.h"

namespace weightmap::converter::lowering {

using schema::FourierTransform;

/// Over the last axis of a real value, or the last but one of a complex value's pairs, as schema/graph.fbs says.
Value fourier(FourierTransform transform, const Value& x, const Length& length);

/// [..., samples]  ->  [..., frames, size]. Samples after the last whole frame are dropped.
Value frames_of(const Value& signal, std::int64_t size, std::int64_t stride);

/// The squared magnitudes of the frames' spectra, under a periodic Hann window and padded to a power of two.
Value power_spectrogram(const Value& signal, std::int64_t window_size, std::int64_t stride);

/// `weights` [size] times each frame, and then the squared magnitudes of its transform of `length` points.
Value power_spectra(const Value& frames, const std::optional<Value>& weights, std::int64_t length);

/// `mean` - (1 - `mean`) cos(2 pi i / `period`): Hann's window for a mean of 0.5, and Hamming's for 0.54.
Value raised_cosine_window(GraphBuilder& graph, std::int64_t size, std::int64_t period, double mean);

struct MelBands {
  double sample_rate = 0;
  double lowest_frequency = 0;
  double highest_frequency = 0;
  std::int64_t count = 0;
};

/// Sums the spectrum on the last axis, but for its constant term, under triangles that are evenly spaced in mel.
Value mel_spectrum(const Value& spectrum, const MelBands& bands);

struct Cepstrum {
  double sample_rate = 0;
  double lowest_frequency = 0;
  double highest_frequency = 0;
  std::int64_t channels = 0;  ///< Of the mel filter bank.
  std::int64_t coefficients = 0;
};

/// Mel-frequency cepstral coefficients as HTK and TensorFlow's Mfcc define them, from a power spectrum on the last
/// axis.
Value mel_cepstrum(const Value& power, const Cepstrum& settings);

}  // namespace weightmap::converter::lowering
