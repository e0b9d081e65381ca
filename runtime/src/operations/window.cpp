#include "runtime/src/operations/window.h"

#include "runtime/src/base/sizes.h"

namespace weightmap::executor {

Shape WindowGeometry::output_shape(const Planner& planner, Index output_channels) const {
  Shape shape{batch};
  for (int axis = 1; axis <= spatial_rank; ++axis) shape.push_back(axes[position(axis)].output);
  shape.push_back(output_channels);
  planner.check_size(shape);
  return shape;
}

double WindowGeometry::taps() const {
  double count = 1;
  for (const kernels::WindowAxis& axis : axes) count *= static_cast<double>(axis.size);
  return count;
}

bool WindowGeometry::is_pointwise() const {
  return std::all_of(axes.begin(), axes.end(), [](const kernels::WindowAxis& axis) {
    return axis.size == 1 && axis.stride == 1 && axis.input == axis.output;
  });
}

WindowGeometry read_window(const Planner& planner, const schema::Window& window, const Shape& input,
                           const Shape& sizes) {
  // With values of under 2^40 elements, this keeps a stride times an axis's own stride within 64 bits.
  constexpr Index kLargestSetting = 1 << 20;
  planner.require_rank(input, 3, 5, "the input");
  WindowGeometry geometry{.spatial_rank = input.rank() - 2, .batch = input[0], .channels = input.back()};
  const auto setting = [&](const flatbuffers::Vector<std::int32_t>* list, int axis, Index absent, Index lowest) {
    const auto values = graph::span_of(list);
    if (values.empty()) return absent;
    planner.require(std::ssize(values) == geometry.spatial_rank, "its window has ", values.size(),
                    " axes, but the input has ", geometry.spatial_rank, " spatial axes");
    const Index value = values[axis - 1];
    planner.require(value >= lowest && value <= kLargestSetting, "a stride, dilation or padding of ", value,
                    " is out of range");
    return value;
  };
  for (int axis = 1; axis <= geometry.spatial_rank; ++axis) {
    planner.require(sizes[axis - 1] >= 1 && sizes[axis - 1] <= kLargestSetting, "a window size of ", sizes[axis - 1],
                    " is out of range");
    geometry.axes[geometry.position(axis)] = {.input = input[axis],
                                              .size = sizes[axis - 1],
                                              .stride = setting(window.strides(), axis, 1, 1),
                                              .dilation = setting(window.dilations(), axis, 1, 1),
                                              .before = setting(window.before(), axis, 0, -kLargestSetting)};
    geometry.after[geometry.position(axis)] = setting(window.after(), axis, 0, -kLargestSetting);
  }
  return geometry;
}

WindowGeometry slide_window(const Planner& planner, const schema::Window& window, const Shape& sizes) {
  return slide_window(planner, window, planner.shape(0), sizes);
}

WindowGeometry slide_window(const Planner& planner, const schema::Window& window, const Shape& input,
                            const Shape& sizes) {
  WindowGeometry geometry = read_window(planner, window, input, sizes);
  for (int i = 0; i < 3; ++i) {
    kernels::WindowAxis& axis = geometry.axes[i];
    const Index span = (axis.size - 1) * axis.dilation + 1;
    planner.require(span < Index{1} << 22, "a window that spans ", span, " cells is too large");
    if (window.padding() == schema::Padding::same) {
      const Index total =
          std::max<Index>((divide_up(axis.input, axis.stride) - 1) * axis.stride + span - axis.input, 0);
      axis.before = total / 2;
      geometry.after[i] = total - axis.before;
    }
    planner.require(axis.before >= 0 && geometry.after[i] >= 0, "its padding is negative");
    const Index padded = geometry.padded_length(i);
    planner.require(padded >= span, "its window spans ", span, " cells, but the input has only ", padded);
    axis.output = (padded - span) / axis.stride + 1;
  }
  return geometry;
}

bool take_over_padding(const Planner& planner, WindowGeometry& geometry) {
  const DeferredPad* padding = planner.padding(0);
  if (padding == nullptr || padding->fill != 0 || padding->source.dtype != DType::f32 ||
      padding->source.shape[0] != geometry.batch || padding->source.shape.back() != geometry.channels) {
    return false;
  }
  for (int axis = 1; axis <= geometry.spatial_rank; ++axis) {
    const int position = geometry.position(axis);
    geometry.axes[position].input = padding->source.shape[axis];
    geometry.axes[position].before += padding->before[axis];
    geometry.after[position] += padding->after[axis];
  }
  return true;
}

Followed follow_window(const Tracer& tracer, const schema::Window& window, const Shape& sizes) {
  const int axis = tracer.trace(0).axis;
  if (axis == 0) return tracer.first_input_if(true);
  if (tracer.is_followed(0, -1)) return std::nullopt;
  const auto is = [&](const flatbuffers::Vector<std::int32_t>* list, std::int32_t neutral) {
    return graph::span_of(list).empty() || list->Get(axis - 1) == neutral;
  };
  return tracer.first_input_if(sizes[axis - 1] == 1 && is(window.strides(), 1) && is(window.before(), 0) &&
                               is(window.after(), 0));
}

}  // namespace weightmap::executor
