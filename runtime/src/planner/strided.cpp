#include "runtime/src/planner/strided.h"

#include <cstring>

namespace weightmap::executor {
namespace {

constexpr Index kElement = 4;

using CopyAxis = StridedLoop<2>::Axis;

/// Copies runs of `kPiece` to 2 * `kPiece` elements as two pieces that may overlap: a call would cost more.
template <Index kPiece>
void copy_short_runs(const std::byte* from, std::byte* to, CopyAxis runs, Index length) {
  const Index second = (length - kPiece) * kElement;
  for (Index i = 0; i < runs.length; ++i, from += runs.strides[0] * kElement, to += runs.strides[1] * kElement) {
    std::memcpy(to, from, kPiece * kElement);
    std::memcpy(to + second, from + second, kPiece * kElement);
  }
}

void copy_runs(const std::byte* from, std::byte* to, CopyAxis runs, CopyAxis run) {
  const bool contiguous = run.strides[0] == 1 && run.strides[1] == 1;
  if (contiguous && run.length > 8 && run.length <= 16) return copy_short_runs<8>(from, to, runs, run.length);
  if (contiguous && run.length >= 4 && run.length <= 8) return copy_short_runs<4>(from, to, runs, run.length);
  for (Index i = 0; i < runs.length; ++i, from += runs.strides[0] * kElement, to += runs.strides[1] * kElement) {
    if (contiguous && run.length > 16) {
      std::memcpy(to, from, run.length * kElement);
      continue;
    }
    for (Index k = 0; k < run.length; ++k) {
      std::memcpy(to + k * run.strides[1] * kElement, from + k * run.strides[0] * kElement, kElement);
    }
  }
}

}  // namespace

void StridedCopy::run(const StepContext& context, const void* source, void* target) const {
  const std::byte* from = static_cast<const std::byte*>(source) + source_offset * kElement;
  std::byte* to = static_cast<std::byte*>(target) + target_offset * kElement;
  StridedLoop<2> outer = loop;
  const CopyAxis run = outer.take_inner();
  const CopyAxis runs = outer.take_inner();
  split_planes(context, outer, runs.length, run.length, [&](const auto& offsets, Range rows, Range columns) {
    const auto start = [&](int i) {
      return offsets[i] + rows.begin * runs.strides[i] + columns.begin * run.strides[i];
    };
    copy_runs(from + start(0) * kElement, to + start(1) * kElement, {rows.size(), runs.strides},
              {columns.size(), run.strides});
  });
}

}  // namespace weightmap::executor
