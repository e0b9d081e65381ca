// LevelDB's table format, which holds a bundle's index and all of a V1 checkpoint.
#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

namespace weightmap::converter::tensorflow {

inline constexpr std::size_t kTableMagicSize = 8;

/// Whether `bytes` end as a table does.
bool has_table_magic(std::string_view bytes);

/// The key lasts for the call. So does the value, unless it points into the table: then it was not compressed.
using TableVisitor = std::function<void(std::string_view key, std::string_view value)>;

/// Visits every entry in the order of the keys, and checks each block's checksum. Throws `ParseError`.
void read_table(std::string_view table, const TableVisitor& visit);

}  // namespace weightmap::converter::tensorflow
