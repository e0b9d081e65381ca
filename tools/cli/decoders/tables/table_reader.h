// The rows of a CSV or TSV file, as examples.
#pragma once

#include "tools/cli/predict/examples.h"

namespace weightmap::cli {

/// "-" is standard input. It holds one batch at a time, however long the table is.
std::unique_ptr<ExampleReader> open_table(const std::string& path, const std::vector<Port>& ports,
                                          const TableOptions& options, NoteSink note);

}  // namespace weightmap::cli
