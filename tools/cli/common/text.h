// Results for people to read.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/src/base/message.h"

namespace weightmap::cli {

/// Writes to standard output, or throws.
void print(std::string_view text);

template <typename... Parts>
void print_line(const Parts&... parts) {
  print(concat(parts..., '\n'));
}

std::string size_text(std::uint64_t bytes);                          ///< "512 B", "1.50 KiB", "180 MiB".
std::string duration_text(double seconds);                           ///< "12.3 us", "1.50 ms", "2.02 s".
std::string fixed_text(double number, int decimals);                 ///< "0.50".
std::string number_text(std::uint64_t number);                       ///< "20,000".
std::string count_text(std::uint64_t count, std::string_view noun);  ///< "1 tensor", "20,000 tensors".
std::string join(const std::vector<std::string>& parts, std::string_view separator);

class Table {
 public:
  enum class Align { left, right };
  struct Column {
    std::string heading;
    Align align = Align::left;
  };

  explicit Table(std::vector<Column> columns);

  /// One cell per column. Cells are made printable here.
  void add_row(std::vector<std::string> cells);
  void print() const;

 private:
  std::vector<Column> columns_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace weightmap::cli
