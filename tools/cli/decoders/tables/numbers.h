// Numbers as people and spreadsheets write them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace weightmap::cli {

/// Empty, or a mark such as NA, NaN or #N/A.
bool is_missing(std::string_view cell);

/// Whether it could be a number, with either decimal mark.
bool looks_numeric(std::string_view cell);

/// Reads the cells of one table, which has one decimal mark. The `read` functions throw an `Error` that names the
/// cell's text and the remedy, but not its place.
class NumberReader {
 public:
  /// `mark` is 0 while it is unknown. Where `point_is_usual`, 1.234 needs no other cell to show what it means.
  NumberReader(char mark, bool point_is_usual) : mark_(mark), point_is_usual_(point_is_usual) {}

  /// Takes the mark from a cell that can be read in only one way, unless it is known.
  void learn_from(std::string_view cell);

  float read_float(std::string_view cell);
  std::int64_t read_integer(std::string_view cell);

 private:
  /// With a decimal point and no grouping. Valid until the next call.
  std::string_view plain(std::string_view cell);
  double read_plain(std::string_view text, std::string_view cell) const;

  char mark_;
  bool point_is_usual_;
  std::string plain_;
};

}  // namespace weightmap::cli
