// Convolutions of width 3, or of 5 by 5, by Winograd's shortcut.
#pragma once

#include "runtime/src/operations/window.h"

namespace weightmap::executor {

[[nodiscard]] bool suits_winograd(const WindowGeometry& geometry, const PlannedValue& kernel);

/// It reads the input where it lies, without padding, and needs no scratch memory.
class WinogradConvolution {
 public:
  WinogradConvolution(const WindowGeometry& geometry, const PlannedValue& kernel);

  /// It has the multiplications of direct convolution, so that a profile's layers can be compared.
  [[nodiscard]] Work work() const { return work_; }

  void run(const StepContext& context, std::span<const kernels::ChannelSource> sources,
           const kernels::Epilogue& epilogue, float* output) const;

 private:
  kernels::WinogradConvolution convolution_;  // Without its addresses.
  Buffer kernel_;
  Index tiles_;
  Work work_;
};

/// The input is the `parts`, joined along their channels.
Producer winograd_producer(std::vector<PlannedValue> parts, const PlannedValue& kernel, const WindowGeometry& geometry);

}  // namespace weightmap::executor
