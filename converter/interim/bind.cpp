#include "converter/src/keras/bind.h"

#include <algorithm>

namespace weightmap::converter::keras {
Binding bind(Source& source, const std::optional<KerasConfig>&) {
  std::stable_partition(source.tensors.begin(), source.tensors.end(), [](auto& t) { return t.role == Role::weight; });
  return {.reason = "configs are not read yet"};
}
std::optional<KerasConfig> config_from_json(std::string_view bytes, const std::filesystem::path&) {
  return KerasConfig{std::string(bytes)};
}
}  // namespace weightmap::converter::keras
