// Cumulative and TopK, which go through one axis in order.
#include <cmath>
#include <numeric>

#include "runtime/src/operations/integers.h"
#include "runtime/src/operations/operations.h"

namespace weightmap::executor {
namespace {

// One block of [length, inner]. It rounds after each term, in TensorFlow's order.
template <typename T>
void accumulate_block(const schema::Cumulative& settings, const T* input, T* output, Index length, Index inner) {
  const bool product = settings.product();
  const auto combine = [&](T a, T b) -> T {
    if constexpr (std::is_integral_v<T>) {
      return apply(product ? schema::BinaryFunction::multiply : schema::BinaryFunction::add, a, b);
    } else {
      return product ? a * b : a + b;
    }
  };
  const Index stride = settings.reverse() ? -inner : inner;
  const Index first = settings.reverse() ? (length - 1) * inner : 0;
  const Index lag = settings.exclusive() ? stride : 0;
  for (Index i = first; i < first + inner; ++i) output[i] = settings.exclusive() ? T(product ? 1 : 0) : input[i];
  for (Index row = 1; row < length; ++row) {
    const Index start = first + row * stride;
    for (Index i = start; i < start + inner; ++i) output[i] = combine(output[i - stride], input[i - lag]);
  }
}

// `order` is room for `length` positions.
template <typename T>
void find_largest(const T* row, Index length, Index count, std::int32_t* order, T* values, std::int32_t* positions) {
  std::iota(order, order + length, 0);
  std::partial_sort(order, order + count, order + length, [&](std::int32_t a, std::int32_t b) {
    if (row[a] > row[b] || row[a] < row[b]) return row[a] > row[b];
    return std::isnan(row[a]) != std::isnan(row[b]) ? std::isnan(row[a]) : a < b;
  });
  std::copy_n(order, count, positions);
  std::transform(order, order + count, values, [&](std::int32_t position) { return row[position]; });
}

template <typename Body>
void with_value_type(const PlannedValue& value, const Body& body) {
  value.dtype == DType::i32 ? body(std::int32_t{}) : body(float{});
}

}  // namespace

void plan(Planner& planner, const schema::Cumulative& cumulative) {
  const PlannedValue x = planner.value(0);
  const int axis = planner.axis(cumulative.axis(), x.shape.rank());
  const PlannedValue y = planner.output(x.shape, x.dtype);
  // Integer arithmetic may throw, so it stays on the calling thread.
  const Cost cost = x.dtype == DType::i32 ? 0 : 4 * elementwise_cost(x.shape.count());
  planner.add_step({x.buffer, y.buffer}, y, {cost}, [=, settings = &cumulative](const StepContext& context) {
    context.split(x.shape.count(0, axis), cost, [&](Range blocks) {
      with_value_type(x, [&]<typename T>(T) {
        for (Index block = blocks.begin; block < blocks.end; ++block) {
          const Index offset = block * x.shape.stride(axis - 1);
          accumulate_block(*settings, context.data<T>(x.buffer) + offset, context.data<T>(y.buffer) + offset,
                           x.shape[axis], x.shape.stride(axis));
        }
      });
    });
  });
}

Followed follow(Tracer& tracer, const schema::Cumulative& cumulative) {
  return tracer.first_input_if(!tracer.is_followed(0, cumulative.axis()));
}

void plan(Planner& planner, const schema::TopK& top) {
  const PlannedValue x = planner.value(0);
  planner.require_rank(x.shape, 1, kAnyRank, "the input");
  const Index length = x.shape.back();
  const Index count = top.count() == 0 ? length : top.count();
  planner.require(count > 0 && count <= length, "it cannot take the largest ", count, " of ", length, " values");
  Shape shape = x.shape;
  shape.back() = count;
  const PlannedValue values = planner.output(shape, x.dtype);
  const PlannedValue positions = planner.temporary(shape, DType::i32);
  const Buffer order = planner.temporary({length}, DType::i32).buffer;
  planner.set_output(positions, 1);
  planner.add_step({x.buffer, values.buffer, positions.buffer, order}, values, {}, [=](const StepContext& context) {
    with_value_type(x, [&]<typename T>(T) {
      for (Index row = 0, rows = x.shape.count() / length; row < rows; ++row) {
        find_largest(context.data<T>(x.buffer) + row * length, length, count, context.data<std::int32_t>(order),
                     context.data<T>(values.buffer) + row * count,
                     context.data<std::int32_t>(positions.buffer) + row * count);
      }
    });
  });
}

Followed follow(Tracer& tracer, const schema::TopK& /*top*/) {
  return tracer.first_input_if(!tracer.is_followed(0, -1));
}

}  // namespace weightmap::executor
