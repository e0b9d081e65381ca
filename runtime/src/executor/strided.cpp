#include "runtime/src/executor/strided.h"

#include <cstring>

namespace weightmap::executor {
namespace {

constexpr Index kElement = 4;

// Calling memcpy costs more than copying a few elements.
void copy_run(const std::byte* from, std::byte* to, Index length, Index from_step, Index to_step) {
  if (from_step == 1 && to_step == 1 && length > 4) {
    std::memcpy(to, from, length * kElement);
    return;
  }
  for (Index i = 0; i < length; ++i)
    std::memcpy(to + i * to_step * kElement, from + i * from_step * kElement, kElement);
}

}  // namespace

void StridedCopy::run(const Context& context, const void* source, void* target) const {
  const std::byte* from = static_cast<const std::byte*>(source) + source_offset * kElement;
  std::byte* to = static_cast<std::byte*>(target) + target_offset * kElement;
  StridedLoop<2> outer = loop;
  const StridedLoop<2>::Axis inner = outer.take_inner();
  context.split(outer.count(), elementwise_cost(loop.count()), [&](Range runs) {
    outer.for_each(runs, [&](const auto& offsets) {
      copy_run(from + offsets[0] * kElement, to + offsets[1] * kElement, inner.length, inner.strides[0],
               inner.strides[1]);
    });
  });
}

}  // namespace weightmap::executor
