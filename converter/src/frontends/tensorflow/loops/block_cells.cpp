// The operations that do the work of a whole cell: BlockLSTM over a sequence, and the others for one step.
#include <algorithm>

#include "converter/src/frontends/tensorflow/loops/columns.h"
#include "converter/src/frontends/tensorflow/loops/tensor_list.h"
#include "converter/src/frontends/tensorflow/rules.h"
#include "converter/src/operators/network.h"
#include "converter/src/operators/shape_arithmetic.h"
#include "converter/src/operators/shaping.h"
#include "converter/src/operators/slicing.h"

namespace weightmap::converter::lowering::tf {
namespace {

// What BlockLSTM and LSTMBlockCell share, from their input `first` on.
struct BlockCell {
  BlockCell(NodeCall& call, std::size_t first, bool is_v2)
      : x(call.input(first)),
        c(call.input(first + 1)),
        h(call.input(first + 2)),
        kernel(call.input(first + 3)),
        bias(call.input(first + 7)),
        forget_bias(is_v2 ? 0 : call.attributes.number("forget_bias", 1)),
        cell_clip(std::max(call.attributes.number("cell_clip", is_v2 ? 0 : 3), 0.0)) {
    if (call.attributes.flag("use_peephole", false)) peepholes = call.inputs(first + 4, first + 7);
    for (const Value& matrix : {c, h, kernel}) matrix.expect_rank(2);
    bias.expect_rank(1);
    units = bias.length(0) / 4;
    if (units < 1 || kernel.length(0) <= units) refuse("its weights do not fit each other");
    same_length(kernel.length(1), 4 * units);
    same_length(bias.length(0), 4 * units);
    for (const Value& peephole : peepholes) {
      peephole.expect_rank(1);
      same_length(peephole.length(0), units);
    }
    for (const Value& input : joined({x, c, h, kernel, bias}, peepholes)) {
      if (input.dtype != DType::f32) refuse("its input holds ", input.dtype);
    }
  }

  Value x, c, h, kernel, bias;
  std::vector<Value> peepholes;  // For i, f and o, or none.
  double forget_bias;
  double cell_clip;
  std::int64_t units = 0;
};

// The steps from `count` on are not computed, and their results are zeros.
std::optional<Value> first_steps_mask(const Value& count, const Value& x) {
  count.expect_rank(0);
  if (declared_equal(lengths_in(count).front(), Length(x, 1))) return std::nullopt;
  const Value is_real = binary(BinaryFunction::less, positions(*x.graph, Length(x, 1)), count);
  return tile(expand(is_real, 0), {Length(x, 0), 1});
}

// The second version has Keras's order of gates, and no forget bias.
template <bool is_v2>
Results block_lstm_node(NodeCall& call) {
  const BlockCell cell(call, 1, is_v2);
  cell.x.expect_rank(3);
  const Value x = move_axis(cell.x, 0, 1);
  const std::int64_t features = cell.kernel.length(0) - cell.units;
  Recurrence recurrence{.cell = schema::Cell::lstm,
                        .activation = Unary{UnaryFunction::tanh},
                        .gate_activation = Unary{UnaryFunction::sigmoid},
                        .return_sequences = true,
                        .zero_masked_output = true,
                        .kernel = slice_axis(cell.kernel, 0, {0, features}),
                        .recurrent_kernel = slice_axis(cell.kernel, 0, {features}),
                        .bias = cell.bias,
                        .gate_order = is_v2 ? schema::GateOrder::keras : schema::GateOrder::tensorflow,
                        .forget_bias = cell.forget_bias,
                        .cell_clip = cell.cell_clip,
                        .return_cell_states = true};
  if (!cell.peepholes.empty()) recurrence.peepholes = stack(cell.peepholes, 0);
  std::vector<Value> state{cell.h, cell.c};
  if (is_filled_with(cell.h, 0) && is_filled_with(cell.c, 0)) state.clear();
  const std::vector<Value> results = recurrent(recurrence, x, first_steps_mask(call.input(0), x), state);
  const Operand gate = refusal_of(call.node, "of its results only cs and h are supported");
  return {gate, move_axis(results.back(), 1, 0), gate, gate, gate, gate, move_axis(results.front(), 1, 0)};
}

// These two are spelt out as LSTMCell and GRUCell are, so a loop around them is recognised in the same way.
Results lstm_block_cell_node(NodeCall& call) {
  const BlockCell cell(call, 0, false);
  const std::vector<Value> sums =
      split_evenly(dense(concatenate({cell.x, cell.h}, 1), cell.kernel, {}) + cell.bias, 1, 4);
  const auto gate = [&](const Value& sum, std::size_t peephole, const Value& c) {
    return unary(cell.peepholes.empty() ? sum : sum + c * cell.peepholes[peephole], UnaryFunction::sigmoid);
  };
  const Value i = gate(sums[0], 0, cell.c);
  const Value f = gate(sums[2] + cell.forget_bias, 1, cell.c);
  const Value candidate = unary(sums[1], UnaryFunction::tanh);
  const Value added = i * candidate;
  Value c = added + f * cell.c;
  if (cell.cell_clip > 0) c = clip(c, -cell.cell_clip, cell.cell_clip);
  const Value o = gate(sums[3], 2, c);
  const Value shown = unary(c, UnaryFunction::tanh);
  return {i, c, f, o, candidate, shown, o * shown};
}

Results gru_block_cell_node(NodeCall& call) {
  const Value x = call.input(0);
  const Value h = call.input(1);
  for (const Value& matrix : call.inputs(0, 4)) matrix.expect_rank(2);
  for (const Value& input : call.inputs(0, 6)) {
    if (input.dtype != DType::f32) refuse("its input holds ", input.dtype);
  }
  const auto layer = [&](const Value& state, std::size_t weights, UnaryFunction function) {
    return unary(dense(concatenate({x, state}, 1), call.input(weights), {}) + call.input(weights + 2), function);
  };
  const std::vector<Value> gates = split_evenly(layer(h, 2, UnaryFunction::sigmoid), 1, 2);
  const Value& z = gates[1];
  const Value candidate = layer(gates[0] * h, 3, UnaryFunction::tanh);
  const Value added = (call.graph().scalar(1) - z) * candidate;
  return {gates[0], z, candidate, z * h + added};
}

constexpr Rule kBlockCellRules[] = {
    {"BlockLSTM", block_lstm_node<false>},
    {"BlockLSTMV2", block_lstm_node<true>},
    {"GRUBlockCell", gru_block_cell_node},
    {"LSTMBlockCell", lstm_block_cell_node},
};

}  // namespace

Rules block_cell_rules() { return kBlockCellRules; }

}  // namespace weightmap::converter::lowering::tf
