#include "converter/src/lowering/lower.h"

namespace weightmap::converter::lowering {

Lowered lower(const keras::Architecture& /*architecture*/, std::span<const SourceTensor> /*tensors*/) {
  Lowered lowered;
  lowered.reasons.emplace_back("this build lowers no layer");
  return lowered;
}

}  // namespace weightmap::converter::lowering
