// ConvTranspose: for each tap of the kernel, a matrix product that adds to the output cells which it reaches.
// Without strides it is a convolution with the mirrored kernel, which may take Winograd's shortcut.
#include "runtime/src/base/sizes.h"
#include "runtime/src/operations/operations.h"
#include "runtime/src/operations/window.h"
#include "runtime/src/operations/winograd.h"
#include "runtime/src/planner/products.h"
#include "runtime/src/planner/strided.h"

namespace weightmap::executor {
namespace {

// The output is cut into bands along its first spatial axis of several cells.
int band_axis(const WindowGeometry& geometry) {
  return geometry.axes[0].output > 1 ? 0 : geometry.axes[1].output > 1 ? 1 : 2;
}

// The product of one tap, over the input cells that land in a band of the output.
std::optional<kernels::Product> tap_product(const WindowGeometry& geometry, kernels::Product product, Index tap,
                                            Range band) {
  product.weights = product.weights.advanced(tap * product.columns * geometry.channels);
  Index input_stride = product.run_length;
  Index output_stride = product.columns;
  for (int i = 2; i >= 0; --i) {
    const kernels::WindowAxis& axis = geometry.axes[i];
    const Index landing = tap % axis.size * axis.dilation - axis.before;  // Of input cell 0.
    tap /= axis.size;
    const Range wanted = i == band_axis(geometry) ? band : Range{0, axis.output};
    const Index first = divide_up(std::max<Index>(wanted.begin - landing, 0), axis.stride);
    const Index end = std::min(axis.input, divide_up(std::max<Index>(wanted.end - landing, 0), axis.stride));
    if (first >= end) return std::nullopt;
    product.input += first * input_stride;
    product.output += (landing + first * axis.stride) * output_stride;
    product.input_rows.lengths[i + 1] = product.output_rows.lengths[i + 1] = end - first;
    product.input_rows.strides[i + 1] = input_stride;
    product.output_rows.strides[i + 1] = axis.stride * output_stride;
    input_stride *= axis.input;
    output_stride *= axis.output;
  }
  product.input_rows.lengths[0] = product.output_rows.lengths[0] = geometry.batch;
  product.input_rows.strides[0] = input_stride;
  product.output_rows.strides[0] = output_stride;
  return product;
}

// Adds a product's first input columns to its output, as if the weights were the identity.
void add_rows(const kernels::Product& product) {
  StridedLoop<2> cells;
  for (int i = 0; i < 4; ++i) {
    cells.add_axis(product.input_rows.lengths[i], {product.input_rows.strides[i], product.output_rows.strides[i]});
  }
  const auto line = cells.take_inner();
  cells.for_each({0, cells.count()}, [&](const auto& offsets) {
    for (Index column = 0; column < product.columns; ++column) {
      const float* const from = product.input + offsets[0] + column;
      float* const to = product.output + offsets[1] + column;
      for (Index i = 0; i < line.length; ++i) to[i * line.strides[1]] += from[i * line.strides[0]];
    }
  });
}

// The input of `shares` holds each tap's columns side by side. Taking all taps band by band saves passes over memory.
void add_shares(const StepContext& context, const WindowGeometry& geometry, const kernels::Product& shares) {
  constexpr Index kCachedShares = Index{16} << 10;
  const Index count = shares.input_rows.size() * shares.run_length;
  const Index length = geometry.axes[band_axis(geometry)].output;
  const Index bands = std::min(divide_up(count, kCachedShares), length);
  context.split(bands, 3 * elementwise_cost(count), [&](Range own) {
    for (Index band = own.begin; band < own.end; ++band) {
      kernels::Product of_tap = shares;
      for (Index tap = 0; tap * shares.columns < shares.run_length; ++tap, of_tap.input += shares.columns) {
        if (const auto one = tap_product(geometry, of_tap, tap, StepContext::part_of(length, bands, band)))
          add_rows(*one);
      }
    }
  });
}

// Whether each output cell gets exactly one tap, as with a kernel of 2 at a stride of 2.
bool taps_tile_the_output(const WindowGeometry& geometry) {
  for (int i = 0; i < 3; ++i) {
    const kernels::WindowAxis& axis = geometry.axes[i];
    if (axis.size != axis.stride || axis.dilation != 1 || axis.before < 0 || geometry.after[i] < 0) return false;
  }
  return true;
}

// The same layer as a convolution, if Winograd's method suits that. It reads a copy of the kernel with the taps in
// reverse and the last two axes exchanged, so a kernel that is larger than the activations does not qualify.
std::optional<Producer> mirrored_convolution(Planner& planner, const PlannedValue& x, const PlannedValue& kernel,
                                             WindowGeometry geometry, const Shape& output) {
  for (kernels::WindowAxis& axis : geometry.axes) {
    axis.before = (axis.size - 1) * axis.dilation - axis.before;
    if (axis.stride != 1 || axis.before < 0) return std::nullopt;
  }
  const Index filters = output.back();
  Shape shape = kernel.shape;
  std::swap(shape[shape.rank() - 2], shape.back());
  if (!suits_winograd(geometry, kernel.with_shape(shape)) || shape.count() > x.shape.count() + output.count()) {
    return std::nullopt;
  }
  const Index tap_size = geometry.channels * filters;
  StridedCopy copy{.source_offset = shape.count() - tap_size};
  copy.loop.add_axis(shape.count() / tap_size, {-tap_size, tap_size});
  copy.loop.add_axis(geometry.channels, {1, filters});
  copy.loop.add_axis(filters, {geometry.channels, 1});
  const PlannedValue floats = planner.widened(kernel);
  const PlannedValue mirrored = planner.temporary(shape);
  planner.label_next_step("Transpose");
  add_copy(planner, floats, mirrored, copy);
  Producer producer = winograd_producer({x}, mirrored, geometry);
  producer.label = "ConvTranspose(Winograd)";
  return producer;
}

}  // namespace

void plan(Planner& planner, const schema::ConvTranspose& conv) {
  const PlannedValue x = planner.floats(0);
  const PlannedValue kernel = planner.weights(1);
  const int rank = x.shape.rank();
  planner.require_rank(kernel.shape, rank, rank, "the kernel");
  WindowGeometry geometry = read_window(planner, *conv.window(), x.shape, kernel.shape);
  planner.require(geometry.channels == kernel.shape.back(), "it takes ", kernel.shape.back(), " channels, but gets ",
                  geometry.channels);
  for (int i = 0; i < 3; ++i) {
    kernels::WindowAxis& axis = geometry.axes[i];
    axis.output =
        (axis.input - 1) * axis.stride + (axis.size - 1) * axis.dilation + 1 - axis.before - geometry.after[i];
  }
  const Index filters = kernel.shape[rank - 2];
  const Index taps = kernel.shape.count(0, rank - 2);
  const Shape shape = geometry.output_shape(planner, filters);
  const Buffer bias = planner.optional_floats(2, {filters}, "the bias");
  if (std::optional<Producer> producer = mirrored_convolution(planner, x, kernel, geometry, shape)) {
    producer->fusion.bias = bias;
    return planner.set_output(shape, std::move(*producer));
  }
  kernels::Product product = plain_product(x.shape.count(0, rank - 1), geometry.channels, filters, kernel.encoding());
  product.weights = {nullptr, kernel.encoding(), 1, geometry.channels};
  // So few filters would leave most lanes idle. One product then serves all taps, and its columns are added up after.
  const bool all_taps_at_once = filters <= 4 && taps > 1 && taps * filters <= 4 * geometry.channels;
  kernels::Product all_taps =
      plain_product(product.input_rows.size(), geometry.channels, taps * filters, kernel.encoding());
  all_taps.weights = product.weights;
  const Buffer shares =
      all_taps_at_once ? planner.temporary({product.input_rows.size(), taps * filters}).buffer : Buffer{};
  product.accumulate = all_taps_at_once || !taps_tile_the_output(geometry);

  const auto run = [=](const StepContext& context, const kernels::Epilogue& epilogue, float* output) {
    if (product.accumulate) {
      context.split(shape.count(), elementwise_cost(shape.count()),
                    [&](Range range) { std::fill_n(output + range.begin, range.size(), 0.0F); });
    }
    kernels::Product base = located(product, context.data(x.buffer), context.data<void>(kernel.buffer), output,
                                    product.accumulate ? kernels::Epilogue{} : epilogue);
    if (all_taps_at_once) {
      run_product(context, located(all_taps, base.input, base.weights.data, context.data(shares)));
      base.input = context.data(shares);
      base.run_length = all_taps.columns;
      add_shares(context, geometry, base);
    } else {
      const Range whole{0, geometry.axes[band_axis(geometry)].output};
      for (Index tap = 0; tap < taps; ++tap) {
        std::optional<kernels::Product> one = tap_product(geometry, base, tap, whole);
        if (!one) continue;
        if (one->epilogue.residual != nullptr) one->epilogue.residual += one->output - output;
        run_product(context, *one);
      }
    }
    if (product.accumulate) run_epilogue(context, epilogue, output, output, shape);
  };
  planner.set_output(shape, {.reads = {x.buffer, kernel.buffer, shares},
                             .work = product_work(product, taps),
                             .fusion = {.bias = bias},
                             .run = run});
}

Followed follow(Tracer& tracer, const schema::ConvTranspose& conv) {
  return follow_window(tracer, *conv.window(), tracer.shape(1));
}

}  // namespace weightmap::executor
