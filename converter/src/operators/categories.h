// From numbers to categories, and from categories to counts.
#pragma once

#include <optional>
#include <vector>

#include "converter/src/graph/builder.h"

namespace weightmap::converter::lowering {

/// For each element, as a float, how many of the sorted `boundaries` it is not less than.
Value bucketize(const Value& x, const std::vector<float>& boundaries);

/// Replaces the rows, or else the last axis, of `ids` with `depth` floats: how often each id occurs, or the sum of its
/// `weights`, which have the shape of dense ids. Ids that are out of range are ignored.
Value count_ids(const Value& ids, std::int64_t depth, const std::optional<Value>& weights = {});
/// The same, with 1 for each id that occurs.
Value multi_hot(const Value& ids, std::int64_t depth);

}  // namespace weightmap::converter::lowering
