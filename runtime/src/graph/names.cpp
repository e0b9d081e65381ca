#include "runtime/src/graph/names.h"

#include <algorithm>

#include "runtime/src/base/message.h"

namespace weightmap::graph {

std::optional<std::size_t> find_port(std::span<const Port> ports, std::string_view name) {
  auto found = std::ranges::find(ports, name, &Port::name);
  if (found == ports.end() && !name.empty()) found = std::ranges::find(ports, name, &Port::alias);
  return found == ports.end() ? std::nullopt : std::optional<std::size_t>(found - ports.begin());
}

std::string names_text(std::span<const Port> ports) {
  std::string text;
  for (const Port& port : ports) text += concat(text.empty() ? "" : ", ", quote(port.name));
  return text;
}

}  // namespace weightmap::graph

namespace weightmap {

std::vector<ArrayView> in_order(std::span<const Port> ports, std::span<const NamedInput> inputs) {
  const auto refuse = [&](std::string_view name, std::string_view problem) {
    fail(ErrorCode::invalid_argument, "input ", quote(name), problem, "; the model takes ", graph::names_text(ports));
  };
  std::vector<const ArrayView*> chosen(ports.size());
  for (const NamedInput& input : inputs) {
    const std::optional<std::size_t> position = graph::find_port(ports, input.name);
    if (!position) refuse(input.name, " is unknown");
    if (chosen[*position] != nullptr) refuse(input.name, " is given twice");
    chosen[*position] = &input.array;
  }
  std::vector<ArrayView> arrays;
  arrays.reserve(ports.size());
  for (std::size_t i = 0; i < ports.size(); ++i) {
    if (chosen[i] == nullptr) refuse(ports[i].name, " is missing");
    arrays.push_back(*chosen[i]);
  }
  return arrays;
}

}  // namespace weightmap
