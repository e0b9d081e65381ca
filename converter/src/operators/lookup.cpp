#include "converter/src/operators/lookup.h"

#include <algorithm>
#include <bit>

#include "converter/src/graph/refusal.h"
#include "converter/src/operators/arithmetic.h"
#include "converter/src/operators/shape_arithmetic.h"
#include "converter/src/operators/shaping.h"

namespace weightmap::converter::lowering {

Value look_up(const Value& keys, const Value& values, const Value& ids, const Value& otherwise) {
  keys.expect_rank(1);
  otherwise.expect_rank(0);
  if (values.shape != keys.shape || !is_integer(ids.dtype)) refuse("its table does not map integers to numbers");
  const Integers unsorted = integers_in(keys);
  const auto count = std::ssize(unsorted);
  if (count == 0) return full(lengths_of(ids), otherwise);
  Integers order = count_from(0, count);
  std::ranges::sort(order, {}, [&](std::int64_t position) { return unsorted[position]; });
  if (std::ranges::adjacent_find(order, {}, [&](std::int64_t position) { return unsorted[position]; }) != order.end()) {
    refuse("its table has a key twice");
  }
  GraphBuilder& graph = *ids.graph;
  const Value by_key = graph.integers(as_lengths(order), {count});
  const Value sorted = gather(keys, by_key, 0, false);

  // A binary search for all ids at once. It ends at the last key that is not above the id, or at the first.
  Value found = full(lengths_of(ids), graph.scalar(0, DType::i32));
  for (auto step = std::bit_floor(order.size() - 1); step > 0; step /= 2) {
    const Value further =
        binary(BinaryFunction::minimum, found + static_cast<double>(step), static_cast<double>(count - 1));
    found = select(binary(BinaryFunction::less_equal, gather(sorted, further, 0, false), ids), further, found);
  }
  const Value is_key = binary(BinaryFunction::equal, gather(sorted, found, 0, false), ids);
  return select(is_key, gather(gather(values, by_key, 0, false), found, 0, false), otherwise);
}

}  // namespace weightmap::converter::lowering
