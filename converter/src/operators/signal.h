// Fourier transforms, and the features of sound that are made from them.
#pragma once

#include "converter/src/graph/value.h"

namespace weightmap::converter::lowering {

using schema::FourierTransform;

/// Over the last axis of a real value, or the last but one of a complex value's pairs, as schema/graph.fbs says.
Value fourier(FourierTransform transform, const Value& x, const Length& length);

/// [..., samples]  ->  [..., frames, size]. Samples after the last whole frame are dropped.
Value frames_of(const Value& signal, std::int64_t size, std::int64_t stride);

/// The squared magnitudes of the frames' spectra, under a periodic Hann window and padded to a power of two.
Value power_spectrogram(const Value& signal, std::int64_t window_size, std::int64_t stride);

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
