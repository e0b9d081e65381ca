// What a graph offers to run, for whoever has to choose.
#pragma once

#include <weightmap/convert.h>

#include "converter/src/frontends/tensorflow/program.h"

namespace weightmap::converter::lowering::tf {

/// Fills in the summary's signatures, placeholders and likely outputs.
void outline_graph(const Program& program, ConvertSummary& summary);

}  // namespace weightmap::converter::lowering::tf
