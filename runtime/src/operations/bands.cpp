#include "runtime/src/operations/bands.h"

#include <cstring>

namespace weightmap::executor {
namespace {

constexpr Index kBandSize = Index{96} << 10;
static_assert(kernels::kProductWorkspaceSize + kBandSize <= kernels::kWorkspaceSize);

Index line_size_of(const WindowGeometry& geometry) { return geometry.axes[2].input * geometry.channels; }

Index output_lines_per_band(const WindowGeometry& geometry) {
  const kernels::WindowAxis& height = geometry.axes[1];
  const Index span = (height.size - 1) * height.dilation + 1;
  return (kBandSize / line_size_of(geometry) - span + height.stride) / height.stride;
}

// The input lines under some output lines of one example, numbered through the batch.
Range lines_under(const kernels::WindowAxis& height, Range outputs) {
  const Index first = outputs.begin % height.output * height.stride - height.before;
  const Index last = first + (outputs.size() - 1) * height.stride + (height.size - 1) * height.dilation;
  const Index example = outputs.begin / height.output * height.input;
  return {example + std::clamp<Index>(first, 0, height.input), example + std::clamp<Index>(last + 1, 0, height.input)};
}

}  // namespace

bool suits_bands(const WindowGeometry& geometry) {
  return geometry.spatial_rank == 2 && geometry.axes[1].input * line_size_of(geometry) > 2 * kBandSize &&
         output_lines_per_band(geometry) >= 2;
}

Producer banded_depthwise(Producer source, const WindowGeometry& geometry, Buffer kernel, Work work) {
  const Fusion fusion = source.fusion;
  for (const Buffer buffer : fusion.buffers()) source.reads.push_back(buffer);
  source.reads.push_back(kernel);
  work = {work.cost + source.work.cost, work.multiply_adds + source.work.multiply_adds};
  const auto run = [=, run_rows = std::move(source.run_rows)](const StepContext& context,
                                                              const kernels::Epilogue& epilogue, float* output) {
    const kernels::Epilogue source_epilogue = fusion.resolve(context);
    const kernels::WindowAxis& height = geometry.axes[1];
    const Index width = geometry.axes[2].input;
    const Index line_size = line_size_of(geometry);
    // No more parts than threads, since neighbours compute the lines between them twice.
    const Index threads = context.threads_for(work.cost);
    context.run(threads, threads, [&](Index part) {
      const Range lines = StepContext::part_of(geometry.output_lines(), threads, part);
      float* const band = thread_workspace() + kernels::kProductWorkspaceSize;
      Range in_band;
      for (Range outputs{lines.begin, lines.begin}; outputs.end < lines.end;) {
        const Index example_end = (outputs.end / height.output + 1) * height.output;
        outputs = {outputs.end, std::min({outputs.end + output_lines_per_band(geometry), example_end, lines.end})};
        const Range needed = lines_under(height, outputs);
        const Index kept = std::max<Index>(in_band.end - needed.begin, 0);
        if (kept > 0) std::memmove(band, band + (in_band.size() - kept) * line_size, kept * line_size * sizeof(float));
        in_band = needed;
        float* const origin = band - needed.begin * line_size;  // Where line 0 would be.
        if (kept < needed.size()) {
          run_rows(context, source_epilogue, origin, {(needed.begin + kept) * width, needed.end * width});
        }
        context.kernels.depthwise({origin, output, geometry.axes, geometry.channels}, context.data(kernel), epilogue,
                                  outputs);
      }
    });
  };
  return {.reads = std::move(source.reads), .work = work, .run = run, .label = source.label + "+DepthwiseConv"};
}

}  // namespace weightmap::executor
