// The limit on what a small file may turn into: by compression, by fill values, or by tensors that share their bytes.
#pragma once

#include <cstdint>
#include <string_view>

namespace weightmap::converter {

/// Throws if `stored` bytes of files would turn into an implausible number of bytes. `label` names them.
void check_expansion(std::uint64_t expanded, std::uint64_t stored, std::string_view label);

}  // namespace weightmap::converter
