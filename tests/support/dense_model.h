#pragma once

#include <cstdint>
#include <string>

namespace weightmap::test {

/// A container whose graph turns 4 ones into `width` copies of 5 times `weight`: a dense layer, with the tensors
/// "kernel" and "bias" both filled with `weight`.
std::string dense_model(float weight, std::int64_t width = 16);

}  // namespace weightmap::test
