#include "tests/runtime/predictor/random_graph.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "runtime/src/operations/operations.h"
#include "tests/support/terms.h"

namespace weightmap::test {

RandomGraph::RandomGraph(std::uint32_t seed) : random_(seed) {
  const std::int64_t declared = pick(3) == 0 ? kSteps : -1;
  const std::int64_t channels = 2 + pick(2);
  for (int count = 1 + pick(2); count > 0; --count) {
    values_.push_back(graph_.input({-1, declared, channels}));
    input_shapes_.push_back({kBatch, kSteps, channels});
  }
  features_ = graph_.input({-1, 5});
  input_shapes_.push_back({kBatch, 5});
  // Most start with a memory of earlier steps, without which nothing streams.
  const int start = pick(4);
  if (start == 0) values_.push_back(graph_.lstm(values_[0], channels, channels));
  if (start > 1) values_.push_back(graph_.causal_conv(values_[0], {2, channels, channels}, start));
  graph_.output(values_.back());
  keep();
}

void RandomGraph::keep() { kept_ = {graph_.graph.operations.size(), values_.size()}; }

void RandomGraph::undo() {
  graph_.graph.operations.resize(kept_[0]);
  values_.resize(kept_[1]);
  graph_.graph.outputs[0]->value = values_.back();
}

bool RandomGraph::grow() {
  const std::size_t before = graph_.graph.operations.size();
  try {
    const int y = operation(pick(5) == 0 ? any_value() : values_.back());
    const Lengths result = shape(y);
    if (!result.empty() && std::accumulate(result.begin(), result.end(), std::int64_t{1}, std::multiplies()) < 1500) {
      values_.push_back(graph_.graph.outputs[0]->value = y);
      return true;
    }
  } catch (const Error& error) {
    if (error.code() != ErrorCode::invalid_argument) throw;
  }
  graph_.graph.operations.resize(before);
  return false;
}

// Throws if the graph so far does not fit its inputs.
Lengths RandomGraph::shape(int value) {
  if (value >= std::ssize(shapes_)) {
    const Model built = model();
    const std::vector<executor::Shape> inputs(input_shapes_.begin(), input_shapes_.end());
    const executor::Plan plan = executor::make_plan(&built, graph::checked_graph(built), inputs, false);
    shapes_.clear();
    for (const executor::Shape& each : plan.value_shapes) shapes_.emplace_back(each.begin(), each.end());
  }
  if (shapes_[value].empty() || shapes_[value].size() > 5) throw Error(ErrorCode::invalid_argument, "an unwanted rank");
  return shapes_[value];
}

std::vector<int> RandomGraph::any_order(int x) {
  std::vector<int> order(rank(x));
  std::iota(order.begin(), order.end(), 0);
  for (std::size_t i = 1; i < order.size(); ++i) std::swap(order[i], order[pick(i + 1)]);
  return order;
}

int RandomGraph::operation(int x) {
  using G = RandomGraph;
  constexpr int (G::*kChoices[])(int) = {
      &G::weighted,          &G::combined,        &G::combined,       &G::conditioned,
      &G::reduced,           &G::gathered,        &G::recurrent,      &G::windowed,
      &G::windowed,          &G::windowed,        &G::padded,         &G::sliced,
      &G::shifted,           &G::shifted,         &G::tiled,          &G::within_transposes,
      &G::within_transposes, &G::within_reshapes, &G::within_reshapes};
  return (this->*kChoices[pick(std::ssize(kChoices))])(x);
}

int RandomGraph::weighted(int x) {
  const int kind = pick(4);
  if (kind == 0) return graph_.add(schema::SoftmaxT{}, {x});
  if (kind == 1) return graph_.add(schema::LayerNormT{.epsilon = 0.1F}, {x});
  const std::int64_t channels = shape(x).back();
  return graph_.unary(schema::UnaryFunction::tanh, graph_.dense(x, channels, 2 + pick(2)));
}

int RandomGraph::combined(int x) {
  int other = any_value();
  if (pick(4) == 0) {
    Lengths lengths = shape(x);
    for (std::int64_t& length : lengths) length = pick(2) == 0 ? 1 : length;
    other = graph_.weights(lengths);
  }
  const int kind = pick(5);
  if (kind < 2) return graph_.add(schema::ConcatT{.axis = kind == 0 ? -1 : any_axis(x)}, {x, other});
  if (kind == 2)
    return graph_.unary(schema::UnaryFunction::softsign,
                        graph_.add(schema::MatMulT{.transpose_b = pick(2) == 0}, {x, other}));
  return graph_.binary(schema::BinaryFunction::add, x, other);
}

int RandomGraph::conditioned(int x) {
  schema::ReshapeT rows{.shape = {{1, 0, 0}}};
  const Lengths lengths = shape(x);
  rows.shape.resize(std::max<std::size_t>(lengths.size() - 1, 1), {1, -1, 0});
  rows.shape.emplace_back(-1, -1, 0);
  return graph_.binary(schema::BinaryFunction::add, x, graph_.add(rows, {graph_.dense(features_, 5, lengths.back())}));
}

int RandomGraph::reduced(int x) {
  const int axis = any_axis(x);
  const int kind = pick(4);
  if (kind == 0)
    return graph_.unary(schema::UnaryFunction::softsign,
                        graph_.add(schema::CumulativeT{.axis = axis, .reverse = pick(2) == 0}, {x}));
  if (kind == 1) return graph_.add(schema::TopKT{.count = 2}, {x}, 2);
  const auto function = kind == 2 ? schema::ReduceFunction::mean : schema::ReduceFunction::maximum;
  return graph_.add(schema::ReduceT{.function = function, .axes = {axis}, .keep_axes = pick(2) == 0}, {x});
}

int RandomGraph::gathered(int x) {
  const int kind = pick(3);
  const int axis = any_axis(x);
  if (kind == 0)
    return graph_.add(schema::GatherT{.axis = axis, .wrap_negative = true},
                      {x, graph_.constant({2}, std::vector{-1, 0})});
  const std::int64_t rows = shape(x)[axis];
  if (kind == 1 && rows >= kBatch) {
    const int positions = graph_.add(schema::PositionsT{.axis = rows >= kSteps ? pick(2) : 0}, {values_[0]});
    return graph_.add(schema::GatherT{.axis = axis}, {x, positions});
  }
  // Rounding cannot change ids that come straight from an input.
  const int ids = graph_.binary(schema::BinaryFunction::greater, values_[0], graph_.weights({1}));
  if (rows < 2 || pick(2) == 0) return graph_.add(schema::GatherT{}, {graph_.weights({2, 2}), ids});
  return graph_.add(schema::GatherT{.axis = axis, .batch_axes = pick(axis + 1)}, {x, ids});
}

int RandomGraph::recurrent(int x) {
  const std::int64_t channels = shape(x).back();
  const int y = graph_.lstm(x, channels, 2 + pick(2));
  schema::RecurrentT& lstm = *graph_.graph.operations.back()->kind.AsRecurrent();
  lstm.return_sequences = pick(4) != 0;
  lstm.backward = pick(8) == 0;
  return y;
}

int RandomGraph::windowed(int x) {
  const Lengths lengths = shape(x);
  auto window = std::make_unique<schema::WindowT>();
  window->padding = pick(8) == 0 ? schema::Padding::same : schema::Padding::listed;
  const int kind = pick(5);
  std::vector<int> sizes;
  for (std::size_t axis = 2; axis < lengths.size(); ++axis) {
    sizes.push_back(1 + pick(3));
    window->strides.push_back(pick(4) == 0 ? 2 + pick(2) : 1);
    window->dilations.push_back(kind == 0 ? 1 : 1 + pick(3));
    const int reach = (sizes.back() - 1) * window->dilations.back();
    window->before.push_back(kind == 0 ? 0 : pick(3) == 0 ? pick(reach + 2) : reach);
    window->after.push_back(kind != 0 && pick(8) == 0 ? 1 : 0);
  }
  if (kind == 0) {
    const auto function = pick(2) == 0 ? schema::PoolFunction::maximum : schema::PoolFunction::average;
    schema::PoolT pool;
    pool.function = function;
    pool.size = sizes;
    pool.window = std::move(window);
    return graph_.add(std::move(pool), {x});
  }
  Lengths kernel(sizes.begin(), sizes.end());
  kernel.insert(kernel.end(), {lengths.back(), 1 + pick(kind == 1 ? 2 : 3)});
  const auto convolve = [&](auto table) {
    table.window = std::move(window);
    return graph_.add(std::move(table), {x, graph_.weights(kernel, 0.6F)});
  };
  return kind == 1 ? convolve(schema::DepthwiseConvT()) : convolve(schema::ConvT());
}

int RandomGraph::padded(int x) {
  const std::vector<int> none(rank(x));
  schema::PadT pad{.before = none, .after = none, .value = pick(2) == 0 ? 0 : 0.5F};
  if (pick(6) == 0) pad.mode = schema::PadMode::symmetric;
  for (int count = 1 + pick(2); count > 0; --count) {
    const int axis = any_axis(x);
    std::vector<int>& side = pick(4) == 0 ? pad.after : pad.before;
    side[axis] = 1 + pick(2);
  }
  return graph_.add(pad, {x});
}

int RandomGraph::sliced(int x) {
  constexpr std::int64_t kEnd = INT64_MAX;
  const std::vector<schema::Interval> choices = {{1, kEnd, 1},   {0, -1, 1},     {-1, kEnd, 1}, {-2, kEnd, 1},
                                                 {0, 2, 1},      {0, kSteps, 1}, {0, kEnd, 2},  {-1, -kEnd, -1},
                                                 {0, kBatch, 1}, {-2, -1, 1}};
  schema::SliceT slice{.intervals = std::vector<schema::Interval>(rank(x), {0, kEnd, 1})};
  const int axis = any_axis(x);
  slice.intervals[axis] = choices[pick(std::ssize(choices))];
  return graph_.add(slice, {x});
}

// Pads in front, does something else, and crops by computed bounds.
int RandomGraph::shifted(int x) {
  const int axis = pick(3) == 0 ? any_axis(x) : std::min(1, rank(x) - 1);
  const int amount = 1 + pick(3);
  schema::PadT pad{
      .before = std::vector<int>(rank(x)), .after = std::vector<int>(rank(x)), .value = pick(2) == 0 ? 0 : 0.5F};
  pad.before[axis] = amount;
  const int longer = graph_.add(pad, {x});
  Terms terms{graph_, pick(3) == 0 ? longer : operation(longer)};
  const int skipped = pick(amount + 1);
  const int cut = pick(4) == 0 ? pick(3) : amount - skipped;
  std::vector<int> bounds;
  for (int i = 0; i < rank(terms.source); ++i) {
    bounds.push_back(terms.number(i == axis ? skipped : 0));
    bounds.push_back(terms.with(schema::TermKind::subtract, terms.axis(i), i == axis ? cut : 0));
  }
  const schema::SliceT slice{.intervals = std::vector<schema::Interval>(bounds.size() / 2, {0, 0, 1})};
  return graph_.add(slice, {terms.source, terms.vector(bounds)});
}

// By a number or by a length. A constant that is tiled so joins `x`, as a class token does.
int RandomGraph::tiled(int x) {
  Terms terms{graph_, x};
  const int axis = any_axis(x);
  const bool token = pick(2) == 0;
  std::vector<int> repeats;
  repeats.reserve(rank(x));
  for (int i = 0; i < rank(x); ++i) {
    repeats.push_back(i != axis      ? (token ? terms.axis(i) : terms.number(1))
                      : pick(3) == 0 ? terms.axis(any_axis(x))
                                     : terms.number(2));
  }
  const int source = token ? graph_.weights(Lengths(repeats.size(), 1)) : x;
  const int y = graph_.add(schema::TileT{}, {source, terms.vector(repeats)});
  return token ? graph_.add(schema::ConcatT{.axis = axis}, {y, x}) : y;
}

// To the lengths of `like`, or if that is `x` itself, to those with two axes merged or swapped, or one split or added.
int RandomGraph::reshaped(int x, int like) {
  Terms terms{graph_, like};
  std::vector<int> lengths;
  lengths.reserve(rank(like));
  for (int i = 0; i < rank(like); ++i) lengths.push_back(pick(10) == 0 ? terms.number(shape(like)[i]) : terms.axis(i));
  const auto at = lengths.begin() + any_axis(like);
  const int kind = x == like ? pick(6) : -1;
  if (kind == 0 || kind == 1) {
    const int factor = kind == 0 ? 1 : 2 + pick(2);
    *at = terms.with(schema::TermKind::floor_divide, *at, factor);
    lengths.insert(at + pick(2), terms.number(factor));
  } else if (kind == 2) {
    std::iter_swap(at, lengths.begin() + any_axis(like));
  } else if (kind > 2 && at + 1 != lengths.end()) {
    *at = terms.add(schema::TermKind::multiply, *at, at[1]);
    lengths.erase(at + 1);
  }
  if (kind < 0 || pick(2) == 0) {
    const std::size_t open = pick(2) == 0 ? lengths.size() - 1 : pick(std::ssize(lengths));
    lengths[open] = terms.number(-1);
  }
  return graph_.add(schema::ReshapeT{.computed = true}, {x, terms.vector(lengths)});
}

int RandomGraph::within_transposes(int x) {
  const std::vector<int> order = any_order(x);
  const int moved = graph_.add(schema::TransposeT{.order = order}, {x});
  if (pick(5) == 0) return moved;
  std::vector<int> back(order.size());
  for (int i = 0; i < std::ssize(order); ++i) back[order[i]] = i;
  return graph_.add(schema::TransposeT{.order = back}, {operation(moved)});
}

int RandomGraph::within_reshapes(int x) {
  const int other = reshaped(x, x);
  return pick(3) == 0 ? other : reshaped(operation(other), x);
}

}  // namespace weightmap::test
