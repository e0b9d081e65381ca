#include "converter/src/frontends/keras/doubtful_masks.h"

#include "converter/src/operators/shaping.h"

namespace weightmap::converter::lowering {

Value DoubtfulMasks::mask_for(const Value& x, std::int64_t rank, const std::string& reason) {
  Value& flag = flags_[reason];
  if (flag.graph == nullptr) {
    flag = x.graph->input(reason, DType::boolean, {});
    x.graph->drop_last_input_if_unread();
  }
  return full(lengths_of(x, 0, rank), flag);
}

std::vector<std::string> DoubtfulMasks::reasons_in(const Lowered& lowered) const {
  std::vector<std::string> reasons;
  const auto* inputs = flags_.empty() ? nullptr : schema::GetGraph(lowered.graph.data())->inputs();
  if (inputs == nullptr) return reasons;
  for (const auto* port : *inputs) {
    if (flags_.contains(port->name()->str())) reasons.push_back(port->name()->str());
  }
  return reasons;
}

}  // namespace weightmap::converter::lowering
