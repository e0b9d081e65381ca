#include "converter/src/operators/network.h"

#include "converter/src/graph/refusal.h"
#include "converter/src/operators/emit.h"
#include "converter/src/operators/layout.h"
#include "runtime/src/base/sizes.h"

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

/// The shape of `x` with `channels`, and with `new_length(spatial axis, length)` for each known length.
template <typename NewLength>
Shape spatial_shape(const Value& x, std::size_t spatial_rank, std::int64_t channels, const NewLength& new_length) {
  x.expect_rank(static_cast<std::int64_t>(spatial_rank) + 2);
  Shape shape = x.shape;
  shape.back() = channels;
  for (std::size_t axis = 0; axis < spatial_rank; ++axis) {
    std::int64_t& length = shape[axis + 1];
    if (length == kUnknown) continue;
    length = new_length(axis, length);
    if (length < 1) refuse("its window does not fit in shape ", shape_text(x.shape));
  }
  return shape;
}

Shape windowed_shape(const Value& x, const Window& window, std::int64_t channels) {
  return spatial_shape(x, window.size.size(), channels, [&](std::size_t axis, std::int64_t length) {
    if (!window.same) length += window.before[axis] + window.after[axis] - window.reach(axis) + 1;
    return divide_up(length, window.strides[axis]);
  });
}

Value emit_resize(schema::ResizeT table, const Value& x, Shape shape, schema::Interpolation interpolation,
                  schema::Sampling sampling) {
  table.interpolation = interpolation;
  table.sampling = sampling;
  return emit(std::move(table), as_float(x), {}, DType::f32, std::move(shape));
}

}  // namespace

Value dense(const Value& x, const Value& kernel, const std::optional<Value>& bias) {
  same_length(x.length(-1), kernel.length(0));
  Shape shape = x.shape;
  shape.back() = kernel.length(1);
  return emit(schema::DenseT(), as_float(x), {kernel.id, id_of(bias)}, DType::f32, shape);
}

Value matmul(const Value& a, const Value& b, bool transpose_b) {
  if (a.dtype != DType::f32 && b.dtype != DType::f32) refuse("it multiplies matrices of ", a.dtype);
  const Shape matrix{a.length(-2), b.length(transpose_b ? -2 : -1)};
  same_length(a.length(-1), b.length(transpose_b ? -1 : -2));
  const Shape batch = broadcast({a.shape.begin(), a.shape.end() - 2}, {b.shape.begin(), b.shape.end() - 2});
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
  return emit(std::move(table), x, {kernel.id, id_of(bias)}, DType::f32, windowed_shape(x, window, kernel.length(-1)));
}

Value depthwise_conv(const Value& x, const Value& kernel, const std::optional<Value>& bias, const Window& window) {
  schema::DepthwiseConvT table;
  table.window = table_of(window);
  const std::int64_t channels = same_length(x.length(-1), kernel.length(-2)) * kernel.length(-1);
  return emit(std::move(table), x, {kernel.id, id_of(bias)}, DType::f32, windowed_shape(x, window, channels));
}

Value conv_transpose(const Value& x, const Value& kernel, const std::optional<Value>& bias, const Window& window) {
  schema::ConvTransposeT table;
  table.window = table_of(window);
  same_length(x.length(-1), kernel.length(-1));
  const Shape shape =
      spatial_shape(x, window.size.size(), kernel.length(-2), [&](std::size_t axis, std::int64_t length) {
        return (length - 1) * window.strides[axis] + window.reach(axis) - window.before[axis] - window.after[axis];
      });
  return emit(std::move(table), x, {kernel.id, id_of(bias)}, DType::f32, shape);
}

Value pool(schema::PoolFunction function, const Value& x, const Window& window) {
  schema::PoolT table;
  table.function = function;
  table.size = narrow(window.size);
  table.window = table_of(window);
  return emit(std::move(table), x, {}, DType::f32, windowed_shape(x, window, x.length(-1)));
}

Value resize_to(const Value& x, const Integers& size, schema::Interpolation interpolation, schema::Sampling sampling) {
  x.expect_rank(std::ssize(size) + 2);
  schema::ResizeT table;
  table.size = narrow(size);
  return emit_resize(table, x, joined(joined({x.length(0)}, size), {x.length(-1)}), interpolation, sampling);
}

Value resize_by(const Value& x, const Integers& factors, schema::Interpolation interpolation,
                schema::Sampling sampling) {
  schema::ResizeT table;
  table.factors = narrow(factors);
  const Shape shape = spatial_shape(x, factors.size(), x.length(-1),
                                    [&](std::size_t axis, std::int64_t length) { return length * factors[axis]; });
  return emit_resize(table, x, shape, interpolation, sampling);
}

Value scale_shift(const Value& x, const Value& scale, const Value& shift) {
  Shape shape = x.shape;
  shape.back() = same_length(x.length(-1), scale.length(0));
  return emit(schema::ScaleShiftT(), x, {scale.id, shift.id}, DType::f32, shape);
}

Value layer_norm(const Value& x, const std::optional<Value>& scale, const std::optional<Value>& shift, double epsilon,
                 bool center) {
  schema::LayerNormT table;
  table.epsilon = static_cast<float>(epsilon);
  table.center = center;
  return emit(table, x, {id_of(scale), id_of(shift)}, DType::f32, x.shape);
}

Value softmax(const Value& x, const Integers& axes, bool logarithm) {
  return along_axes(as_float(x), axes, [&](const Value& rows) {
    schema::SoftmaxT table;
    table.logarithm = logarithm;
    return emit(table, rows, {}, DType::f32, rows.shape);
  });
}

std::vector<Value> recurrent(const Recurrence& recurrence, const Value& x, const std::optional<Value>& mask,
                             const std::vector<Value>& state) {
  x.expect_rank(3);
  same_length(x.length(2), recurrence.kernel.length(0));
  const std::int64_t units = recurrence.recurrent_kernel.length(0);
  if (mask) {
    mask->expect_rank(2);
    same_length(mask->length(1), x.length(1));
  }
  std::vector<std::int32_t> inputs{x.id, recurrence.kernel.id, recurrence.recurrent_kernel.id, id_of(recurrence.bias),
                                   id_of(mask)};
  for (const Value& each : state) {
    each.expect_rank(2);
    same_length(each.length(1), units);
    inputs.push_back(as_float(each).id);
  }
  std::vector<Shape> shapes(1 + recurrence.state_count(), {x.length(0), units});
  if (recurrence.return_sequences) shapes.front() = {x.length(0), x.length(1), units};

  schema::RecurrentT table;
  table.cell = recurrence.cell;
  table.activation = std::make_unique<schema::UnaryT>(recurrence.activation.table());
  table.gate_activation = std::make_unique<schema::UnaryT>(recurrence.gate_activation.table());
  table.backward = recurrence.backward;
  table.return_sequences = recurrence.return_sequences;
  table.zero_masked_output = recurrence.zero_masked_output;
  table.stateful = recurrence.stateful;
  schema::KindUnion kind;
  kind.Set(std::move(table));
  return x.graph->operation(std::move(kind), std::move(inputs), DType::f32, std::move(shapes));
}

}  // namespace weightmap::converter::lowering
