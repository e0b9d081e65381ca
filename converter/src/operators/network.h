// The operations that neural networks spend their time in. Channels come last.
#pragma once

#include <optional>

#include "converter/src/operators/arithmetic.h"

namespace weightmap::converter::lowering {

/// An entry per spatial axis in each list.
struct Window {
  Integers size;
  Integers strides;
  Integers dilations;
  bool same = false;  ///< Pads to ceil(length / stride). Otherwise `before` and `after` give the padding.
  Integers before;
  Integers after;

  /// From the first cell that it reads to the last.
  [[nodiscard]] std::int64_t reach(std::size_t axis) const { return (size[axis] - 1) * dilations[axis] + 1; }
};

Value dense(const Value& x, const Value& kernel, const std::optional<Value>& bias);
Value matmul(const Value& a, const Value& b, bool transpose_b = false);
Value conv(const Value& x, const Value& kernel, const std::optional<Value>& bias, const Window& window,
           std::int64_t groups);
Value depthwise_conv(const Value& x, const Value& kernel, const std::optional<Value>& bias, const Window& window);
Value conv_transpose(const Value& x, const Value& kernel, const std::optional<Value>& bias, const Window& window);
Value pool(schema::PoolFunction function, const Value& x, const Window& window);
Value resize_to(const Value& x, const Lengths& size, schema::Interpolation interpolation, schema::Sampling sampling);
Value resize_by(const Value& x, const Integers& factors, schema::Interpolation interpolation,
                schema::Sampling sampling);
Value scale_shift(const Value& x, const Value& scale, const Value& shift);
Value layer_norm(const Value& x, const std::optional<Value>& scale, const std::optional<Value>& shift, double epsilon,
                 bool center);
Value softmax(const Value& x, const Integers& axes, bool logarithm = false);

/// What a cell can apply to its units.
struct CellActivation {
  CellActivation(Unary function = {}) : unary(function) {}
  CellActivation(schema::SoftmaxT table) : softmax(table) {}

  Unary unary;
  std::optional<schema::SoftmaxT> softmax;  ///< It takes the place of `unary`.
};

struct Recurrence {
  schema::Cell cell = schema::Cell::simple;
  CellActivation activation;
  CellActivation gate_activation;
  bool backward = false;
  bool return_sequences = false;
  bool zero_masked_output = false;
  bool stateful = false;
  Value kernel;
  Value recurrent_kernel;
  std::optional<Value> bias;
  std::optional<Window> window;  ///< Makes the products convolutions.
  // The rest are for TensorFlow's own cells, and mean what schema/graph.fbs says.
  schema::GateOrder gate_order = schema::GateOrder::keras;
  double forget_bias = 0;
  double cell_clip = 0;
  std::optional<Value> candidate_kernel;
  std::optional<Value> candidate_recurrent_kernel;
  std::optional<Value> peepholes;
  bool return_cell_states = false;

  [[nodiscard]] std::size_t state_count() const { return cell == schema::Cell::lstm ? 2 : 1; }
};

/// The output, then the final state, then every step's c if that is asked for. `state` is the initial one, or empty.
std::vector<Value> recurrent(const Recurrence& recurrence, const Value& x, const std::optional<Value>& mask,
                             const std::vector<Value>& state);

}  // namespace weightmap::converter::lowering
