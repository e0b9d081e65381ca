#include "runtime/src/operations/winograd.h"

#include <algorithm>

#include "runtime/src/base/sizes.h"

namespace weightmap::executor {
namespace {

// Against direct convolution. A dilation that is large for the image leaves many of the tiles' cells outside it.
double share_of_products(const kernels::WinogradConvolution& tiling) {
  const auto along = [](Index tiles, const kernels::WindowAxis& axis) {
    return static_cast<double>(6 * tiles) / static_cast<double>(axis.size * axis.output);
  };
  return along(tiling.tiles_across(), tiling.axes[2]) *
         (tiling.tile_height() > 1 ? along(tiling.tiles_down(), tiling.axes[1]) : 1);
}

}  // namespace

// With few channels the transforms cost more than they save, and with few cells memory bandwidth is the limit anyway.
// Rounding errors reach neighbouring outputs, so a sequence, whose later steps may be filler, is left out.
bool suits_winograd(const WindowGeometry& geometry, const PlannedValue& kernel) {
  const kernels::WindowAxis& width = geometry.axes[2];
  const Index filters = kernel.shape.back();
  if (geometry.spatial_rank < 2 || (width.size != 3 && width.size != 5) || width.stride != 1 || width.output < 6 ||
      geometry.output_lines() * width.output < 48 || geometry.channels < 16) {
    return false;
  }
  const kernels::WinogradConvolution tiling{.axes = geometry.axes};
  if ((width.dilation > 1 || geometry.axes[1].dilation > 1) && share_of_products(tiling) > 0.6) return false;
  const bool has_square_tiles = tiling.tile_height() > 1;
  if (width.size == 5) return has_square_tiles && filters >= 16;
  if (has_square_tiles) return filters >= 8;
  return filters >= 32 && geometry.taps() * static_cast<double>(geometry.channels) >= 3 * 96;
}

WinogradConvolution::WinogradConvolution(const WindowGeometry& geometry, const PlannedValue& kernel)
    : convolution_{.axes = geometry.axes,
                   .channels = geometry.channels,
                   .weights = {nullptr, kernel.encoding(), kernel.shape.back()},
                   .filters = kernel.shape.back()},
      kernel_(kernel.buffer),
      tiles_(geometry.batch * geometry.axes[0].output * convolution_.tiles_down() * convolution_.tiles_across()) {
  const double multiply_adds = static_cast<double>(geometry.output_lines() * geometry.axes[2].output) *
                               static_cast<double>(kernel.shape.count());
  work_ = {multiply_adds / (geometry.axes[2].size == 3 ? 160 : 80), multiply_adds};
}

void WinogradConvolution::run(const StepContext& context, std::span<const kernels::ChannelSource> sources,
                              const kernels::Epilogue& epilogue, float* output) const {
  kernels::WinogradConvolution bound = convolution_;
  bound.sources = sources;
  bound.weights.data = context.data<void>(kernel_);
  bound.output = output;
  bound.epilogue = epilogue;
  // Threads that share out the tiles each transform all the weights, and those that share out the filters all the
  // input.
  constexpr Index kFilterGrain = 32;
  const Index threads = context.threads_for(work_.cost);
  const Index grains = divide_up(bound.filters, kFilterGrain);
  const Index filter_parts = bound.filters > 4 * tiles_ ? std::min(threads, grains) : 1;
  const Index tile_parts = std::clamp<Index>(tiles_ / 4, 1, threads / filter_parts);
  context.run(threads, filter_parts * tile_parts, [&](Index task) {
    const Range some = StepContext::part_of(grains, filter_parts, task % filter_parts);
    context.kernels.winograd(bound, StepContext::part_of(tiles_, tile_parts, task / filter_parts),
                             {some.begin * kFilterGrain, std::min(some.end * kFilterGrain, bound.filters)},
                             thread_workspace());
  });
}

Producer winograd_producer(std::vector<PlannedValue> parts, const PlannedValue& kernel,
                           const WindowGeometry& geometry) {
  const WinogradConvolution winograd(geometry, kernel);
  Producer producer{.reads = {kernel.buffer}, .work = winograd.work(), .label = "Conv(Winograd)"};
  for (const PlannedValue& part : parts) producer.reads.push_back(part.buffer);
  producer.run = [winograd, parts = std::move(parts)](const StepContext& context, const kernels::Epilogue& epilogue,
                                                      float* output) {
    std::array<kernels::ChannelSource, kMostChannelParts> sources;
    std::transform(parts.begin(), parts.end(), sources.begin(), [&](const PlannedValue& part) {
      return kernels::ChannelSource{context.data(part.buffer), part.shape.back(), part.shape.stride(0)};
    });
    winograd.run(context, std::span(sources).first(parts.size()), epilogue, output);
  };
  return producer;
}

}  // namespace weightmap::executor
