#include "converter/src/frontends/keras/layers/cells.h"

#include <algorithm>

#include "converter/src/frontends/keras/config/words.h"
#include "converter/src/frontends/keras/layers/convolution.h"
#include "converter/src/graph/derived.h"

namespace weightmap::converter::lowering {
namespace {

using schema::Cell;

CellActivation read_cell_activation(LayerCall& call, std::string_view key, std::string_view otherwise) {
  const Activation activation = read_activation(call, key, otherwise);
  if (activation.softmax) return *activation.softmax;
  if (!activation.unary) call.options.refuse_option(key);
  return *activation.unary;
}

/// Keras 1 keeps a matrix per gate.
Value joined_gates(LayerCall& call, char weight, std::string_view gates, Shape shape, bool channels_first = false) {
  std::vector<SourceTensor> parts;
  for (const char gate : gates) {
    const std::string role = concat(weight, '_', gate);
    parts.push_back(channels_first ? keras1_kernel_to_last(call, role, shape) : call.source(role, shape));
    shape = parts.back().shape;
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

void cell_weights(WeightList& list) {
  const std::string& class_name = list.layer.class_name;
  const std::string_view gates = class_name.find("LSTM") != std::string::npos  ? "icfo"
                                 : class_name.find("GRU") != std::string::npos ? "zrh"
                                                                               : "h";
  const std::int64_t units = list.size("units");
  if (list.has(quirk::gates_have_separate_weights) && gates.size() > 1 && list.option("implementation") != 2) {
    for (const char gate : gates) {
      list.add(concat("W_", gate), Shape{kAnyLength, units});
      list.add(concat("U_", gate), Shape{units, units});
      list.add(concat("b_", gate), Shape{units});
    }
    return;
  }
  const std::int64_t width = units * std::ssize(gates);
  list.add("kernel", Shape{kAnyLength, width});
  list.add("recurrent_kernel", Shape{units, width});
  const Shape cudnn_bias_shape{2 * width};
  if (class_name.starts_with("CuDNN")) {
    list.add("bias", cudnn_bias_shape);
  } else if (list.flag("use_bias", true)) {
    const bool resets_after = gates.size() == 3 && list.flag("reset_after", true);
    keras::Weight& bias = list.add("bias", resets_after ? Shape{2, width} : Shape{width});
    // Keras loads the weights of a cuDNN layer into the ordinary one, and knows them by their double bias.
    if (class_name == "LSTM" || (class_name == "GRU" && resets_after)) bias.alternative_shape = cudnn_bias_shape;
  }
}

void convolutional_cell_weights(WeightList& list) {
  if (list.has(quirk::gates_have_separate_weights)) return list.mark_unknown();
  const std::int64_t filters = list.size("filters");
  list.add("kernel", list.window({kAnyLength, 4 * filters}));
  list.add("recurrent_kernel", list.window({filters, 4 * filters}));
  list.add_bias(Shape{4 * filters});
}

void upgrade_gru(keras::Layer& layer, const keras::Release& release) {
  if (!layer.options.contains("reset_after") && !quirk::gru_defaults_to_reset_after(release)) {
    layer.options.set("reset_after", false);
  }
}

Recurrence read_cell(LayerCall& call, std::int64_t features) {
  const std::string& class_name = call.layer.class_name;
  Recurrence recurrence;
  std::string_view gates = "h";
  if (keras::is_one_of(class_name, {"LSTM", "LSTMCell", "CuDNNLSTM"})) {
    recurrence.cell = Cell::lstm;
    gates = "ifco";
  } else if (keras::is_one_of(class_name, {"GRU", "GRUCell", "CuDNNGRU"})) {
    recurrence.cell = call.options.flag("reset_after", true) ? Cell::gru_reset_after : Cell::gru;
    gates = "zrh";
  } else if (!keras::is_one_of(class_name, {"SimpleRNN", "SimpleRNNCell"})) {
    refuse("this class is not supported");
  }
  recurrence.activation = read_cell_activation(call, "activation", "tanh");
  if (recurrence.cell != Cell::simple) {
    const bool hard = !class_name.starts_with("CuDNN") && call.has(quirk::gates_default_to_hard_sigmoid);
    recurrence.gate_activation = read_cell_activation(call, "recurrent_activation", hard ? "hard_sigmoid" : "sigmoid");
  }
  const bool use_bias = call.options.flag("use_bias", true);
  const std::int64_t units = call.options.count("units");
  const std::int64_t width = units * std::ssize(gates);
  const Shape bias_shape = recurrence.cell == Cell::gru_reset_after ? Shape{2, width} : Shape{width};
  const bool cudnn_has_it = recurrence.cell == Cell::lstm || recurrence.cell == Cell::gru_reset_after;
  call.options.ignore({"dropout", "recurrent_dropout", "implementation", "use_cudnn", "enable_caching_device"});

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

Recurrence read_convolutional_cell(LayerCall& call, std::int64_t features, bool channels_first) {
  const Window window = read_convolution_window(call);
  Recurrence recurrence;
  recurrence.cell = Cell::lstm;
  recurrence.window = window;
  recurrence.activation = read_cell_activation(call, "activation", "tanh");
  recurrence.gate_activation = read_cell_activation(
      call, "recurrent_activation", call.has(quirk::conv_lstm_defaults_to_hard_sigmoid) ? "hard_sigmoid" : "sigmoid");
  if (channels_first && (recurrence.activation.softmax || recurrence.gate_activation.softmax)) {
    refuse("its softmax runs along the width, since its channels come first");
  }
  const bool separate = call.has(quirk::gates_have_separate_weights);
  if (separate && call.has(quirk::kernels_are_flipped)) refuse("Keras 1 on Theano is not supported");
  if (std::ranges::any_of(window.size, [](std::int64_t size) { return size % 2 == 0; })) refuse_uneven_padding(call);
  const bool use_bias = call.options.flag("use_bias", true);
  const std::int64_t filters = call.options.count("filters");
  call.options.ignore({"dropout", "recurrent_dropout", "rank"});
  if (separate) {
    recurrence.kernel = joined_gates(call, 'W', "ifco", joined(window.size, {features, filters}), channels_first);
    recurrence.recurrent_kernel =
        joined_gates(call, 'U', "ifco", joined(window.size, {filters, filters}), channels_first);
    recurrence.bias = joined_gates(call, 'b', "ifco", {filters});
  } else {
    recurrence.kernel = unflipped_kernel(call, joined(window.size, {features, 4 * filters}));
    recurrence.recurrent_kernel =
        unflipped_kernel(call, joined(window.size, {filters, 4 * filters}), "recurrent_kernel");
    recurrence.bias = call.weight_if(use_bias, "bias", {4 * filters});
  }
  return recurrence;
}

/// A cell is lowered by the RNN that holds it.
LayerClasses cell_classes() {
  return {
      {.names = {"SimpleRNNCell", "LSTMCell"}, .weights = cell_weights},
      {.names = {"GRUCell"}, .weights = cell_weights, .upgrade = upgrade_gru},
      {.names = {"StackedRNNCells"}, .holds = Holds::cells},
  };
}

}  // namespace weightmap::converter::lowering
