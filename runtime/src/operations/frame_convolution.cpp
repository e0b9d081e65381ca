#include "runtime/src/operations/frame_convolution.h"

#include <algorithm>

#include "runtime/src/planner/products.h"

namespace weightmap::executor {
namespace {

Shape padded_frame_shape(const WindowGeometry& geometry) {
  return {geometry.batch, geometry.padded_length(0), geometry.padded_length(1), geometry.padded_length(2),
          geometry.channels};
}

}  // namespace

FrameConvolution::FrameConvolution(Planner& planner, const WindowGeometry& geometry, const PlannedValue& kernel)
    : geometry_(geometry), kernel_(kernel.buffer) {
  planner.check_size(padded_frame_shape(geometry));
  WindowGeometry padded = geometry;
  for (int i = 0; i < 3; ++i) padded.axes[i].input = geometry.padded_length(i);
  patches_ = patch_product(padded, kernel, 1);
  work_ = product_work(patches_);
  if (suits_winograd(geometry, kernel)) {
    work_ = winograd_.emplace(geometry, kernel).work();
  } else {
    staged_ = planner.temporary(padded_frame_shape(geometry)).buffer;
  }
}

void FrameConvolution::run(const StepContext& context, const Images& frame, const kernels::Epilogue& epilogue,
                           float* output) const {
  const kernels::ChannelSource source{frame.data, geometry_.channels, frame.example_stride};
  if (winograd_) return winograd_->run(context, {&source, 1}, epilogue, output);
  pad(context, frame);
  run_product(context, located(patches_, context.data(staged_), context.data<void>(kernel_), output, epilogue));
}

void FrameConvolution::pad(const StepContext& context, const Images& frame) const {
  const Shape shape = padded_frame_shape(geometry_);
  const kernels::WindowAxis& width = geometry_.axes[2];
  context.split(shape.count(0, 3), elementwise_cost(shape.count()), [&](Range lines) {
    for (Index line = lines.begin; line < lines.end; ++line) {
      float* target = context.data(staged_) + line * shape.stride(2);
      float* const end = target + shape.stride(2);
      if (const float* source = frame.line(geometry_, line)) {
        target = std::fill_n(target, width.before * geometry_.channels, 0.0F);
        target = std::copy_n(source, width.input * geometry_.channels, target);
      }
      std::fill(target, end, 0.0F);
    }
  });
}

}  // namespace weightmap::executor
