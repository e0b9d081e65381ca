// Runs a definition on the values of a graph, which gains its operations.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "converter/src/frontends/keras/expressions/objects.h"
#include "converter/src/frontends/keras/expressions/parser.h"

namespace weightmap::converter::lowering::expression {

/// What a definition is run on.
struct Surroundings {
  std::vector<Operand> inputs;  ///< The positional arguments of the call.
  /// Any other name that the definition does not assign, without `self.`. It may have dots.
  std::function<std::optional<Operand>(std::string_view)> find;
  std::function<std::string()> describe;  ///< What there is to find, for a message.
};

struct Evaluation {
  std::vector<Operand> results;                   ///< At least one, and all are tensors.
  std::optional<std::vector<Operand>> out_masks;  ///< `output_mask`, if it was assigned: each a tensor or None.
};

/// Throws `DefinitionError`.
Evaluation evaluate(const Program& program, Objects& objects, const Surroundings& surroundings);

}  // namespace weightmap::converter::lowering::expression
