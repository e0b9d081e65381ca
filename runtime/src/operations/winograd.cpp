#include "runtime/src/operations/winograd.h"

#include <algorithm>

#include "runtime/src/base/sizes.h"
#include "runtime/src/planner/products.h"

namespace weightmap::executor {

// With few channels the transforms cost more than they save, and with few cells memory bandwidth is the limit anyway.
// Rounding errors reach neighbouring outputs, so a sequence, whose later steps may be filler, is left out.
bool suits_winograd(const WindowGeometry& geometry, Index filters) {
  const kernels::WindowAxis& width = geometry.axes[2];
  return geometry.spatial_rank >= 2 && width.size == 3 && width.stride == 1 && width.dilation == 1 &&
         width.output >= 6 && geometry.output_lines() * width.output >= 48 && filters >= 32 &&
         geometry.channels >= 16 && geometry.taps() * static_cast<double>(geometry.channels) >= 3 * 96;
}

WinogradConvolution::WinogradConvolution(Planner& planner, const WindowGeometry& geometry, const PlannedValue& kernel)
    : geometry_(geometry),
      kernel_(kernel.buffer),
      groups_per_line_(divide_up(geometry.axes[2].output, kernels::kWinogradOutputs)) {
  planner.check_size(
      {geometry.batch, geometry.padded_length(0), geometry.padded_length(1), groups_per_line_, geometry.channels});
  slab_height_ = choose_slab_height();
  Index most_lines = 0;
  for (Range lines = slab_from(0); lines.size() > 0; lines = slab_from(lines.end)) {
    most_lines = std::max(most_lines, padded_lines_under(lines).size());
  }
  points_ = planner.temporary({kernels::kWinogradPoints, most_lines, groups_per_line_, geometry.channels}).buffer;

  WindowGeometry transformed = geometry;
  for (const int i : {0, 1}) transformed.axes[i].input = geometry.padded_length(i);
  transformed.axes[2] = {.input = groups_per_line_, .output = groups_per_line_};
  winograd_ = {.product = patch_product(transformed, kernel, 1),
               .point_stride = most_lines * line_size(),
               .axes = geometry.axes};
  work_ = {product_work(winograd_.product, kernels::kWinogradPoints).cost +
               elementwise_cost(kernels::kWinogradPoints * geometry.output_lines() * line_size()),
           static_cast<double>(geometry.output_lines() * geometry.axes[2].output) *
               static_cast<double>(kernel.shape.count())};
}

Index WinogradConvolution::choose_slab_height() const {
  constexpr Index kSlabSize = Index{2} << 20;
  // Neighbouring slabs both transform the lines between them, which should be a small part. A volume spends less of
  // its time on that, and shares whole planes.
  const Index shared = padded_lines_under({0, 1}).size() - 1;
  const Index fewest = (geometry_.axes[0].size > 1 ? 4 : 16) * shared + 1;
  const Index most = std::max(kSlabSize / kernels::kWinogradPoints / line_size(), fewest);
  return divide_up(geometry_.output_lines(), divide_up(geometry_.output_lines(), most));
}

Range WinogradConvolution::slab_from(Index line) const {
  return {line, std::min(line + slab_height_, geometry_.output_lines())};
}

Range WinogradConvolution::padded_lines_under(Range lines) const {
  const kernels::WindowAxis& depth = geometry_.axes[0];
  const kernels::WindowAxis& height = geometry_.axes[1];
  const Index plane_lines = geometry_.padded_length(1);
  const auto first_under = [&](Index line) {
    const Index plane = line / height.output;
    return (plane / depth.output * geometry_.padded_length(0) + plane % depth.output * depth.stride) * plane_lines +
           line % height.output * height.stride;
  };
  const Index span = (depth.size - 1) * depth.dilation * plane_lines + (height.size - 1) * height.dilation + 1;
  return {first_under(lines.begin), first_under(lines.end - 1) + span};
}

void WinogradConvolution::transform(const StepContext& context, const Images& images, Range padded) const {
  const Cost cost = elementwise_cost(kernels::kWinogradPoints * padded.size() * line_size());
  context.split(padded.size(), cost, [&](Range part) {
    for (Index i = part.begin; i < part.end; ++i) {
      context.kernels.winograd_input(images.line(geometry_, padded.begin + i), geometry_.axes[2], geometry_.channels,
                                     context.data(points_) + i * line_size(), winograd_.point_stride);
    }
  });
}

void WinogradConvolution::run(const StepContext& context, const Images& images, const kernels::Epilogue& epilogue,
                              float* output) const {
  kernels::WinogradProduct bound = winograd_;
  bound.images = images.data;
  bound.example_stride = images.example_stride;
  for (Range lines = slab_from(0); lines.size() > 0; lines = slab_from(lines.end)) {
    const Range padded = padded_lines_under(lines);
    transform(context, images, padded);
    const float* where_line_0_would_be = context.data(points_) - padded.begin * line_size();
    bound.product = located(winograd_.product, where_line_0_would_be, context.data<void>(kernel_), output, epilogue);
    kernels::Product slab = bound.product;
    slab.input_rows = slab.output_rows = kernels::Grid::line(lines.size() * groups_per_line_, 0);
    const Index first = lines.begin * groups_per_line_;
    split_product(context, slab, product_work(slab, kernels::kWinogradPoints).cost, [&](Range rows, Range columns) {
      context.kernels.winograd_product(bound, {first + rows.begin, first + rows.end}, columns, thread_workspace());
    });
  }
}

}  // namespace weightmap::executor
