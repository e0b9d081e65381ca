// Operations on strings, which are bytes. Those that are elementwise also take ragged values, and broadcast.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "converter/src/graph/builder.h"

namespace weightmap::converter::lowering {

/// A run takes time for each element, so a long list belongs in a `HashTable`.
Value strings(GraphBuilder& graph, std::span<const std::string> elements, const Shape& shape);
Value string_scalar(GraphBuilder& graph, std::string element);

/// These three are elementwise, and change only ASCII, as `tf.strings` does by default.
Value lower_case(const Value& x);
Value upper_case(const Value& x);
Value strip_whitespace(const Value& x);

/// Elementwise, as RE2's GlobalReplace. `replacement_for` says which patterns are understood.
Value regex_replace(const Value& x, std::string_view pattern, std::string_view rewrite);
/// Elementwise, in decimal.
Value as_string(const Value& integers);
/// Elementwise.
Value join(const std::vector<Value>& parts, std::string_view separator);

/// These three make a row of tokens of each string. As StringSplitV2: with no separator, at whitespace.
Value split(const Value& x, std::string_view separator = {}, std::int64_t max_splits = -1);
/// As StringSplit: at each of the bytes in `delimiters`, or with none into bytes.
Value split_at_any(const Value& x, std::string_view delimiters, bool skip_empty);
/// As `tf.strings.unicode_split` of UTF-8, which replaces what is invalid.
Value split_characters(const Value& x);

/// For each row, those of each width in turn, without padding.
Value ngrams(const Value& ragged, const Integers& widths, std::string_view separator);
/// One string for each row.
Value join_rows(const Value& ragged, std::string_view separator);

}  // namespace weightmap::converter::lowering
