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

void copy_elements(const std::byte* from, std::byte* to, CopyAxis outer, CopyAxis inner) {
  for (Index i = 0; i < outer.length; ++i) {
    for (Index k = 0; k < inner.length; ++k) {
      std::memcpy(to + (i * outer.strides[1] + k * inner.strides[1]) * kElement,
                  from + (i * outer.strides[0] + k * inner.strides[0]) * kElement, kElement);
    }
  }
}

// A shorter axis does not pay for a loop of its own, or for vectors.
constexpr Index kShortAxis = 4;

void copy_runs(const std::byte* from, std::byte* to, CopyAxis runs, CopyAxis run) {
  if (run.length < kShortAxis) {
    constexpr Index kCachedRuns = 128;
    for (Index done = 0; done < runs.length; done += kCachedRuns) {
      copy_elements(from + done * runs.strides[0] * kElement, to + done * runs.strides[1] * kElement, run,
                    {std::min(kCachedRuns, runs.length - done), runs.strides});
    }
  } else if (run.strides[0] != 1 || run.strides[1] != 1) {
    copy_elements(from, to, runs, run);
  } else if (run.length <= 16) {
    (run.length <= 8 ? copy_short_runs<4> : copy_short_runs<8>)(from, to, runs, run.length);
  } else {
    for (Index i = 0; i < runs.length; ++i) {
      std::memcpy(to + i * runs.strides[1] * kElement, from + i * runs.strides[0] * kElement, run.length * kElement);
    }
  }
}

/// A side of 2 or 3 suits vectors only where its elements lie without gaps, as a picture's colours do.
bool suits_vectors(CopyAxis down, CopyAxis across) {
  if (down.length < kShortAxis) return across.length >= 4 * kShortAxis && across.strides[1] == down.length;
  return across.length >= kShortAxis || (down.length >= 4 * kShortAxis && down.strides[0] == across.length);
}

/// The source is contiguous along `across`, and the target along `down`.
void transpose_planes(const StepContext& context, const float* from, float* to, const StridedLoop<2>& outer,
                      CopyAxis down, CopyAxis across) {
  const bool is_tall = down.length > across.length;  // Threads share out the longer side.
  split_planes(context, outer, std::max(down.length, across.length), std::min(down.length, across.length),
               [&](const auto& offsets, Range longer, Range shorter) {
                 const Range rows = is_tall ? longer : shorter;
                 const Range columns = is_tall ? shorter : longer;
                 context.kernels.transpose(from + offsets[0] + rows.begin * down.strides[0] + columns.begin,
                                           down.strides[0],
                                           to + offsets[1] + columns.begin * across.strides[1] + rows.begin,
                                           across.strides[1], rows.size(), columns.size());
               });
}

}  // namespace

void StridedCopy::run(const StepContext& context, const void* source, void* target) const {
  const std::byte* from = static_cast<const std::byte*>(source) + source_offset * kElement;
  std::byte* to = static_cast<std::byte*>(target) + target_offset * kElement;
  StridedLoop<2> outer = loop;
  const CopyAxis run = outer.take_inner();
  if (run.strides[0] != 1 && run.strides[1] == 1) {
    StridedLoop<2> planes = outer;
    if (const auto across = planes.take_contiguous(0); across && suits_vectors(run, *across)) {
      return transpose_planes(context, reinterpret_cast<const float*>(from), reinterpret_cast<float*>(to), planes, run,
                              *across);
    }
  }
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
