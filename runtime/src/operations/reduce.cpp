// Reduce, one run of neighbouring axes at a time.
#include <bitset>
#include <cmath>
#include <functional>
#include <numeric>

#include "runtime/src/operations/integers.h"
#include "runtime/src/operations/operations.h"

namespace weightmap::executor {
namespace {

using schema::BinaryFunction;
using schema::ReduceFunction;

// [outer, length, inner] becomes [outer, inner].
struct Reduction {
  ReduceFunction function;
  Index outer;
  Index length;
  Index inner;

  /// What a sum is multiplied by.
  [[nodiscard]] double factor() const { return function == ReduceFunction::mean ? 1 / static_cast<double>(length) : 1; }
};

BinaryFunction combiner(ReduceFunction function) {
  switch (function) {
    case ReduceFunction::sum:
    case ReduceFunction::mean:
      break;
    case ReduceFunction::maximum:
    case ReduceFunction::argmax:
      return BinaryFunction::maximum;
    case ReduceFunction::minimum:
    case ReduceFunction::argmin:
      return BinaryFunction::minimum;
    case ReduceFunction::product:
      return BinaryFunction::multiply;
  }
  return BinaryFunction::add;
}

// Below this, gathering the lanes of a vector costs more than the vector saves.
constexpr Index kShortRow = 16;

// Short blocks are summed in float and the blocks in double, so that long sums stay exact enough.
void sum_floats(const StepContext& context, const Reduction& reduction, const float* input, float* output) {
  constexpr Index kBlock = 64;
  constexpr Index kWidth = 256;
  const double factor = reduction.factor();
  if (reduction.inner == 1) {
    *output = static_cast<float>(context.kernels.sum_of_row(input, reduction.length) * factor);
    return;
  }
  std::array<float, kWidth> block;
  std::array<double, kWidth> totals;
  for (Index column = 0; column < reduction.inner; column += kWidth) {
    const Index width = std::min(kWidth, reduction.inner - column);
    std::fill_n(totals.begin(), width, 0.0);
    for (Index row = 0; row < reduction.length; row += kBlock) {
      context.kernels.sum_rows(input + row * reduction.inner + column, reduction.inner, block.data(),
                               std::min(kBlock, reduction.length - row), width);
      for (Index i = 0; i < width; ++i) totals[i] += block[i];
    }
    for (Index i = 0; i < width; ++i) output[column + i] = static_cast<float>(totals[i] * factor);
  }
}

// In double throughout, so that the mean of equal values is exact.
void sum_short_rows(const Reduction& reduction, const float* input, float* output, Index rows) {
  const double factor = reduction.factor();
  for (Index row = 0; row < rows; ++row, input += reduction.length) {
    output[row] = static_cast<float>(std::accumulate(input, input + reduction.length, 0.0) * factor);
  }
}

void reduce_floats(const StepContext& context, const Reduction& reduction, const float* input, float* output) {
  const BinaryFunction function = combiner(reduction.function);
  if (function == BinaryFunction::add) return sum_floats(context, reduction, input, output);
  if (reduction.inner == 1) {
    *output = function == BinaryFunction::multiply
                  ? std::accumulate(input + 1, input + reduction.length, *input, std::multiplies())
                  : context.kernels.extreme_of_row(function == BinaryFunction::maximum, input, reduction.length);
    return;
  }
  std::copy_n(input, reduction.inner, output);
  for (Index row = 1; row < reduction.length; ++row) {
    context.kernels.binary(function, {output}, {input + row * reduction.inner}, output, 1, reduction.inner);
  }
}

void reduce_ints(const StepContext& /*context*/, const Reduction& reduction, const std::int32_t* input,
                 std::int32_t* output) {
  std::copy_n(input, reduction.inner, output);
  for (Index row = 1; row < reduction.length; ++row) {
    for (Index i = 0; i < reduction.inner; ++i) {
      output[i] = apply(combiner(reduction.function), output[i], input[row * reduction.inner + i]);
    }
  }
}

template <typename T>
void find_extreme(const StepContext& context, const Reduction& reduction, const T* input, std::int32_t* output) {
  if (std::is_same_v<T, float> && reduction.inner == 1 && reduction.length >= kShortRow) {
    const auto* const row = reinterpret_cast<const float*>(input);
    const float extreme =
        context.kernels.extreme_of_row(reduction.function == ReduceFunction::argmax, row, reduction.length);
    *output = static_cast<std::int32_t>(std::find(row, row + reduction.length, extreme) - row);
    if (*output < reduction.length) return;
  }
  // Without branches, so that the compiler takes several columns at a time.
  constexpr Index kWidth = 256;
  const bool largest = reduction.function == ReduceFunction::argmax;
  std::array<T, kWidth> records;
  std::fill_n(output, reduction.inner, 0);
  for (Index column = 0; column < reduction.inner; column += kWidth) {
    const Index width = std::min(kWidth, reduction.inner - column);
    std::copy_n(input + column, width, records.begin());
    for (Index row = 1; row < reduction.length; ++row) {
      for (Index i = 0; i < width; ++i) {
        const T value = input[row * reduction.inner + column + i];
        const T record = records[i];
        // A NaN never wins over a number, as in TensorFlow.
        const bool better = !std::isnan(value) & !(largest ? value <= record : value >= record);
        records[i] = better ? value : record;
        output[column + i] = better ? static_cast<std::int32_t>(row) : output[column + i];
      }
    }
  }
}

// Unless they are summed, short rows are turned into columns, so that a vector serves several of them.
template <typename From, typename To>
void reduce_short_rows(const StepContext& context, Reduction reduction, const From* input, To* output, Index rows,
                       void (*reduce)(const StepContext&, const Reduction&, const From*, To*)) {
  if constexpr (std::is_same_v<To, float>) {
    if (combiner(reduction.function) == BinaryFunction::add) return sum_short_rows(reduction, input, output, rows);
  }
  constexpr Index kRows = 256;
  std::array<From, kShortRow * kRows> columns;
  for (Index row = 0; row < rows; row += kRows, input += kRows * reduction.length) {
    reduction.inner = std::min(kRows, rows - row);
    context.kernels.transpose(reinterpret_cast<const float*>(input), reduction.length,
                              reinterpret_cast<float*>(columns.data()), reduction.inner, reduction.inner,
                              reduction.length);
    reduce(context, reduction, columns.data(), output + row);
  }
}

template <typename From, typename To>
PlannedValue add_reduction(Planner& planner, const PlannedValue& x, const Shape& shape, const Reduction& reduction,
                           void (*reduce)(const StepContext&, const Reduction&, const From*, To*)) {
  const PlannedValue y = planner.temporary(shape, dtype_of<To>());
  // Integer arithmetic may throw, so it stays on the calling thread.
  const Cost cost = x.dtype == DType::i32 ? 0 : elementwise_cost(x.shape.count());
  planner.add_step({x.buffer, y.buffer}, y, {cost}, [=](const StepContext& context) {
    context.split(reduction.outer, cost, [&](Range range) {
      if (reduction.inner == 1 && reduction.length < kShortRow) {
        return reduce_short_rows(context, reduction, context.data<From>(x.buffer) + range.begin * reduction.length,
                                 context.data<To>(y.buffer) + range.begin, range.size(), reduce);
      }
      for (Index i = range.begin; i < range.end; ++i) {
        reduce(context, reduction, context.data<From>(x.buffer) + i * reduction.length * reduction.inner,
               context.data<To>(y.buffer) + i * reduction.inner);
      }
    });
  });
  return y;
}

PlannedValue reduce_axes(Planner& planner, ReduceFunction function, const PlannedValue& x, int first, int last) {
  const Reduction reduction{function, x.shape.count(0, first), x.shape.count(first, last), x.shape.stride(last - 1)};
  Shape shape = x.shape;
  for (int axis = first; axis < last; ++axis) shape[axis] = 1;
  const bool ints = x.dtype == DType::i32;
  if (gives_positions(function)) {
    return ints ? add_reduction(planner, x, shape, reduction, find_extreme<std::int32_t>)
                : add_reduction(planner, x, shape, reduction, find_extreme<float>);
  }
  return ints ? add_reduction(planner, x, shape, reduction, reduce_ints)
              : add_reduction(planner, x, shape, reduction, reduce_floats);
}

std::bitset<kAnyRank> reduced_axes(std::span<const std::int32_t> listed, int rank) {
  std::bitset<kAnyRank> reduced;
  for (const std::int32_t axis : listed) reduced.set(axis < 0 ? axis + rank : axis);
  for (int axis = 0; listed.empty() && axis < rank; ++axis) reduced.set(axis);
  return reduced;
}

}  // namespace

void plan(Planner& planner, const schema::Reduce& reduce) {
  const ReduceFunction function = reduce.function();
  PlannedValue x = function == ReduceFunction::mean ? planner.floats(0) : planner.value(0);
  const int rank = x.shape.rank();
  const auto axes = graph::span_of(reduce.axes());
  planner.require(std::ssize(axes) <= rank, "it lists more axes than the input has");
  for (const std::int32_t axis : axes) static_cast<void>(planner.axis(axis, rank));
  const std::bitset<kAnyRank> reduced = reduced_axes(axes, rank);
  planner.require(reduced.count() == 1 || !gives_positions(function), "it takes exactly one axis");
  Shape shape;
  for (int axis = 0; axis < rank; ++axis) {
    if (!reduced[axis] || reduce.keep_axes()) shape.push_back(reduced[axis] ? 1 : x.shape[axis]);
  }
  for (int first = 0; first < rank; ++first) {
    int last = first;
    while (last < rank && reduced[last]) ++last;
    if (last > first) x = reduce_axes(planner, function, x, first, last);
    first = last;
  }
  planner.set_output({shape, x.dtype, x.buffer});
}

Followed follow(Tracer& tracer, const schema::Reduce& reduce) {
  const auto axes = graph::span_of(reduce.axes());
  const std::bitset<kAnyRank> reduced = reduced_axes(axes, tracer.shape(0).rank());
  Trace x = tracer.trace(0);
  if (reduced[x.axis]) return std::nullopt;
  for (int axis = x.axis - 1; axis >= 0 && !reduce.keep_axes(); --axis) x.axis -= reduced[axis] ? 1 : 0;
  return x;
}

}  // namespace weightmap::executor
