#pragma once

#include <string>
#include <vector>

namespace weightmap::cli {

/// Aligned columns on standard output.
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
