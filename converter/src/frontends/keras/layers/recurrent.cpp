// Layers that run cells over a sequence.
#include "converter/src/frontends/keras/layers/cells.h"
#include "converter/src/frontends/keras/layers/layer_classes.h"
#include "converter/src/operators/shaping.h"

namespace weightmap::converter::lowering {
namespace {

struct Rnn {
  std::vector<Recurrence> cells;  ///< Each feeds the next.
  bool backward = false;
  bool return_sequences = false;
  bool return_state = false;
  bool zero_masked_output = false;
  bool stateful = false;
  bool time_major = false;
  bool unrolled = false;
  bool outputs_state_when_masked = false;
  bool channels_first = false;  ///< Of a ConvLSTM.

  [[nodiscard]] bool is_convolutional() const { return cells.front().window.has_value(); }
  [[nodiscard]] std::size_t state_count() const {
    std::size_t count = 0;
    for (const Recurrence& cell : cells) count += cell.state_count();
    return count;
  }
};

void read_cells(LayerCall& call, std::int64_t features, std::vector<Recurrence>& cells) {
  if (call.layer.holds != Holds::cell && call.layer.holds != Holds::cells) {
    cells.push_back(read_cell(call, cells.empty() ? features : cells.back().recurrent_kernel.length(0)));
    return;
  }
  if (call.layer.parts.empty()) refuse("it has no cell");
  for (const keras::Part& part : call.layer.parts) {
    call.read_part(part.layer, [&](LayerCall& cell) { read_cells(cell, features, cells); });
  }
}

/// `caller` is the call that has the input: `call` itself, or that of a Bidirectional around it.
Rnn read_rnn(LayerCall& call, LayerCall& caller) {
  Rnn rnn;
  if (call.layer.class_name.starts_with("ConvLSTM")) {
    rnn.channels_first = call.options.channels_first();
    call.options.expect_off({"time_major"});
    const std::int64_t features = caller.peek_length(rnn.channels_first ? 2 : -1);
    rnn.cells = {read_convolutional_cell(call, features, rnn.channels_first)};
  } else {
    read_cells(call, caller.peek_length(-1), rnn.cells);
  }
  rnn.backward = call.options.flag("go_backwards");
  rnn.return_sequences = call.options.flag("return_sequences");
  rnn.return_state = call.options.flag("return_state");
  rnn.zero_masked_output = call.options.flag("zero_output_for_mask");
  if (&call != &caller && call.has(quirk::bidirectional_zeroes_masked_steps)) {
    rnn.zero_masked_output = rnn.return_sequences;
  }
  if (rnn.is_convolutional() && !call.has(quirk::conv_lstm_zeroes_masked_steps)) rnn.zero_masked_output = false;
  rnn.stateful = call.options.flag("stateful");
  rnn.time_major = call.options.flag("time_major");
  rnn.unrolled = call.options.flag("unroll");
  rnn.outputs_state_when_masked = !rnn.unrolled && call.has(quirk::masked_step_outputs_state);
  call.options.expect_off({"num_constants"});
  if (rnn.stateful &&
      (call.context.distributed_depth > 0 || !call.context.stateful_layers.insert(&call.layer).second)) {
    refuse("it is stateful and runs more than once in a prediction");
  }
  return rnn;
}

/// `x` with axes of length 1 added at its end.
Value with_rank(const Value& x, std::int64_t rank) { return expand_each(x, count_from(x.rank(), rank)); }

/// `y` with `initial` at the steps before the first real one. Both `y` and `mask` are in the order of reading.
Value starting_from(const Value& initial, const Value& y, const Value& mask) {
  const Value real = as_truth(mask);
  const Value first = reduce(ReduceFunction::argmax, real, {1}, KeepDims::yes);
  const Value steps = positions(*y.graph, Length(real, 1));
  const Value reached = binary(BinaryFunction::less_equal, first, with_rank(steps, real.rank() - 1));
  const Value started = with_rank(logical_and(reached, any_along(real, {1}, KeepDims::yes)), y.rank());
  return select(started, y, expand(initial, 1));
}

/// The output, then every cell's final state. Channels come last.
std::vector<Value> run_cells(const LayerCall& call, const Rnn& rnn, Value x, std::optional<Value> mask,
                             std::span<const Value> state) {
  if (!state.empty() && state.size() != rnn.state_count()) {
    refuse("expected ", rnn.state_count(), " initial states, found ", state.size());
  }
  if (!state.empty() && rnn.stateful) refuse("it is stateful and has an initial state");
  if (rnn.cells.size() > 1 && !call.has(quirk::stacked_states_are_in_order) && (rnn.return_state || !state.empty())) {
    refuse("the order of its cells' states differs between the releases before Keras 2.3");
  }
  if (mask && mask->rank() == x.rank()) mask = squeeze(*mask, {-1});
  if (rnn.time_major) {
    x = move_axis(x, 0, 1);
    if (mask) mask = move_axis(*mask, 0, 1);
  }
  // Unrolled, Keras zeroes a backward layer's outputs by a mask that it has not reversed.
  const bool zeroes_afterwards = rnn.unrolled && rnn.backward && rnn.zero_masked_output && rnn.return_sequences;
  const std::optional<Value> unreversed = zeroes_afterwards ? mask : std::nullopt;
  std::vector<Value> results(1);
  for (const Recurrence& each : rnn.cells) {
    const bool last = &each == &rnn.cells.back();
    Recurrence cell = each;
    cell.backward = rnn.backward && &each == &rnn.cells.front();
    cell.return_sequences = rnn.return_sequences || !last;
    cell.zero_masked_output = rnn.zero_masked_output && last && !zeroes_afterwards;
    cell.stateful = rnn.stateful;
    const auto initial = state.first(state.empty() ? 0 : cell.state_count());
    state = state.subspan(initial.size());
    const std::vector<Value> outputs = recurrent(cell, x, mask, {initial.begin(), initial.end()});
    results.insert(results.end(), outputs.begin() + 1, outputs.end());
    x = outputs.front();
    if (mask && cell.backward) mask = reverse(*mask, 1);
    if (mask && rnn.outputs_state_when_masked && (rnn.stateful || !initial.empty())) {
      if (rnn.stateful && cell.return_sequences) refuse("it is stateful and masked, in a Keras before 2.3");
      x = cell.return_sequences ? starting_from(initial.front(), x, *mask) : outputs[1];
    }
  }
  if (unreversed) x = zero_unless(with_rank(*unreversed, x.rank()), x);
  results.front() = rnn.time_major && rnn.return_sequences ? move_axis(x, 0, 1) : x;
  return results;
}

std::vector<Value> run(const LayerCall& call, const Rnn& rnn, const Value& x, const std::optional<Value>& mask,
                       std::span<const Value> state) {
  if (!rnn.channels_first) return run_cells(call, rnn, x, mask, state);
  if (mask && mask->rank() > 2)
    refuse("it gets a mask of more than steps, which does not fit channels that come first");
  std::vector<Value> moved_state;
  for (const Value& each : state) moved_state.push_back(move_axis(each, 1, -1));
  std::vector<Value> results = run_cells(call, rnn, move_axis(x, 2, -1), mask, moved_state);
  for (Value& result : results) result = move_axis(result, -1, result.rank() == x.rank() ? 2 : 1);
  return results;
}

std::vector<Value> initial_state(LayerCall& call, LayerInputs& inputs) {
  const Operand& given = call.arguments.take("initial_state");
  std::vector<Value> state;
  if (given.is_none()) return state;
  for (const KerasTensor* tensor : inputs.tensors_in(given)) state.push_back(tensor->value);
  return state;
}

KerasTensors recurrent_layer(LayerCall& call) {
  const Rnn rnn = read_rnn(call, call);
  LayerInputs& inputs = call.finish_options();
  const Value x = inputs.only_float();
  const auto mask = inputs.mask();
  const std::vector<Value> outputs = run(call, rnn, x, mask, initial_state(call, inputs));
  KerasTensors results(outputs.begin(), rnn.return_state ? outputs.end() : outputs.begin() + 1);
  if (rnn.return_sequences) results.front().mask = inputs.mask_to_pass_on();
  return results;
}

KerasTensors merged_directions(LayerCall& call, const json::Value& mode, const Value& forward, const Value& backward) {
  if (mode.is_null()) return {forward, backward};
  if (mode == "concat") return {concatenate({forward, backward}, -1)};
  if (mode == "sum") return {forward + backward};
  if (mode == "ave") return {(forward + backward) * 0.5};
  if (mode == "mul") return {forward * backward};
  call.options.refuse_option("merge_mode");
}

KerasTensors bidirectional(LayerCall& call) {
  const json::Value mode = call.layer.options.contains("merge_mode") ? call.options.take("merge_mode") : "concat";
  call.options.expect_off({"num_constants"});
  const auto read_direction = [&](std::string_view role) {
    Rnn rnn;
    call.read_part(call.part(role), [&](LayerCall& part) { rnn = read_rnn(part, call); });
    return rnn;
  };
  const Rnn forward = read_direction("forward_layer");
  const Rnn backward = read_direction("backward_layer");
  if (forward.return_sequences != backward.return_sequences) refuse("only one of its layers returns sequences");

  LayerInputs& inputs = call.finish_options();
  const Value x = inputs.only_float();
  const auto mask = inputs.mask();
  const std::vector<Value> state = initial_state(call, inputs);
  const std::vector<Value> ahead = run(call, forward, x, mask, std::span(state).first(state.size() / 2));
  std::vector<Value> behind = run(call, backward, x, mask, std::span(state).subspan(state.size() / 2));
  if (forward.return_sequences) behind.front() = reverse(behind.front(), forward.time_major ? 0 : 1);
  KerasTensors results = merged_directions(call, mode, ahead.front(), behind.front());
  if (forward.return_sequences) {
    for (KerasTensor& result : results) result.mask = inputs.mask_to_pass_on();
  }
  if (forward.return_state) {
    results.insert(results.end(), ahead.begin() + 1, ahead.end());
    results.insert(results.end(), behind.begin() + 1, behind.end());
  }
  return results;
}

}  // namespace

LayerClasses recurrent_classes() {
  return {
      {.names = {"SimpleRNN", "CuDNNGRU", "CuDNNLSTM"},
       .weights = cell_weights,
       .lower = recurrent_layer,
       .holds = Holds::own_cell},
      {.names = {"LSTM"},
       .weights = cell_weights,
       .lower = recurrent_layer,
       .holds = Holds::own_cell,
       .former_names = {{"UnifiedLSTM", "LSTM"}}},
      {.names = {"GRU"},
       .weights = cell_weights,
       .lower = recurrent_layer,
       .holds = Holds::own_cell,
       .former_names = {{"UnifiedGRU", "GRU"}},
       .upgrade = upgrade_gru},
      {.names = {"RNN"}, .lower = recurrent_layer, .holds = Holds::cell},
      {.names = {"Bidirectional"}, .lower = bidirectional, .holds = Holds::directions},
      {.names = {"ConvLSTM1D", "ConvLSTM2D", "ConvLSTM3D"},
       .weights = convolutional_cell_weights,
       .lower = recurrent_layer,
       .holds = Holds::own_cell},
  };
}

}  // namespace weightmap::converter::lowering
