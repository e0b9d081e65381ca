#include "converter/src/frontends/tensorflow/evaluation/origin.h"

#include <algorithm>
#include <vector>

#include "converter/src/frontends/tensorflow/walks.h"

namespace weightmap::converter::lowering::tf {

Origin::Origin(const Function& function, const GraphNode& node, std::size_t position) {
  const std::vector<Edge> inputs = node.inputs();
  if (position < inputs.size()) *this = Origin(function, inputs[position]);
}

const GraphNode* Origin::node() const {
  if (function_ == nullptr || (!function_->name.empty() && edge_.result.empty())) return nullptr;
  return function_->find(edge_.node);
}

bool Origin::same_as(const Origin& other) const {
  return function_ != nullptr && function_ == other.function_ && edge_.node == other.edge_.node &&
         edge_.result == other.edge_.result && edge_.index == other.edge_.index;
}

Origin Origin::input(std::string_view operation, std::size_t position) const {
  return is(operation) ? Origin(*function_, *node(), position) : Origin();
}

Origin Origin::before(std::initializer_list<std::string_view> operations) const {
  constexpr int kLongestChain = 32;  // A damaged graph may have a cycle.
  Origin origin = *this;
  for (int steps = 0; steps < kLongestChain; ++steps) {
    const GraphNode* source = origin.node();
    if (source == nullptr || std::ranges::count(operations, source->op) == 0) break;
    origin = origin.input(source->op);
  }
  return origin;
}

std::optional<Integers> Origin::integers() const {
  const Origin constant = before({"Cast", "Identity"});
  return constant.node() != nullptr ? constant_integers(*function_, constant.edge_) : std::nullopt;
}

Origin Origin::range_limit() const {
  return input("Range", 0).holds({0}) && input("Range", 2).holds({1}) ? input("Range", 1) : Origin();
}

Origin Origin::sliced(const Integers& begin, const Integers& end, const Integers& masks) const {
  constexpr std::string_view kSlice = "StridedSlice";
  if (!is(kSlice)) return {};
  Integers own;
  for (const char* name : {"begin_mask", "end_mask", "shrink_axis_mask", "ellipsis_mask", "new_axis_mask"}) {
    const std::optional<Attribute> mask = node()->attribute(name);
    own.push_back(mask ? mask->integer() : 0);
  }
  const bool matches = own == joined(masks, {0, 0}) && input(kSlice, 1).holds(begin) && input(kSlice, 2).holds(end) &&
                       input(kSlice, 3).holds(Integers(begin.size(), 1));
  return matches ? input(kSlice) : Origin();
}

}  // namespace weightmap::converter::lowering::tf
