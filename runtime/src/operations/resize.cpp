// Resize, one spatial axis at a time.
#include <cmath>

#include "runtime/src/operations/operations.h"

namespace weightmap::executor {
namespace {

using kernels::Blend;
using schema::Interpolation;
using schema::Sampling;

float keys_weight(float distance) {
  constexpr float kA = -0.5F;
  if (distance <= 1) return ((kA + 2) * distance - (kA + 3)) * distance * distance + 1;
  return ((kA * distance - 5 * kA) * distance + 8 * kA) * distance - 4 * kA;
}

// The arithmetic is in float, as TensorFlow's is: `nearest` would otherwise pick other cells at exact boundaries.
struct Resampler {
  Interpolation interpolation;
  Sampling sampling;
  Index input;
  Index output;

  [[nodiscard]] Blend blend(Index cell) const {
    const Index shorter = sampling == Sampling::align_corners && output > 1 ? 1 : 0;
    const float scale = static_cast<float>(input - shorter) / static_cast<float>(output - shorter);
    const float offset = sampling == Sampling::half_pixel ? 0.5F : 0;
    const float scaled = (static_cast<float>(cell) + offset) * scale;
    const auto inside = [&](Index position) { return std::clamp<Index>(position, 0, input - 1); };
    Blend result;
    if (interpolation == Interpolation::nearest) {
      result.add(inside(static_cast<Index>(sampling == Sampling::align_corners ? std::round(scaled) : scaled)), 1);
      return result;
    }
    const float below = std::floor(scaled - offset);
    const auto first = static_cast<Index>(below);
    const float fraction = scaled - offset - below;
    if (interpolation == Interpolation::linear) {
      result.add(inside(first), 1 - fraction);
      result.add(inside(first + 1), fraction);
      return result;
    }
    // TensorFlow looks its cubic weights up in a table of this many steps.
    constexpr float kSteps = 1024;
    const float stepped = std::nearbyint(fraction * kSteps) / kSteps;
    float total = 0;
    for (Index tap = -1; tap <= 2; ++tap) {
      const float weight =
          inside(first + tap) == first + tap ? keys_weight(std::abs(static_cast<float>(tap) - stepped)) : 0;
      result.add(inside(first + tap), weight);
      total += weight;
    }
    for (float& weight : result.weights) weight /= total;
    return result;
  }
};

PlannedValue resize_axis(Planner& planner, const PlannedValue& x, int axis, const Resampler& resampler) {
  Shape shape = x.shape;
  shape[axis] = resampler.output;
  const PlannedValue y = planner.temporary(shape);
  const Cost cost = 4 * elementwise_cost(shape.count());
  planner.add_step({x.buffer, y.buffer}, y, {cost}, [=](const StepContext& context) {
    const Index inner = shape.stride(axis);
    const Index outer = shape.count(0, axis);
    context.split(resampler.output, cost, [&](Range cells) {
      for (Index cell = cells.begin; cell < cells.end; ++cell) {
        context.kernels.blend(resampler.blend(cell), context.data(x.buffer), resampler.input * inner,
                              context.data(y.buffer) + cell * inner, resampler.output * inner, outer, inner);
      }
    });
  });
  return y;
}

}  // namespace

void plan(Planner& planner, const schema::Resize& resize) {
  PlannedValue x = planner.floats(0);
  planner.require_rank(x.shape, 3, 5, "the input");
  const auto listed = graph::span_of(resize.size());
  const auto factors = graph::span_of(resize.factors());
  const int spatial_rank = x.shape.rank() - 2;
  const bool planned = planner.has_input(1);
  planner.require(
      (listed.empty() || factors.empty()) && std::ssize(listed) + std::ssize(factors) == (planned ? 0 : spatial_rank),
      "it needs a size or a factor for each of ", spatial_rank, " spatial axes");
  const Shape sizes = planned ? Shape(planner.planned(1, spatial_rank)) : to_shape(listed);
  if (sizes.rank() == 0 && resize.interpolation() == Interpolation::nearest &&
      resize.sampling() != Sampling::align_corners) {
    Shape repeats{1};
    for (const std::int32_t factor : factors) repeats.push_back(factor);
    repeats.push_back(1);
    return planner.set_output(repeat_cells(planner, x, repeats));
  }
  // The last spatial axis has the shortest runs, so it goes first, while an image to enlarge is still small.
  for (int axis = spatial_rank; axis >= 1; --axis) {
    const Index length = sizes.rank() == 0 ? x.shape[axis] * factors[axis - 1] : sizes[axis - 1];
    if (length == x.shape[axis]) continue;
    x = resize_axis(planner, x, axis, {resize.interpolation(), resize.sampling(), x.shape[axis], length});
  }
  planner.set_output(x);
}

Followed follow(Tracer& tracer, const schema::Resize& /*resize*/) {
  return tracer.first_input_if(tracer.trace(0).axis == 0);
}

}  // namespace weightmap::executor
