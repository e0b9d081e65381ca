// The contents of a lookup table, as a TF2 checkpoint or SavedModel holds them.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <variant>
#include <vector>

namespace weightmap::converter {

using TableColumn = std::variant<std::vector<std::string>, std::vector<std::int64_t>>;

struct TableEntries {
  TableColumn keys;
  TableColumn values;
};

struct StoredTable {
  /// Reads them, and throws if they are damaged. Empty for a table that is filled from a text file.
  std::function<TableEntries()> read{};
  std::string attachment{};  ///< The name of that file.
};

}  // namespace weightmap::converter
