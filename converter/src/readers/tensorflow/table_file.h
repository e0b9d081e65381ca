// A text file with a line for each entry of a lookup table, as TensorFlow's InitializeTableFromTextFile reads it.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace weightmap::converter::tensorflow {

/// The lines of `text`, each without the one carriage return that may end it. With a `count` that is not negative, only
/// that many. Throws `ParseError` where TensorFlow fails: for an empty line, and for too few.
std::vector<std::string_view> table_lines(std::string_view text, std::int64_t count);

/// The field at `column` of each line. Throws `ParseError` for a line that lacks it.
std::vector<std::string_view> table_fields(std::vector<std::string_view> lines, char delimiter, std::int64_t column);

/// These two throw `ParseError` for a field that is no such number.
std::vector<std::int64_t> table_integers(const std::vector<std::string_view>& fields);
std::vector<double> table_numbers(const std::vector<std::string_view>& fields);

}  // namespace weightmap::converter::tensorflow
