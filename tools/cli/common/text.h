// Numbers and lists as people read them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace weightmap::cli {

std::string size_text(std::uint64_t bytes);                          ///< "512 B", "1.50 KiB", "180 MiB".
std::string duration_text(double seconds);                           ///< "12.3 us", "1.50 ms", "2.02 s".
std::string fixed_text(double number, int decimals);                 ///< "0.50".
std::string number_text(std::uint64_t number);                       ///< "20,000".
std::string count_text(std::uint64_t count, std::string_view noun);  ///< "1 tensor", "20,000 tensors".
std::string join(const std::vector<std::string>& parts, std::string_view separator);

}  // namespace weightmap::cli
