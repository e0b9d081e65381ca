// Turning a loop whose body is one or more standard cells into `Recurrent` operations.
#pragma once

#include <optional>
#include <vector>

#include "converter/src/frontends/tensorflow/loops/trial.h"

namespace weightmap::converter::lowering::tf {

/// For each of a loop's variables its final value, or nothing if the cells do not explain it.
using Finals = std::vector<std::optional<Operand>>;

/// Nothing if the loop has no such cell.
std::optional<Finals> recognise_rnn(Context& context, const Loop& loop, const Trial& trial);

}  // namespace weightmap::converter::lowering::tf
