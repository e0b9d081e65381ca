#include "runtime/src/operations/bands.h"

#include <cstring>

#include "runtime/src/base/sizes.h"
#include "runtime/src/planner/products.h"

namespace weightmap::executor {
namespace {

// In floats. A slice, or a band of the usual size, leaves most of a second-level cache to its neighbours.
constexpr Index kSliceSize = Index{32} << 10;
constexpr Index kUsualBand = Index{48} << 10;
constexpr Index kLargestBand = Index{112} << 10;
static_assert(kernels::kProductWorkspaceSize + 2 * kLargestBand <= kernels::kWorkspaceSize);

// Threads that shared out the lines of an image this small would compute too many of them twice.
constexpr Index kMostSlicedCells = 400;

Index cells_of(const WindowGeometry& geometry) { return geometry.axes[1].input * geometry.axes[2].input; }
Index span_of(const kernels::WindowAxis& axis) { return (axis.size - 1) * axis.dilation + 1; }
bool is_sliced(const WindowGeometry& geometry) { return cells_of(geometry) <= kMostSlicedCells; }

// The output lines of a band, or 0 if the image is too wide.
Index lines_per_band(const WindowGeometry& geometry) {
  constexpr Index kFewestRows = 112;  // The products pack their weights for each band.
  const auto& [depth, height, width] = geometry.axes;
  const auto lines_in = [&, &height = height, &width = width](Index size) {
    const Index lines = size / geometry.channels / std::max(width.input, width.output);
    return lines < span_of(height) ? 0 : (lines - span_of(height)) / height.stride + 1;
  };
  const Index wanted = std::max(lines_in(kUsualBand), divide_up(kFewestRows, width.output));
  return wanted <= lines_in(kLargestBand) ? wanted : 0;
}

// The input lines under some output lines of one example, numbered through the batch.
Range lines_under(const kernels::WindowAxis& height, Range outputs) {
  const Index first = outputs.begin % height.output * height.stride - height.before;
  const Index end = first + (outputs.size() - 1) * height.stride + span_of(height);
  const Index example = outputs.begin / height.output * height.input;
  return {example + std::clamp<Index>(first, 0, height.input), example + std::clamp<Index>(end, 0, height.input)};
}

// What a fused step reads and does beside its own: all of its source's.
void take_over(Producer& fused, const Producer& source, std::string_view kind) {
  const auto epilogue = source.fusion.buffers();
  fused.reads.insert(fused.reads.end(), source.reads.begin(), source.reads.end());
  fused.reads.insert(fused.reads.end(), epilogue.begin(), epilogue.end());
  fused.work = {fused.work.cost + source.work.cost, fused.work.multiply_adds + source.work.multiply_adds};
  fused.label = concat(source.label, "+", kind);
}

struct ExpandedDepthwise {
  Producer source;
  WindowGeometry geometry;
  Buffer kernel;
  Cost cost;

  void run_in_slices(const StepContext& context, const kernels::Epilogue& epilogue, float* output) const {
    const kernels::Epilogue source_epilogue = source.fusion.resolve(context);
    const Index cells = cells_of(geometry);
    const Index height = geometry.axes[1].output;
    const Index threads = context.threads_for(cost);
    constexpr Index kGrain = 16;
    const Index grains = divide_up(geometry.channels, kGrain);
    const Index slices = std::min(round_up(divide_up(cells * geometry.channels, kSliceSize), threads), grains);
    context.run(threads, geometry.batch * slices, [&](Index task) {
      const Index example = task / slices;
      const Range part = StepContext::part_of(grains, slices, task % slices);
      const Range own{part.begin * kGrain, std::min(part.end * kGrain, geometry.channels)};
      // Where example 0 would be.
      float* const origin = thread_workspace() + kernels::kProductWorkspaceSize - example * cells * own.size();
      source.run_part(context, source_epilogue, origin, {example * cells, (example + 1) * cells}, own);
      context.kernels.depthwise({origin, output + own.begin, geometry.axes, own.size(), geometry.channels},
                                context.data(kernel) + own.begin, epilogue.advanced(own.begin),
                                {example * height, (example + 1) * height});
    });
  }

  /// The results go to `output`, or else to `reader`.
  void run_in_bands(const StepContext& context, const kernels::Epilogue& epilogue, float* output,
                    const BandReader& reader) const {
    const kernels::Epilogue source_epilogue = source.fusion.resolve(context);
    const auto& [depth, height, width] = geometry.axes;
    const Index line_size = width.input * geometry.channels;
    const Index most_lines = lines_per_band(geometry);
    // No more parts than threads, since neighbours compute the lines between them twice.
    const Index threads = context.threads_for(cost);
    context.run(threads, threads, [&, &height = height, &width = width](Index part) {
      const Range lines = StepContext::part_of(geometry.output_lines(), threads, part);
      float* const band = thread_workspace() + kernels::kProductWorkspaceSize;
      float* const results = band + ((most_lines - 1) * height.stride + span_of(height)) * line_size;
      Range in_band;
      for (Range outputs{lines.begin, lines.begin}; outputs.end < lines.end;) {
        const Index example_end = (outputs.end / height.output + 1) * height.output;
        outputs = {outputs.end, std::min({outputs.end + most_lines, example_end, lines.end})};
        const Range needed = lines_under(height, outputs);
        const Index kept = std::max<Index>(in_band.end - needed.begin, 0);
        if (kept > 0) std::memmove(band, band + (in_band.size() - kept) * line_size, kept * line_size * sizeof(float));
        in_band = needed;
        float* const origin = band - needed.begin * line_size;  // Where line 0 would be.
        if (kept < needed.size()) {
          source.run_part(context, source_epilogue, origin,
                          {(needed.begin + kept) * width.input, needed.end * width.input}, {0, geometry.channels});
        }
        const Range rows{outputs.begin * width.output, outputs.end * width.output};
        float* const target = reader ? results - rows.begin * geometry.channels : output;
        context.kernels.depthwise({origin, target, geometry.axes, geometry.channels}, context.data(kernel), epilogue,
                                  outputs);
        if (reader) reader(rows, target);
      }
    });
  }
};

}  // namespace

bool suits_bands(const WindowGeometry& geometry, const Producer& source) {
  constexpr Index kSmallest = Index{16} << 10;
  if (!source.run_part || geometry.spatial_rank != 2 || cells_of(geometry) < kSmallest / geometry.channels)
    return false;
  if (!is_sliced(geometry)) return lines_per_band(geometry) > 0;
  return geometry.channels > kernels::kColumnGrain && source.fusion.residual == Buffer{};
}

Producer banded_depthwise(Producer source, const WindowGeometry& geometry, Buffer kernel, Work work) {
  Producer fused{.reads = {kernel}, .work = work};
  take_over(fused, source, "DepthwiseConv");
  const bool in_slices = is_sliced(geometry);
  const auto both = std::make_shared<const ExpandedDepthwise>(
      ExpandedDepthwise{std::move(source), geometry, kernel, fused.work.cost});
  fused.run = [both, in_slices](const StepContext& context, const kernels::Epilogue& epilogue, float* output) {
    in_slices ? both->run_in_slices(context, epilogue, output) : both->run_in_bands(context, epilogue, output, {});
  };
  if (in_slices) return fused;
  fused.run_bands = [both](const StepContext& context, const kernels::Epilogue& epilogue, const BandReader& reader) {
    both->run_in_bands(context, epilogue, nullptr, reader);
  };
  return fused;
}

Producer banded_product(Producer source, const kernels::Product& product, Buffer weights) {
  Producer fused{.reads = {weights}, .work = product_work(product)};
  take_over(fused, source, "Conv");
  fused.run = [product, weights, fusion = source.fusion, run_bands = std::move(source.run_bands)](
                  const StepContext& context, const kernels::Epilogue& epilogue, float* output) {
    const auto multiply = [&](Range rows, const float* values) {
      context.kernels.product(located(product, values, context.data<void>(weights), output, epilogue), rows,
                              {0, product.columns}, thread_workspace());
    };
    run_bands(context, fusion.resolve(context), std::cref(multiply));  // A copy would be allocated.
  };
  return fused;
}

}  // namespace weightmap::executor
