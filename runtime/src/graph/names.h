// Finding a port by what a caller calls it.
#pragma once

#include <weightmap/graph.h>

#include <optional>

namespace weightmap::graph {

/// Where one port's alias is another's name, the name counts.
std::optional<std::size_t> find_port(std::span<const Port> ports, std::string_view name);

/// "'a', 'b'", for a message.
std::string names_text(std::span<const Port> ports);

}  // namespace weightmap::graph
