// A convolution that one step of a plan runs many times, on the frames of a sequence.
#pragma once

#include <optional>

#include "runtime/src/operations/convolution_products.h"
#include "runtime/src/operations/winograd.h"

namespace weightmap::executor {

class FrameConvolution {
 public:
  FrameConvolution(Planner& planner, const WindowGeometry& geometry, const PlannedValue& kernel);

  /// Scratch memory for the padded frame, if it needs any.
  [[nodiscard]] Buffer staged() const { return staged_; }
  /// That of one frame.
  [[nodiscard]] Work work() const { return work_; }

  void run(const StepContext& context, const Images& frame, const kernels::Epilogue& epilogue, float* output) const;

 private:
  void pad(const StepContext& context, const Images& frame) const;

  WindowGeometry geometry_;
  Buffer kernel_;
  Buffer staged_{};
  kernels::Product patches_;
  std::optional<WinogradConvolution> winograd_;
  Work work_;
};

}  // namespace weightmap::executor
