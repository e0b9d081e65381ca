// The memory behind `Outputs`, which is used again once the caller has let go of it.
#pragma once

#include <weightmap/array.h>
#include <weightmap/graph.h>

#include <array>
#include <memory>
#include <vector>

#include "runtime/src/base/large_results.h"
#include "runtime/src/base/sizes.h"
#include "runtime/src/planner/arena.h"
#include "runtime/src/planner/scratch_layout.h"
#include "runtime/src/predictor/schedule.h"
#include "runtime/src/system/scratch_memory.h"

namespace weightmap::executor {

/// What an array takes when others follow it in one block.
inline std::size_t padded_bytes(const Shape& shape, DType dtype) {
  return round_up(shape.count() * dtype_size(dtype), kScratchAlignment);
}

struct OutputMemory {
  sys::ScratchMemory memory;
  std::vector<ArrayView> arrays;
  std::vector<Port> ports;  ///< For their names, since results outlive the model.
  std::vector<Outputs::Expiring> expiring;
  BlockAllocator text;  ///< What the strings among the arrays point to.

  /// Where a piece of the batch puts its part of an output. `full` is the plan of the pieces before it.
  [[nodiscard]] std::byte* place_of(std::size_t output, const Plan& full, Index piece) const {
    const ArrayView& array = arrays[output];
    return const_cast<std::byte*>(array.bytes().data()) +
           piece * full.outputs[output].shape.count() * dtype_size(array.dtype());
  }
};

class OutputRecycler {
 public:
  /// Memory that no caller holds, with an array for each output. Throws if one piece's share passes `max_bytes`,
  /// or the whole `max_total_bytes`. Results of `kLargeResults` or more are not kept here, and so are freed as soon as
  /// the caller is done with them.
  std::shared_ptr<OutputMemory> take(const schema::Graph& graph, const Schedule& schedule, std::size_t max_bytes,
                                     std::size_t max_total_bytes);
  [[nodiscard]] std::size_t kept_bytes() const noexcept;

 private:
  std::shared_ptr<OutputMemory> unheld();

  // Two take turns, since `outputs = predictor.run(...)` still holds the last one during the run.
  std::array<std::shared_ptr<OutputMemory>, 2> kept_;
};

}  // namespace weightmap::executor
