// Which character separates a table's cells.
#pragma once

#include "tools/cli/decoders/tables/layout.h"

namespace weightmap::cli {

/// The first part of a table, long enough to show how it is written.
struct TableStart {
  std::string_view text;
  std::size_t first_line = 1;
  bool is_whole = false;
};

struct Dialect {
  char delimiter = ',';
  TableLayout layout;
};

/// Of the delimiters that cut most rows into equally many cells, the likeliest whose columns fit the ports. `known` is
/// 0 unless the user or the file has named it. Throws as `find_layout` does.
Dialect find_dialect(const TableStart& start, char known, const std::vector<Port>& ports, const TableOptions& options);

}  // namespace weightmap::cli
