// Working out, from a table's first rows, where its data starts and which columns go to which input.
#pragma once

#include "tools/cli/decoders/tables/row_parser.h"
#include "tools/cli/predict/examples.h"

namespace weightmap::cli {

struct InputColumns {
  Port port;  ///< With the shape of one example, without the batch axis.
  std::vector<std::size_t> columns;
};

struct TableLayout {
  std::size_t data_line = 0;        ///< Rows before it are titles or the header.
  std::vector<std::string> header;  ///< Empty if there is none.
  std::size_t width = 0;
  std::vector<std::size_t> blank_columns;  ///< Left out, since they have no name and the first rows have nothing there.
  std::vector<InputColumns> inputs;
  std::vector<std::size_t> id_columns;
  std::vector<std::string> notes;

  /// "'age'", or "3" without a name.
  [[nodiscard]] std::string column_text(std::size_t column) const;
};

/// `rows` has none that is empty. Throws an `Error` that starts with "line N: ", to follow the file's name.
TableLayout find_layout(std::span<const Row> rows, const std::vector<Port>& ports, const TableOptions& options);

}  // namespace weightmap::cli
