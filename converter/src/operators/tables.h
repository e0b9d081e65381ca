// Turning strings and ids into other ids, with tables and hashes. All here is elementwise, and takes ragged values too.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "converter/src/graph/builder.h"

namespace weightmap::converter::lowering {

using Column = std::variant<std::vector<std::string>, Integers>;

/// A handle, like a `Value`.
struct HashTable {
  Value slots;
  Value entries;
  DType key_dtype = DType::i64;  ///< These two are i64 or string.
  DType value_dtype = DType::i64;
};

/// Refuses a key that has two different values. A table is stored only if an output needs it, and equal ones once.
HashTable hash_table(GraphBuilder& graph, const Column& keys, const Column& values);
/// `otherwise` is a scalar, or has an element for each key.
Value look_up(const HashTable& table, const Value& keys, const Value& otherwise);

/// Of strings, as StringToHashBucketFast, or with a `key` as StringToHashBucketStrong.
Value hash_bucket(const Value& x, std::int64_t buckets, std::optional<std::array<std::uint64_t, 2>> key = {});
/// Of strings and integers, as SparseCross with `hashed_output`. 0 buckets mean as many as an int64 can count.
/// Without a key it is SparseCrossHashed, which starts from the first feature's own hash.
Value hashed_cross(const std::vector<Value>& features, std::int64_t buckets,
                   std::optional<std::uint64_t> hash_key = 0xDECAFCAFFE);

/// `x` itself. A run fails where `condition` is false, naming that element of `shown` and going on with `complaint`.
Value require_that(const Value& x, const Value& condition, const Value& shown, std::string_view complaint);

}  // namespace weightmap::converter::lowering
