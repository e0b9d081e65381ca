#include "converter/src/frontends/tensorflow/loops/recognise.h"

#include <algorithm>
#include <map>

#include "converter/src/frontends/tensorflow/loops/cell.h"
#include "converter/src/frontends/tensorflow/loops/sequence.h"
#include "converter/src/frontends/tensorflow/loops/tensor_list.h"
#include "converter/src/operators/layout.h"

namespace weightmap::converter::lowering::tf {
namespace {

// A matrix that the loop carries from step to step. A masked step keeps it.
struct CarriedState {
  std::size_t variable;
  Columns old;
  Columns updated;
  std::optional<StepMask> mask;
};

struct OutputForm {
  bool every_step = false;
  bool zero_if_masked = false;

  auto operator<=>(const OutputForm&) const = default;  // NOLINT(modernize-use-nullptr): it sees the hidden 0.
};

// A cell with its place in the loop.
struct Layer {
  CellFormula formula;
  std::vector<CarriedState> states;  // h, and for an LSTM c.
  // It reads either a sequence from outside, or the output of an earlier layer.
  std::optional<Sequence> input{};
  std::size_t below = 0;
  // The results of a Recurrent for each form of output that was asked for, and of the first such.
  std::map<OutputForm, std::vector<Value>> results{};
  std::vector<Value> first_results{};

  [[nodiscard]] const std::optional<StepMask>& mask() const { return states.front().mask; }
};

class RnnRecogniser {
 public:
  RnnRecogniser(Context& context, const Loop& loop, const Trial& trial)
      : context_(context), loop_(loop), trial_(trial) {}

  std::optional<Finals> finals() {
    find_states();
    for (const CarriedState& state : states_) add_layer(state);
    if (layers_.empty()) return std::nullopt;
    Finals finals(loop_.initial.size());
    // Lists come first, so that the states are taken from the Recurrent that a list needs anyway.
    for (std::size_t i = 0; i < finals.size(); ++i)
      finals[i] = loop_.is_invariant[i] ? loop_.initial[i] : final_list(i);
    for (std::size_t layer = layers_.size(); layer-- > 0;) {
      if (layers_[layer].results.empty()) results_of(layer, {});
      for (std::size_t i = 0; i < layers_[layer].states.size(); ++i) {
        finals[layers_[layer].states[i].variable] = layers_[layer].first_results[1 + i];
      }
    }
    for (std::size_t i = 0; i < finals.size(); ++i) {
      if (!finals[i]) finals[i] = final_array(i);
      // The trial took its shape for the same in every step, and the rest of the loop may have read that shape.
      if (!finals[i] && !trial_.keeps_shape(i)) return std::nullopt;
    }
    return finals;
  }

 private:
  void find_states() {
    constexpr std::size_t kMostStates = 256;
    for (std::size_t i = 0; i < loop_.initial.size() && states_.size() < kMostStates; ++i) {
      if (loop_.is_invariant[i] || !is_matrix(trial_.before[i]) || !is_matrix(trial_.after[i])) continue;
      const Value& old = trial_.before[i].value;
      const Value& next = trial_.after[i].value;
      if (next.length(1) != old.length(1) || !may_be_equal(Length(next, 0), Length(old, 0))) continue;
      const std::optional<MaskedChoice> choice = masked_choice_in(trial_, next);
      if (choice && choice->if_masked.id == old.id) {
        states_.push_back({i, Columns(old), Columns(choice->if_real), choice->mask});
      } else {
        states_.push_back({i, Columns(old), Columns(next), std::nullopt});
      }
    }
    // A layer's h is computed after that of the layer below it.
    std::ranges::stable_sort(states_, {}, [](const CarriedState& state) { return state.updated.value.id; });
  }

  static bool is_matrix(const Operand& operand) {
    return operand.is_dense() && !operand.complex && operand.value.dtype == DType::f32 && operand.value.rank() == 2;
  }

  void add_layer(const CarriedState& h) {
    constexpr std::size_t kWorkOfMatching = 256;
    context_.count_work(kWorkOfMatching);
    std::optional<CellFormula> formula = match_cell(h.old, h.updated);
    if (!formula) return;
    Layer layer{std::move(*formula), {h}};
    if (const std::optional<ColumnPair>& c = layer.formula.cell_state) {
      const auto carried = std::ranges::find_if(states_, [&](const CarriedState& state) {
        return state.old == (*c)[0] && state.updated == (*c)[1] && state.mask == h.mask;
      });
      if (carried == states_.end()) return;
      layer.states.push_back(*carried);
    }
    if (find_input(layer) && fits_loop(layer)) layers_.push_back(std::move(layer));
  }

  bool find_input(Layer& layer) const {
    const Columns& input = layer.formula.input;
    if (input.is_whole()) layer.input = sequence_behind(trial_, input.value);
    if (layer.input) return true;
    // A Recurrent does not give what its cell computes in a masked step, so the layer above must skip that step too.
    const auto below = std::ranges::find_if(layers_, [&](const Layer& each) {
      return each.states.front().updated == input && (!each.mask() || each.mask() == layer.mask());
    });
    layer.below = below - layers_.begin();
    return below != layers_.end();
  }

  // The first layer tells the lengths of the batch and of the sequence. What only the inputs can show to differ from
  // them is checked when the model runs.
  bool fits_loop(const Layer& layer) {
    if (layer.input) {
      const Value& x = layer.input->steps;
      if (layers_.empty()) {
        batch_ = Length(x, 0);
        steps_ = Length(x, 1);
        extent_ = extent_of(trial_, steps_);
      }
      if (element_count(x.shape) == 0 || !declared_equal(Length(x, 0), batch_) ||
          !declared_equal(Length(x, 1), steps_)) {
        return false;
      }
    }
    if (!extent_ || (extent_->stops_after && extent_->stops_after != layer.mask())) return false;
    if (const std::optional<StepMask>& mask = layer.mask()) {
      const Value truths = mask->sequence(steps_).steps;
      if (!may_be_equal(Length(truths, 0), batch_) || !may_be_equal(Length(truths, 1), steps_)) return false;
    }
    return std::ranges::all_of(
        layer.states, [&](const CarriedState& state) { return may_be_equal(Length(state.old.value, 0), batch_); });
  }

  // Empty for zeros, which is where a Recurrent starts by itself.
  [[nodiscard]] std::vector<Value> initial_state(const Layer& layer) const {
    std::vector<Value> values;
    for (const CarriedState& state : layer.states) values.push_back(loop_.initial[state.variable].value);
    const auto is_zero = [&](const Value& each) {
      return declared_equal(Length(each, 0), batch_) && is_filled_with(each, 0);
    };
    return std::ranges::all_of(values, is_zero) ? std::vector<Value>() : values;
  }

  const std::vector<Value>& results_of(std::size_t position, OutputForm form) {
    Layer& layer = layers_[position];
    if (const auto known = layer.results.find(form); known != layer.results.end()) return known->second;
    Sequence x = layer.input ? *layer.input : Sequence{results_of(layer.below, {.every_step = true}).front()};
    std::optional<Value> mask;
    if (const std::optional<StepMask>& steps_mask = layer.mask()) {
      const Sequence truths = steps_mask->sequence(steps_);
      if (truths.reversed != x.reversed) x = {x.in_order_of_reading()};
      mask = x.reversed ? truths.steps : truths.in_order_of_reading();
    }
    Recurrence recurrence = layer.formula.recurrence;
    recurrence.backward = x.reversed;
    recurrence.return_sequences = form.every_step;
    recurrence.zero_masked_output = form.zero_if_masked;
    const std::vector<Value> results = recurrent(recurrence, x.steps, mask, initial_state(layer));
    if (layer.results.empty()) layer.first_results = results;
    return layer.results[form] = results;
  }

  // Whether `previous` is what a masked step of that layer repeats: its last real h, or zeros before there is one.
  [[nodiscard]] bool is_previous_output(const Value& previous, const CarriedState& h) const {
    return std::ranges::any_of(states_, [&](const CarriedState& state) {
      return state.old.value.id == previous.id && state.updated == h.updated && state.mask == h.mask &&
             is_filled_with(loop_.initial[state.variable].value, 0);
    });
  }

  // What `item` is over all steps or in the last, if it is a layer's output.
  std::optional<Value> output_for(const Value& item, bool every_step) {
    if (!is_matrix(item) || !may_be_equal(Length(item, 0), batch_)) return std::nullopt;
    const std::optional<MaskedChoice> choice = masked_choice_in(trial_, item);
    const Columns shown(choice ? choice->if_real : item);
    const bool zero_if_masked = choice && is_filled_with(choice->if_masked, 0);
    // The steps that the loop leaves out write nothing, which reads as zeros.
    if (extent_ && extent_->stops_after && !(every_step && zero_if_masked)) return std::nullopt;
    context_.count_work(layers_.size());
    for (std::size_t position = 0; position < layers_.size(); ++position) {
      const CarriedState& h = layers_[position].states.front();
      if (h.updated != shown || item.length(1) != shown.count) continue;
      if (h.mask != (choice ? std::optional(choice->mask) : std::nullopt)) continue;
      if (choice && !zero_if_masked && !is_previous_output(choice->if_masked, h)) continue;
      return results_of(position, {every_step, zero_if_masked}).front();
    }
    return std::nullopt;
  }

  // Keras writes each step's output at the step's number or, if it needs only the last, over the one before.
  std::optional<Operand> final_list(std::size_t variable) {
    const auto* initial = loop_.initial[variable].as<TensorList>();
    const auto* written = trial_.after[variable].as<TrialList>();
    if (initial == nullptr || written == nullptr || !initial->is_blank()) return std::nullopt;
    if (written->variable != variable || written->writes.size() != 1) return std::nullopt;
    const auto& [index, item] = written->writes.front();
    const bool every_step = trial_.is_counter(index);
    const bool fits = every_step ? declared_equal(initial->size(), steps_) || (initial->grows && initial->size() == 0)
                                 : initial->size() == 1 && is_filled_with(index, 0);
    const std::optional<Value> output = fits ? output_for(item, every_step) : std::nullopt;
    if (!output) return std::nullopt;
    TensorList list(every_step ? move_axis(*output, 1, 0) : expand(*output, 0));
    list.grows = initial->grows;
    return list_operand(std::move(list));
  }

  std::optional<Operand> final_array(std::size_t variable) {
    const Operand& before = trial_.before[variable];
    if (before.variable != nullptr) return before;
    if (!before.is_dense()) return std::nullopt;
    if (trial_.is_counter(before.value)) {
      if (extent_ && extent_->stops_after) return std::nullopt;
      return context_.graph.integers({steps_}, {}, before.value.dtype);
    }
    const Operand& after = trial_.after[variable];
    if (!is_matrix(before) || !is_matrix(after) || before.value.length(1) != after.value.length(1)) return std::nullopt;
    const std::optional<Value> output = output_for(after.value, false);
    return output ? std::optional<Operand>(*output) : std::nullopt;
  }

  Context& context_;
  const Loop& loop_;
  const Trial& trial_;
  std::vector<CarriedState> states_;
  std::vector<Layer> layers_;
  Length batch_ = 0;
  Length steps_ = 0;
  std::optional<LoopExtent> extent_;
};

}  // namespace

std::optional<Finals> recognise_rnn(Context& context, const Loop& loop, const Trial& trial) {
  return RnnRecogniser(context, loop, trial).finals();
}

}  // namespace weightmap::converter::lowering::tf
