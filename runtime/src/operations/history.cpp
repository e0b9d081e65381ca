#include "runtime/src/operations/history.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "runtime/src/base/sizes.h"

namespace weightmap::executor {
namespace {

PlannedValue add_history_step(Planner& planner, const History& history, float fill) {
  const PlannedValue x = planner.value(0);
  Shape kept = x.shape;
  kept[history.axis] = history.cells;
  Shape joined = x.shape;
  joined[history.axis] += history.cells;
  const PlannedValue y = planner.temporary(joined, x.dtype);
  const std::size_t position = planner.add_state();
  const float first = x.dtype == DType::i32 ? std::bit_cast<float>(static_cast<std::int32_t>(fill)) : fill;
  const Cost cost = elementwise_cost(y.shape.count() + kept.count());
  planner.label_next_step("History");
  planner.add_step({x.buffer, y.buffer}, y, {cost}, [=](const StepContext& context) {
    CarriedState& state = context.states[position];
    const float* past = state.read(kept);
    float* next = state.write(kept);
    const Index past_size = kept.stride(history.axis - 1);
    const Index chunk_size = x.shape.stride(history.axis - 1);
    // The next chunk starts where this one's overlap does.
    const Index advance = chunk_size - history.overlap * x.shape.stride(history.axis);
    context.split(x.shape.count(0, history.axis), cost, [&](Range blocks) {
      for (Index block = blocks.begin; block < blocks.end; ++block) {
        float* target = context.data(y.buffer) + block * (past_size + chunk_size);
        if (past == nullptr) {
          std::fill_n(target, past_size, first);
        } else {
          std::memcpy(target, past + block * past_size, past_size * sizeof(float));
        }
        std::memcpy(target + past_size, context.data(x.buffer) + block * chunk_size, chunk_size * sizeof(float));
        std::memcpy(next + block * past_size, target + advance, past_size * sizeof(float));
      }
    });
  });
  return y;
}

}  // namespace

PlannedValue with_history(Planner& planner, float fill) {
  const History& history = *planner.history();
  if (!planner.needs_data()) return add_history_step(planner, history, fill);
  // The two halves of a gated layer read one input, and so share its history.
  const auto [place, is_new] = planner.joined_histories().try_emplace(
      {planner.operation().inputs()->Get(0), history.cells, std::bit_cast<std::int32_t>(fill)});
  if (is_new) place->second = add_history_step(planner, history, fill);
  return place->second;
}

PlannedValue with_history(Planner& planner, WindowGeometry& geometry) {
  kernels::WindowAxis& time = geometry.axes[geometry.position(planner.history()->axis)];
  time.input += std::exchange(time.before, 0);
  return with_history(planner, 0.0F);
}

Followed follow_sliding_window(Tracer& tracer, const schema::Window& window, const Shape& sizes, bool pads_with_zeros) {
  if (const Followed pointwise = follow_window(tracer, window, sizes)) return pointwise;
  if (!tracer.has_steps(0) || !tracer.first_input_if(!tracer.is_followed(0, -1))) return std::nullopt;
  Trace x = tracer.trace(0);
  const auto setting = [&](const flatbuffers::Vector<std::int32_t>* list, Index absent) -> Index {
    return graph::span_of(list).empty() ? absent : list->Get(x.axis - 1);
  };
  const Index stride = setting(window.strides(), 1);
  const Index span = (sizes[x.axis - 1] - 1) * setting(window.dilations(), 1) + 1;
  const bool same = window.padding() == schema::Padding::same;
  // `same` adds no padding where whole strides fill the input and no window is longer than one.
  if (same ? span > stride || x.overlap > 0 : setting(window.after(), 0) > 0) {
    return tracer.needs_whole("its padding is not causal");
  }
  const Index before = same ? 0 : setting(window.before(), 0);
  if (before > 0 && !pads_with_zeros) return tracer.needs_whole("it pools over padding");
  if (x.overlap + before < span - stride) {
    return tracer.needs_whole(concat("its window spans ", span, " steps, and lacks causal padding"));
  }
  if (x.inner % stride != 0) return tracer.needs_whole("its stride is too long");
  if (before > 0) tracer.keep_history(before);
  x.inner /= stride;
  x.overlap = divide_down(x.overlap + before - span, stride) + 1;
  return x;
}

}  // namespace weightmap::executor
