// Masks that may or may not exist. The model is refused only if one of them can change an output.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "converter/src/graph/builder.h"

namespace weightmap::converter::lowering {

/// Each such mask comes from an input of its own, which the finished graph has only if an output depends on it.
class DoubtfulMasks {
 public:
  /// Over the first `rank` axes of `x`. `reason` is the refusal, should the mask matter.
  Value mask_for(const Value& x, std::int64_t rank, const std::string& reason);

  [[nodiscard]] std::vector<std::string> reasons_in(const Lowered& lowered) const;

 private:
  std::map<std::string, Value> flags_;  ///< By reason, which is also the input's name.
};

}  // namespace weightmap::converter::lowering
