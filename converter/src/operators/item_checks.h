// For the files that wrap the operations on strings, longs and rows.
#pragma once

#include <string>
#include <string_view>

#include "converter/src/graph/refusal.h"
#include "converter/src/graph/value.h"
#include "schema/limits.h"

namespace weightmap::converter::lowering {

inline void expect_strings(const Value& x) {
  if (x.dtype != DType::string) refuse("it needs strings, but gets ", x.dtype);
}

inline void expect_integers(const Value& x) {
  if (!is_integer(x.dtype)) refuse("it needs integers, but gets ", x.dtype);
}

inline void expect_items(const Value& x) {
  if (x.dtype != DType::string && !is_integer(x.dtype)) refuse("it needs strings or integers, but gets ", x.dtype);
}

inline void expect_ragged(const Value& x) {
  if (!x.ragged) refuse("it needs rows of tokens, but gets an array of shape ", shape_text(x.shape));
}

inline void expect_dense(const Value& x) {
  if (x.ragged) refuse("its input has rows of different lengths; pad them first");
}

/// A separator, or another short text of an operation's table.
inline std::string checked_pattern(std::string_view text) {
  if (text.size() > schema::kMaxPatternSize) refuse(quote(text), " is longer than ", schema::kMaxPatternSize, " bytes");
  return std::string(text);
}

}  // namespace weightmap::converter::lowering
