#include "converter/src/frontends/keras/config/architecture.h"

#include <algorithm>

#include "runtime/src/base/message.h"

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

std::string describe(const Writer& writer) {
  const std::string_view product = writer.generation == Generation::tf_keras ? "tf.keras" : "Keras";
  const Version& version = writer.keras;
  if (version.major != 0) return concat(product, " ", version.major, ".", version.minor, ".", version.patch);
  switch (writer.generation) {
    case Generation::keras1:
      return "Keras 1";
    case Generation::keras2:
      return "Keras 2";
    case Generation::keras3:
      return "Keras 3";
    case Generation::tf_keras:
      break;
  }
  return std::string(product);
}

}  // namespace weightmap::converter::keras
