// Fourier, by KISS FFT. It computes in double, since a spectrum's quiet bins often go on into a logarithm.
#include <complex>
#include <kissfft.hh>

#include "runtime/src/operations/operations.h"

namespace weightmap::executor {
namespace {

using schema::FourierTransform;
using Complex = std::complex<double>;

// Bounds the table of twiddle factors, which is not scratch memory, at 64 MiB.
constexpr Index kMaxFourierLength = Index{1} << 22;
// Each prime factor p above 5 costs p multiplications for each point.
constexpr Index kMaxFourierFactor = Index{1} << 16;

Index largest_prime_factor(Index number) {
  for (Index factor = 2; factor * factor <= number;) {
    if (number % factor == 0) {
      number /= factor;
    } else {
      ++factor;
    }
  }
  return number;
}

bool reads_real(FourierTransform transform) { return transform == FourierTransform::real_forward; }

class RowTransform {
 public:
  RowTransform(FourierTransform transform, Index given, Index length)
      : transform_(transform),
        given_(given),
        length_(length),
        inverse_(transform == FourierTransform::inverse || transform == FourierTransform::real_inverse),
        halved_(reads_real(transform) && length % 2 == 0),
        engine_(halved_ ? length / 2 : length, inverse_) {}

  /// `work` is room for 2 * `length` values.
  void run(const float* input, float* output, Complex* work) const {
    Complex* const result = work + length_;
    load(input, work);
    if (halved_) {
      // The library packs the last bin, which is real, into the first one's imaginary part.
      engine_.transform_real(reinterpret_cast<const double*>(work), result);
      result[length_ / 2] = result[0].imag();
      result[0].imag(0);
    } else {
      engine_.transform(work, result);
    }
    const double scale = inverse_ ? 1 / static_cast<double>(length_) : 1;
    for (Index i = 0, count = reads_real(transform_) ? length_ / 2 + 1 : length_; i < count; ++i) {
      *output++ = static_cast<float>(result[i].real() * scale);
      if (transform_ != FourierTransform::real_inverse) *output++ = static_cast<float>(result[i].imag() * scale);
    }
  }

 private:
  void load(const float* input, Complex* points) const {
    std::fill_n(points, length_, Complex());
    const Index count = std::min(given_, length_);
    if (halved_) {
      std::copy_n(input, count, reinterpret_cast<double*>(points));
    } else if (reads_real(transform_)) {
      std::copy_n(input, count, points);
    } else if (transform_ == FourierTransform::real_inverse) {
      for (Index i = 0; i < std::min(count, length_ / 2 + 1); ++i) {
        const bool own_mirror = i == 0 || 2 * i == length_;
        points[i] = {input[2 * i], own_mirror ? 0 : input[2 * i + 1]};
        if (!own_mirror) points[length_ - i] = std::conj(points[i]);
      }
    } else {
      for (Index i = 0; i < count; ++i) points[i] = {input[2 * i], input[2 * i + 1]};
    }
  }

  FourierTransform transform_;
  Index given_;
  Index length_;
  bool inverse_;
  bool halved_;  // A real transform of an even length is a complex one of half that.
  kissfft<double> engine_;
};

int transformed_axis(FourierTransform transform, const Shape& input) {
  return input.rank() - (reads_real(transform) ? 1 : 2);
}

}  // namespace

void plan(Planner& planner, const schema::Fourier& fourier) {
  const FourierTransform transform = fourier.transform();
  const PlannedValue x = planner.floats(0);
  const int axis = transformed_axis(transform, x.shape);
  planner.require(axis >= 0 && axis + 2 <= kAnyRank, "it cannot transform a value of shape ", shape_text(x.shape));
  planner.require(reads_real(transform) || x.shape.back() == 2, "a complex value must have a last axis of 2");
  const bool writes_real = transform == FourierTransform::real_inverse;
  const Index given = x.shape[axis];
  Index length = writes_real ? 2 * (given - 1) : given;
  if (fourier.length() != 0) length = fourier.length();
  if (planner.has_input(1)) length = planner.planned(1, 1)[0];
  planner.require(length > 0 && length <= kMaxFourierLength, "its length must be 1 to ", kMaxFourierLength, ", but is ",
                  length);
  const Index factor = largest_prime_factor(length);
  planner.require(factor <= kMaxFourierFactor, "its length has the prime factor ", factor, ", and the limit is ",
                  kMaxFourierFactor);
  Shape shape(std::span(x.shape.begin(), axis));
  shape.push_back(reads_real(transform) ? length / 2 + 1 : length);
  if (!writes_real) shape.push_back(2);
  const PlannedValue y = planner.output(shape);

  const Index rows = shape.count(0, axis);
  // For other factors than these, the library uses scratch memory of its own, which threads cannot share.
  const Index most_parts = factor <= 5 ? std::min<Index>(rows, 16) : 1;
  const Buffer work = planner.temporary({most_parts, 2 * length, sizeof(Complex) / sizeof(float)}).buffer;
  const Cost cost = 100 * elementwise_cost(rows * length);
  // Made by the first run, since planning must be cheap.
  const auto row_transform = std::make_shared<std::optional<RowTransform>>();
  planner.forbid_overlapping_runs();
  planner.add_step({x.buffer, y.buffer, work}, y, {cost}, [=](const StepContext& context) {
    if (!*row_transform) row_transform->emplace(transform, given, length);
    const Index parts = std::min(most_parts, context.threads_for(cost));
    context.run(parts, parts, [&](Index part) {
      const Range own = StepContext::part_of(rows, parts, part);
      for (Index row = own.begin; row < own.end; ++row) {
        (*row_transform)
            ->run(context.data(x.buffer) + row * x.shape.stride(axis - 1),
                  context.data(y.buffer) + row * shape.stride(axis - 1),
                  context.data<Complex>(work) + part * 2 * length);
      }
    });
  });
}

Followed follow(Tracer& tracer, const schema::Fourier& fourier) {
  return tracer.first_input_if(tracer.trace(0).axis < transformed_axis(fourier.transform(), tracer.shape(0)));
}

}  // namespace weightmap::executor
