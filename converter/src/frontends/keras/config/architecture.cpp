#include "converter/src/frontends/keras/config/architecture.h"

#include <algorithm>

namespace weightmap::converter::keras {
namespace {

void collect_tensors(const Argument& argument, std::vector<TensorRef>& tensors) {
  if (argument.kind == Argument::Kind::tensor) tensors.push_back(argument.tensor);
  for (const Argument& item : argument.items) collect_tensors(item, tensors);
}

}  // namespace

const Argument* Call::keyword(std::string_view name) const {
  const auto found = std::ranges::find(kwargs, name, &Keyword::name);
  return found == kwargs.end() ? nullptr : &found->value;
}

const Weight* Layer::weight(std::string_view role) const {
  const auto found = std::ranges::find(weights, role, &Weight::role);
  return found == weights.end() ? nullptr : &*found;
}

std::optional<LayerId> Layer::part(std::string_view role) const {
  const auto found = std::ranges::find(parts, role, &Part::role);
  return found == parts.end() ? std::nullopt : std::optional(found->layer);
}

std::vector<TensorRef> tensors_in(const Argument& argument) {
  std::vector<TensorRef> tensors;
  collect_tensors(argument, tensors);
  return tensors;
}

bool Weight::accepts(std::span<const std::int64_t> found) const {
  if (!shape || (alternative_shape && std::ranges::equal(*alternative_shape, found))) return true;
  return std::ranges::equal(
      *shape, found, [](std::int64_t wanted, std::int64_t length) { return wanted == kAnyLength || wanted == length; });
}

std::int64_t Layer::spatial_rank() const { return class_name.at(class_name.find_first_of("123")) - '0'; }

}  // namespace weightmap::converter::keras
