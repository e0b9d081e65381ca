// The loop that all operations on strings, longs and rows share. graph.fbs says what an operation on items does.
#pragma once

#include <array>
#include <functional>

#include "runtime/src/planner/arena.h"
#include "runtime/src/planner/planner.h"

namespace weightmap::executor {

/// An operand's items for some results: one for each, or the same for all.
struct ItemRun {
  const Item* first = nullptr;
  std::size_t stride = 1;

  const Item& operator[](std::size_t position) const { return first[position * stride]; }
};

inline constexpr std::size_t kMostItemOperands = 3;
using ItemRuns = std::array<ItemRun, kMostItemOperands>;

/// Fills `results`. It runs on one thread, so it may throw and allocate.
using ItemFunction = std::function<void(const StepContext&, const ItemRuns&, std::span<Item> results)>;

/// The `ItemFunction` that calls `function(arena, item)` for each item of the first operand.
template <typename Function>
ItemFunction for_each_item(Function function) {
  return [function = std::move(function)](const StepContext& context, const ItemRuns& runs, std::span<Item> results) {
    for (std::size_t i = 0; i < results.size(); ++i) results[i] = Item::of(function(context.arena, runs[0][i]));
  };
}

enum class ItemType : std::uint8_t {
  integer,
  string,
  truth,  ///< 1 or 0: a float, or in a row a long.
};

/// That of an input, or of the items in its rows. A float counts as a truth value.
ItemType item_type(const Planner& planner, std::size_t position);
void require_items(const Planner& planner, std::size_t position, ItemType type);
/// Whether any input of the operation holds handles.
bool has_handles(const Planner& planner);

/// Plans an operation on the items of its first `operand_count` inputs.
void map_items(Planner& planner, std::size_t operand_count, ItemType result, ItemFunction function);
/// Plans an operation that makes a cell of each cell of its first input, so that `function` gets and gives whole rows.
void map_cells(Planner& planner, Handles input, Handles result, ItemFunction function);

/// An input in 32 bits, which must hold `handles`. An int becomes a long if that is what they are.
PlannedValue cells_of_type(Planner& planner, std::size_t position, Handles handles);
/// The item that a cell holds or stands for.
Item item_at(const StepContext& context, const PlannedValue& value, Index cell);

/// The strings with `separator` between them.
std::string_view joined_text(Arena& arena, std::span<const Item> strings, std::string_view separator);

/// A text of an operation's table, which may be absent, and is refused if it is longer than `kMaxPatternSize`.
std::string_view pattern_of(const Planner& planner, const flatbuffers::String* text);

}  // namespace weightmap::executor
