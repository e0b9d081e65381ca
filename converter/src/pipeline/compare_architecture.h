#pragma once

#include <functional>
#include <string>

#include "converter/src/source/source.h"

namespace weightmap::converter {

/// How the model of `stored`, a container's config, differs from that of `source`, or "" if it does not. `source` is
/// as it was read, and has a config.
std::string architecture_difference(const KerasConfig& stored, const Source& source,
                                    const std::function<void()>& keep_alive);

}  // namespace weightmap::converter
