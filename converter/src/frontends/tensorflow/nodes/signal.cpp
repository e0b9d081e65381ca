// Fourier transforms, AudioSpectrogram and Mfcc.
#include "converter/src/operators/signal.h"

#include "converter/src/frontends/tensorflow/rules.h"
#include "converter/src/operators/arithmetic.h"
#include "converter/src/operators/layout.h"
#include "converter/src/operators/shape_arithmetic.h"

namespace weightmap::converter::lowering::tf {
namespace {

// Transforms neighbouring axes of a complex value, one for each length. `skipped` axes come after them.
Value transform_axes(FourierTransform transform, Value pairs, const Lengths& lengths, std::int64_t skipped) {
  for (std::int64_t i = 0; i < std::ssize(lengths); ++i) {
    const std::int64_t axis = i - std::ssize(lengths) - skipped - 1;
    pairs = move_axis(fourier(transform, move_axis(pairs, axis, -2), lengths[i]), -2, axis);
  }
  return pairs;
}

template <FourierTransform kTransform, std::int64_t kAxes>
Results complex_transform(NodeCall& call) {
  const Value x = call.complex_input(0);
  const Lengths lengths = lengths_of(x, x.axis(-1 - kAxes), x.rank() - 1);
  return {Operand::of_complex(transform_axes(kTransform, x, lengths, 0))};
}

template <FourierTransform kTransform, std::size_t kAxes>
Results real_transform(NodeCall& call) {
  Lengths outer = lengths_in(call.input(1));
  if (outer.size() != kAxes) refuse("it has ", outer.size(), " lengths for ", kAxes, " axes");
  const Length last = outer.back();
  outer.pop_back();
  if (kTransform == FourierTransform::real_inverse) {
    return {fourier(kTransform, transform_axes(FourierTransform::inverse, call.complex_input(0), outer, 1), last)};
  }
  const Value halves = fourier(kTransform, call.input(0), last);
  return {Operand::of_complex(transform_axes(FourierTransform::forward, halves, outer, 1))};
}

Results audio_spectrogram(NodeCall& call) {
  const Value samples = call.input(0);
  samples.expect_rank(2);
  const std::int64_t window_size = call.attributes.integer("window_size");
  const Value power = power_spectrogram(transpose(samples, {1, 0}), window_size, call.attributes.integer("stride"));
  return {call.attributes.flag("magnitude_squared", false) ? power : unary(power, UnaryFunction::sqrt)};
}

Results mfcc(NodeCall& call) {
  const Value power = call.input(0);
  power.expect_rank(3);
  if (!call.graph().can_read(call.input(1))) refuse("its sample rate is an input; give it a value with --fix");
  return {mel_cepstrum(power, {.sample_rate = call.number(1),
                               .lowest_frequency = call.attributes.number("lower_frequency_limit", 20),
                               .highest_frequency = call.attributes.number("upper_frequency_limit", 4000),
                               .channels = call.attributes.integer("filterbank_channel_count", 40),
                               .coefficients = call.attributes.integer("dct_coefficient_count", 13)})};
}

constexpr Rule kSignalRules[] = {
    {"FFT", complex_transform<FourierTransform::forward, 1>},
    {"FFT2D", complex_transform<FourierTransform::forward, 2>},
    {"FFT3D", complex_transform<FourierTransform::forward, 3>},
    {"IFFT", complex_transform<FourierTransform::inverse, 1>},
    {"IFFT2D", complex_transform<FourierTransform::inverse, 2>},
    {"IFFT3D", complex_transform<FourierTransform::inverse, 3>},
    {"RFFT", real_transform<FourierTransform::real_forward, 1>},
    {"RFFT2D", real_transform<FourierTransform::real_forward, 2>},
    {"RFFT3D", real_transform<FourierTransform::real_forward, 3>},
    {"IRFFT", real_transform<FourierTransform::real_inverse, 1>},
    {"IRFFT2D", real_transform<FourierTransform::real_inverse, 2>},
    {"IRFFT3D", real_transform<FourierTransform::real_inverse, 3>},
    {"AudioSpectrogram", audio_spectrogram},
    {"Mfcc", mfcc},
};

}  // namespace

Rules signal_rules() { return kSignalRules; }

}  // namespace weightmap::converter::lowering::tf
