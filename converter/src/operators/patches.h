// Operations that cut an image into windows or interleaved grids. Channels come last.
#pragma once

#include "converter/src/operators/network.h"

namespace weightmap::converter::lowering {

/// The cells of each window side by side on the last axis, row by row. Padding gives zeros.
Value extract_patches(const Value& x, const Window& window);

/// Pads the axes after the batch, and makes an example of each grid of cells that lie `block` apart.
Value space_to_batch(const Value& x, const Integers& block, const Lengths& before, const Lengths& after);
/// The inverse, which then crops. Around a convolution the two make one dilated convolution.
Value batch_to_space(const Value& x, const Integers& block, const Lengths& before, const Lengths& after);

}  // namespace weightmap::converter::lowering
