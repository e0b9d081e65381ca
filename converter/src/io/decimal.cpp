#include "converter/src/io/decimal.h"

#include <clocale>
#include <cstdlib>
#include <new>
#include <string>

#ifdef __APPLE__
#include <xlocale.h>
#endif

namespace weightmap::converter {

std::optional<double> parse_double(std::string_view text) {
  static const locale_t c_locale = ::newlocale(LC_ALL_MASK, "C", nullptr);
  if (c_locale == nullptr) throw std::bad_alloc();
  // strtod would also skip blanks and read hexadecimal.
  if (text.empty() || text.find_first_of(" \t\n\v\f\rxX") != std::string_view::npos) return std::nullopt;
  const std::string terminated(text);
  char* end = nullptr;
  const double number = ::strtod_l(terminated.c_str(), &end, c_locale);
  return end == terminated.data() + terminated.size() ? std::optional(number) : std::nullopt;
}

}  // namespace weightmap::converter
