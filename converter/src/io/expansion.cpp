#include "converter/src/io/expansion.h"

#include "runtime/src/base/message.h"

namespace weightmap::converter {

void check_expansion(std::uint64_t expanded, std::uint64_t stored, std::string_view label) {
  // Trained weights hardly compress at all. The allowance leaves room for small files that are mostly zeros.
  constexpr std::uint64_t kMaxExpansion = 200;
  constexpr std::uint64_t kExpansionAllowance = std::uint64_t{1} << 30;
  if (expanded > kExpansionAllowance && (expanded - kExpansionAllowance) / kMaxExpansion > stored) {
    fail(ErrorCode::limit_exceeded, label, ": its ", stored, " bytes would expand to ", expanded,
         " or more; the limit is 1 GiB plus ", kMaxExpansion, " times its size");
  }
}

}  // namespace weightmap::converter
