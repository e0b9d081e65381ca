// Lookup.
#include <algorithm>
#include <array>
#include <cstring>

#include "runtime/src/base/hash.h"
#include "runtime/src/base/sizes.h"
#include "runtime/src/operations/items.h"
#include "runtime/src/operations/operations.h"
#include "schema/hash_table.h"

namespace weightmap::executor {
namespace {

/// Most words take four overlapping loads, which is far sooner than a call of memcmp.
bool same_text(std::string_view a, std::string_view b) {
  const std::size_t size = a.size();
  if (size != b.size()) return false;
  if (size > 16 || size == 0) return a == b;
  if (size < 4) return ((a[0] ^ b[0]) | (a[size / 2] ^ b[size / 2]) | (a[size - 1] ^ b[size - 1])) == 0;
  const std::size_t inward = size / 8 * 4;
  std::uint32_t differences = 0;
  for (const std::size_t offset : {std::size_t{0}, inward, size - 4 - inward, size - 4}) {
    std::uint32_t first = 0;
    std::uint32_t second = 0;
    std::memcpy(&first, a.data() + offset, sizeof first);
    std::memcpy(&second, b.data() + offset, sizeof second);
    differences |= first ^ second;
  }
  return differences == 0;
}

/// A table in the mapping. Only what a probe touches is checked, so that its size costs nothing.
struct MappedTable {
  static constexpr std::size_t kWord = sizeof(std::uint32_t);

  [[noreturn]] static void damaged() { fail(ErrorCode::damaged, "its hash table is damaged"); }

  /// Reads the item at word `position`, and moves that past it.
  Item read(std::size_t& position, bool text) const {
    if (!range_fits(position, text ? 1 : 2, entries.size())) damaged();
    const std::uint32_t* first = entries.data() + position;
    if (!text) {
      std::int64_t number = 0;
      std::memcpy(&number, first, sizeof number);
      position += 2;
      return Item::of(number);
    }
    const std::size_t size = *first;
    position += 1 + divide_up(size, kWord);
    if (position > entries.size()) damaged();
    return Item::of(std::string_view(reinterpret_cast<const char*>(first + 1), size));
  }

  [[nodiscard]] std::uint64_t hash_of(const Item& key) const {
    return hash_bytes(text_keys ? std::as_bytes(std::span(key.text())) : std::as_bytes(std::span(&key.number, 1)));
  }

  [[nodiscard]] const schema::TableSlot& home(std::uint64_t hash) const {
    return slots[schema::home_slot(hash, slots.size())];
  }

  [[nodiscard]] Item find(const Item& key, std::uint64_t hash, const Item& otherwise) const {
    const schema::TableSlot* next = &home(hash);
    for (std::size_t probes = 0; probes < schema::kMaxProbes; ++probes) {
      const schema::TableSlot slot = *next;
      if (slot.entry == 0) break;
      if (++next == slots.data() + slots.size()) next = slots.data();
      if (slot.tag != schema::tag_of(hash)) continue;
      std::size_t position = slot.entry - 1;
      const Item found = read(position, text_keys);
      if (text_keys ? same_text(found.text(), key.text()) : found.number == key.number)
        return read(position, text_values);
    }
    return otherwise;
  }

  /// In a large table each key misses the cache twice, so a group of keys asks for its memory together.
  void find_all(const ItemRuns& runs, std::span<Item> results) const {
    constexpr std::size_t kGroup = 32;
    std::array<std::uint64_t, kGroup> hashes{};
    for (std::size_t first = 0; first < results.size(); first += kGroup) {
      const std::size_t count = std::min(kGroup, results.size() - first);
      for (std::size_t i = 0; i < count; ++i) {
        hashes[i] = hash_of(runs[0][first + i]);
        __builtin_prefetch(&home(hashes[i]));
      }
      for (std::size_t i = 0; i < count; ++i) {
        __builtin_prefetch(entries.data() + std::min<std::size_t>(home(hashes[i]).entry, entries.size()));
      }
      for (std::size_t i = 0; i < count; ++i)
        results[first + i] = find(runs[0][first + i], hashes[i], runs[1][first + i]);
    }
  }

  std::span<const schema::TableSlot> slots;
  std::span<const std::uint32_t> entries;
  bool text_keys;
  bool text_values;
};

PlannedValue table_part(Planner& planner, std::size_t position, int rank) {
  planner.require(planner.is_constant(position) && planner.is_int(position), "its table must be constant ints");
  planner.require_rank(planner.shape(position), rank, rank, "a part of its table");
  return planner.stored(position);
}

}  // namespace

void plan(Planner& planner, const schema::Lookup& /*lookup*/) {
  const ItemType keys = item_type(planner, 0);
  const ItemType values = item_type(planner, 1);
  planner.require(keys != ItemType::truth && values != ItemType::truth, "its keys and values cannot be floats");
  if (planner.shape(1).rank() > 0) planner.require_shape(planner.shape(1), planner.shape(0), "the defaults");
  const PlannedValue slots = table_part(planner, 2, 2);
  const PlannedValue entries = table_part(planner, 3, 1);
  planner.require_shape(slots.shape, {slots.shape[0], 2}, "the slots");
  const auto find_all = [=](const StepContext& context, const ItemRuns& runs, std::span<Item> results) {
    const MappedTable table{std::span(context.data<const schema::TableSlot>(slots.buffer), slots.shape[0]),
                            std::span(context.data<const std::uint32_t>(entries.buffer), entries.shape[0]),
                            keys == ItemType::string, values == ItemType::string};
    table.find_all(runs, results);
  };
  map_items(planner, 2, values, find_all);
}

Followed follow(Tracer& tracer, const schema::Lookup& /*lookup*/) {
  const Trace keys = tracer.trace(0);
  return follow_if(tracer.trace(1) == keys || tracer.shape(1).rank() == 0, keys);
}

}  // namespace weightmap::executor
