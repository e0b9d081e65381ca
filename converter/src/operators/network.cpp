#include "converter/src/operators/network.h"

#include "converter/src/graph/refusal.h"
#include "converter/src/operators/emit.h"
#include "converter/src/operators/layout.h"

namespace weightmap::converter::lowering {
namespace {

std::unique_ptr<schema::WindowT> table_of(const Window& window) {
  auto table = std::make_unique<schema::WindowT>();
  table->strides = narrow(window.strides);
  table->dilations = narrow(window.dilations);
  table->padding = window.same ? schema::Padding::same : schema::Padding::listed;
  if (!window.same) {
    table->before = narrow(window.before);
    table->after = narrow(window.after);
  }
  return table;
}

std::unique_ptr<schema::SoftmaxT> table_of(const std::optional<schema::SoftmaxT>& softmax) {
  return softmax ? std::make_unique<schema::SoftmaxT>(*softmax) : nullptr;
}

/// The lengths of `x` with `channels`, and with `new_length(spatial axis, length)` for each spatial one.
template <typename NewLength>
Lengths spatial_shape(const Value& x, std::size_t spatial_rank, const Length& channels, const NewLength& new_length) {
  x.expect_rank(static_cast<std::int64_t>(spatial_rank) + 2);
  Lengths lengths = lengths_of(x);
  lengths.back() = channels;
  for (std::size_t axis = 0; axis < spatial_rank; ++axis) {
    lengths[axis + 1] = new_length(axis, lengths[axis + 1]);
    if (lengths[axis + 1].known().value_or(1) < 1) refuse("its window does not fit in shape ", shape_text(x.shape));
  }
  return lengths;
}

Length windowed_length(const Window& window, std::size_t axis, const Length& length) {
  const std::int64_t change = window.same ? 0 : window.before[axis] + window.after[axis] - window.reach(axis) + 1;
  return floor_divide(length + change + (window.strides[axis] - 1), window.strides[axis]);
}

Lengths windowed_shape(const Value& x, const Window& window, const Length& channels) {
  return spatial_shape(x, window.size.size(), channels,
                       [&](std::size_t axis, const Length& length) { return windowed_length(window, axis, length); });
}

schema::ResizeT resize_table(schema::Interpolation interpolation, schema::Sampling sampling) {
  schema::ResizeT table;
  table.interpolation = interpolation;
  table.sampling = sampling;
  return table;
}

}  // namespace

Value dense(const Value& x, const Value& kernel, const std::optional<Value>& bias) {
  same_length(x.length(-1), kernel.length(0));
  Lengths shape = lengths_of(x);
  shape.back() = Length(kernel, 1);
  return emit(schema::DenseT(), as_float(x), {kernel.id, id_of(bias)}, DType::f32, shape);
}

Value matmul(const Value& a, const Value& b, bool transpose_b) {
  if (a.dtype != DType::f32 && b.dtype != DType::f32) refuse("it multiplies matrices of ", a.dtype);
  const Lengths matrix{Length(a, -2), Length(b, transpose_b ? -2 : -1)};
  same_length(a.length(-1), b.length(transpose_b ? -1 : -2));
  const Lengths batch = broadcast(lengths_of(a, 0, a.rank() - 2), lengths_of(b, 0, b.rank() - 2));
  schema::MatMulT table;
  table.transpose_b = transpose_b;
  const Value left = as_float(a);
  return emit(table, left, {as_float(b).id}, DType::f32, joined(batch, matrix));
}

Value conv(const Value& x, const Value& kernel, const std::optional<Value>& bias, const Window& window,
           std::int64_t groups) {
  schema::ConvT table;
  table.window = table_of(window);
  table.groups = narrow(groups);
  same_length(x.length(-1), kernel.length(-2) * groups);
  if (kernel.length(-1) % groups != 0) refuse(kernel.length(-1), " filters do not make ", groups, " groups");
  return emit(std::move(table), x, {kernel.id, id_of(bias)}, DType::f32, windowed_shape(x, window, Length(kernel, -1)));
}

Value depthwise_conv(const Value& x, const Value& kernel, const std::optional<Value>& bias, const Window& window) {
  schema::DepthwiseConvT table;
  table.window = table_of(window);
  const Length channels = shared_length(Length(x, -1), Length(kernel, -2)) * Length(kernel, -1);
  return emit(std::move(table), x, {kernel.id, id_of(bias)}, DType::f32, windowed_shape(x, window, channels));
}

Value conv_transpose(const Value& x, const Value& kernel, const std::optional<Value>& bias, const Window& window) {
  schema::ConvTransposeT table;
  table.window = table_of(window);
  same_length(x.length(-1), kernel.length(-1));
  const Lengths shape =
      spatial_shape(x, window.size.size(), Length(kernel, -2), [&](std::size_t axis, const Length& length) {
        return length * window.strides[axis] +
               (window.reach(axis) - window.strides[axis] - window.before[axis] - window.after[axis]);
      });
  return emit(std::move(table), x, {kernel.id, id_of(bias)}, DType::f32, shape);
}

Value pool(schema::PoolFunction function, const Value& x, const Window& window) {
  schema::PoolT table;
  table.function = function;
  table.size = narrow(window.size);
  table.window = table_of(window);
  return emit(std::move(table), x, {}, DType::f32, windowed_shape(x, window, Length(x, -1)));
}

Value resize_to(const Value& x, const Lengths& size, schema::Interpolation interpolation, schema::Sampling sampling) {
  x.expect_rank(std::ssize(size) + 2);
  Lengths pinned;
  Integers factors;
  for (const Length& length : size) {
    if (narrow(length.known().value_or(1)) < 1) refuse("it resizes to a length of ", length.fixed());
    const Length own(x, std::ssize(pinned) + 1);
    const Length factor = floor_divide(length, own);
    if (factor.number() > 0 && factor * own == length) factors.push_back(factor.fixed());
    pinned.push_back(length.pinned());
  }
  if (!all_numbers(pinned) && factors.size() == size.size()) return resize_by(x, factors, interpolation, sampling);
  const Lengths lengths = joined(joined({Length(x, 0)}, pinned), {Length(x, -1)});
  return emit(resize_table(interpolation, sampling), as_float(x), {}, DType::f32, lengths, pinned);
}

Value resize_by(const Value& x, const Integers& factors, schema::Interpolation interpolation,
                schema::Sampling sampling) {
  schema::ResizeT table = resize_table(interpolation, sampling);
  table.factors = narrow(factors);
  const Lengths lengths = spatial_shape(x, factors.size(), Length(x, -1),
                                        [&](std::size_t axis, const Length& length) { return length * factors[axis]; });
  return emit(std::move(table), as_float(x), {}, DType::f32, lengths);
}

Value scale_shift(const Value& x, const Value& scale, const Value& shift) {
  Lengths shape = lengths_of(x);
  shape.back() = shared_length(Length(x, -1), Length(scale, 0));
  return emit(schema::ScaleShiftT(), x, {scale.id, shift.id}, DType::f32, shape);
}

Value layer_norm(const Value& x, const std::optional<Value>& scale, const std::optional<Value>& shift, double epsilon,
                 bool center) {
  schema::LayerNormT table;
  table.epsilon = static_cast<float>(epsilon);
  table.center = center;
  return emit(table, x, {id_of(scale), id_of(shift)}, DType::f32, lengths_of(x));
}

Value softmax(const Value& x, const Integers& axes, bool logarithm) {
  return along_axes(as_float(x), axes, [&](const Value& rows) {
    schema::SoftmaxT table;
    table.logarithm = logarithm;
    return emit(table, rows, {}, DType::f32, lengths_of(rows));
  });
}

std::vector<Value> recurrent(const Recurrence& recurrence, const Value& x, const std::optional<Value>& mask,
                             const std::vector<Value>& state) {
  x.expect_rank(recurrence.kernel.rank() + 1);
  same_length(x.length(-1), recurrence.kernel.length(-2));
  const Length units = recurrence.recurrent_kernel.length(-2);
  Lengths one_step = joined({Length(x, 0)}, joined(lengths_of(x, 2, x.rank() - 1), {units}));
  if (recurrence.window) {
    for (std::size_t axis = 0; axis < recurrence.window->size.size(); ++axis) {
      one_step[axis + 1] = windowed_length(*recurrence.window, axis, one_step[axis + 1]);
      if (one_step[axis + 1].known().value_or(1) < 1) refuse("its window does not fit in shape ", shape_text(x.shape));
    }
  }
  Lengths every_step = one_step;
  every_step.insert(every_step.begin() + 1, Length(x, 1));
  const auto expect_start_of = [](const Value& value, const Lengths& lengths) {
    for (std::int64_t axis = 1; axis < value.rank(); ++axis) shared_length(Length(value, axis), lengths[axis]);
  };
  if (mask) {
    if (mask->rank() != 2) mask->expect_rank(x.rank() - 1);
    expect_start_of(*mask, every_step);
  }
  std::vector<std::int32_t> inputs{x.id, recurrence.kernel.id, recurrence.recurrent_kernel.id, id_of(recurrence.bias),
                                   id_of(mask)};
  for (const Value& each : state) {
    each.expect_rank(x.rank() - 1);
    expect_start_of(each, one_step);
    inputs.push_back(as_float(each).id);
  }
  constexpr std::size_t kInputsThroughState = 7;
  inputs.resize(kInputsThroughState, -1);
  inputs.insert(inputs.end(), {id_of(recurrence.candidate_kernel), id_of(recurrence.candidate_recurrent_kernel),
                               id_of(recurrence.peepholes)});
  std::vector<Lengths> shapes(1 + recurrence.state_count(), one_step);
  if (recurrence.return_sequences) shapes.front() = every_step;
  if (recurrence.return_cell_states) shapes.push_back(every_step);

  schema::RecurrentT table;
  table.cell = recurrence.cell;
  table.activation = std::make_unique<schema::UnaryT>(recurrence.activation.unary.table());
  table.gate_activation = std::make_unique<schema::UnaryT>(recurrence.gate_activation.unary.table());
  table.softmax = table_of(recurrence.activation.softmax);
  table.gate_softmax = table_of(recurrence.gate_activation.softmax);
  if (recurrence.window) table.window = table_of(*recurrence.window);
  table.backward = recurrence.backward;
  table.return_sequences = recurrence.return_sequences;
  table.zero_masked_output = recurrence.zero_masked_output;
  table.stateful = recurrence.stateful;
  table.gate_order = recurrence.gate_order;
  table.forget_bias = static_cast<float>(recurrence.forget_bias);
  table.cell_clip = static_cast<float>(recurrence.cell_clip);
  return x.graph->add({kind_of(std::move(table)), std::move(inputs)}, DType::f32, shapes);
}

}  // namespace weightmap::converter::lowering
