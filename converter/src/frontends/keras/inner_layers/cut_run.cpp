#include "converter/src/frontends/keras/inner_layers/cut_run.h"

#include <algorithm>
#include <set>

namespace weightmap::converter::lowering {

const keras::Cut* CutRun::start(const FedOutlines& outlines, DoubtfulMasks& doubts) {
  if (selection_.empty()) return nullptr;
  cut_ = keras::cut_model(context_.architecture, selection_);
  stand_in_ = context_.graph.placeholder(DType::f32, {});
  fetched_.resize(selection_.outputs.size());
  for (std::size_t i = 0; i < selection_.inputs.size(); ++i) {
    fed_.push_back(declare_fed_layer(context_, selection_.inputs[i], outlines[i], doubts));
    reshaped_ = reshaped_ || selection_.inputs[i].shape.has_value();
  }
  return &cut_;
}

void CutRun::exchange(const keras::Cut::Step& step, Outcome& outcome) {
  if (!step.needed) {
    const std::size_t fed_count = step.fed.empty() ? 0 : step.fed.rbegin()->first + 1;
    context_.graph.count_work(fed_count);
    outcome = KerasTensors(fed_count + 1, stand_in_);
  }
  if (!outcome) return;
  for (const auto& [result, position] : step.fed) {
    if (result >= outcome->size()) refuse("there is no result ", quote(selection_.inputs[position].name));
    (*outcome)[result] = fed_[position];
  }
  for (const std::size_t position : step.fetched) {
    KerasTensors& results = fetched_[position].emplace();
    for (KerasTensor& each : *outcome) results.emplace_back(each.value, each.identity().mask);
  }
}

KerasTensors CutRun::declare_outputs() {
  KerasTensors outputs;
  std::set<std::string> names;
  for (std::size_t position = 0; position < fetched_.size(); ++position) {
    const keras::ChosenCall& chosen = selection_.outputs[position];
    const Outcome& results = fetched_[position];
    if (!results) throw Blocked();
    const std::size_t earlier = outputs.size();
    for (std::size_t i = 0; i < results->size(); ++i) {
      if (chosen.result.value_or(i) != i || is_left_out((*results)[i])) continue;
      const std::string name = chosen.result || i == 0 ? chosen.name : concat(chosen.name, ':', i);
      outputs.push_back((*results)[i]);
      if (names.insert(name).second) context_.graph.output(name, outputs.back().value);
    }
    if (outputs.size() == earlier) refuse("there is no result ", quote(chosen.name), "; results count from 0");
  }
  return outputs;
}

bool CutRun::keeps_recorded_shape(const Operand& operand) const {
  if (reshaped_ || (operand.tensor != nullptr && is_left_out(*operand.tensor))) return false;
  return std::ranges::all_of(operand.items, [&](const Operand& item) { return keeps_recorded_shape(item); });
}

}  // namespace weightmap::converter::lowering
