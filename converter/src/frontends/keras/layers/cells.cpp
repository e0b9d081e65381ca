#include "converter/src/frontends/keras/layers/cells.h"

#include "converter/src/frontends/keras/config/words.h"
#include "converter/src/frontends/keras/layers/activations.h"
#include "converter/src/graph/derived.h"

namespace weightmap::converter::lowering {
namespace {

using schema::Cell;

Unary read_unary(LayerCall& call, std::string_view key, std::string_view otherwise) {
  const Activation activation = read_activation(call, key, otherwise);
  if (!activation.unary) call.options.refuse_option(key);
  return *activation.unary;
}

/// Keras 1 keeps a matrix per gate.
Value joined_gates(LayerCall& call, char weight, std::string_view gates, const Shape& shape) {
  std::vector<SourceTensor> parts;
  for (const char gate : gates) {
    parts.push_back(call.source(concat(weight, '_', gate), parts.empty() ? shape : parts.front().shape));
  }
  return call.derive(std::string(1, weight), interleaved(parts));
}

/// cuDNN holds each gate's block transposed, in the block's own shape.
Value from_cudnn(LayerCall& call, const std::string& role, const Shape& shape, std::int64_t units) {
  const SourceTensor& stored = call.source(role, shape);
  const std::int64_t rows = stored.shape[0];
  const std::int64_t width = stored.shape[1];
  const auto destination = [=](std::size_t, std::int64_t position) {
    const std::int64_t column = position % width;
    const std::int64_t in_block = position / width * units + column % units;
    return in_block % rows * width + column / units * units + in_block / rows;
  };
  return call.derive(role + "_from_cudnn", scattered({stored}, stored.shape, destination));
}

/// cuDNN has one bias for the input and one for the state. Only a GRU needs them apart.
Value cudnn_bias(LayerCall& call, const Shape& shape) {
  const auto wrap = [count = element_count(shape)](std::size_t, std::int64_t position) { return position % count; };
  return call.derive("bias_from_cudnn", scattered({call.source("bias", {2 * shape.back()})}, shape, wrap));
}

}  // namespace

Recurrence read_cell(LayerCall& call, std::int64_t features) {
  const std::string& class_name = call.layer.class_name;
  Recurrence recurrence;
  std::string_view gates = "h";
  if (keras::is_one_of(class_name, "LSTM LSTMCell CuDNNLSTM")) {
    recurrence.cell = Cell::lstm;
    gates = "ifco";
  } else if (keras::is_one_of(class_name, "GRU GRUCell CuDNNGRU")) {
    recurrence.cell = call.options.flag("reset_after", true) ? Cell::gru_reset_after : Cell::gru;
    gates = "zrh";
  } else if (!keras::is_one_of(class_name, "SimpleRNN SimpleRNNCell")) {
    refuse("this class is not supported");
  }
  recurrence.activation = read_unary(call, "activation", "tanh");
  if (recurrence.cell != Cell::simple) {
    const bool hard = !class_name.starts_with("CuDNN") && call.generation() < Generation::tf_keras;
    recurrence.gate_activation = read_unary(call, "recurrent_activation", hard ? "hard_sigmoid" : "sigmoid");
  }
  const bool use_bias = call.options.flag("use_bias", true);
  const std::int64_t units = call.options.count("units");
  const std::int64_t width = units * std::ssize(gates);
  const Shape bias_shape = recurrence.cell == Cell::gru_reset_after ? Shape{2, width} : Shape{width};
  const bool cudnn_has_it = recurrence.cell == Cell::lstm || recurrence.cell == Cell::gru_reset_after;
  call.options.ignore("dropout recurrent_dropout implementation use_cudnn enable_caching_device");

  if (call.layer.weight(concat("W_", gates.front())) != nullptr) {
    recurrence.kernel = joined_gates(call, 'W', gates, {features, units});
    recurrence.recurrent_kernel = joined_gates(call, 'U', gates, {units, units});
    recurrence.bias = joined_gates(call, 'b', gates, {units});
  } else if (cudnn_has_it && use_bias && call.source("bias").shape == Shape{2 * width}) {
    recurrence.kernel = from_cudnn(call, "kernel", {features, width}, units);
    recurrence.recurrent_kernel = from_cudnn(call, "recurrent_kernel", {units, width}, units);
    recurrence.bias = cudnn_bias(call, bias_shape);
  } else {
    recurrence.kernel = call.weight("kernel", {features, width});
    recurrence.recurrent_kernel = call.weight("recurrent_kernel", {units, width});
    recurrence.bias = call.weight_if(use_bias, "bias", bias_shape);
  }
  return recurrence;
}

}  // namespace weightmap::converter::lowering
