// Literal, EditText, AsString and Join.
#include <charconv>
#include <cstring>

#include "runtime/src/operations/ascii.h"
#include "runtime/src/operations/items.h"
#include "runtime/src/operations/operations.h"

namespace weightmap::executor {
namespace {

/// Changes the case of the 26 letters from `kFirst` on.
template <char kFirst>
std::string_view with_other_case(Arena& arena, const Item& item) {
  const std::string_view text = item.text();
  const std::span<char> changed = arena.allocate<char>(text.size());
  std::ranges::transform(text, changed.data(), [](char byte) {
    return static_cast<char>(byte ^ (static_cast<unsigned char>(byte - kFirst) < 26 ? 0x20 : 0));
  });
  return {changed.data(), changed.size()};
}

std::string_view stripped(Arena& /*arena*/, const Item& item) {
  std::string_view text = without_leading_whitespace(item.text());
  while (!text.empty() && is_whitespace(text.back())) text.remove_suffix(1);
  return text;
}

std::string_view decimal_digits(Arena& arena, const Item& item) {
  constexpr std::size_t kMostDigits = 20;  // With the sign.
  const std::span<char> room = arena.allocate<char>(kMostDigits);
  const std::size_t size = std::to_chars(room.data(), room.data() + room.size(), item.number).ptr - room.data();
  return {arena.shrink(room, size).data(), size};
}

Item literal_string(std::span<const std::uint8_t> bytes, std::span<const std::uint32_t> ends, std::size_t position) {
  const std::size_t start = position == 0 ? 0 : ends[position - 1];
  const std::size_t end = ends[position];
  if (start > end || end > bytes.size()) fail(ErrorCode::damaged, "its strings are damaged");
  return Item::of(std::string_view(reinterpret_cast<const char*>(bytes.data()) + start, end - start));
}

Item literal_long(std::span<const std::uint8_t> bytes, std::size_t position) {
  std::int64_t number = 0;
  std::memcpy(&number, bytes.data() + position * sizeof number, sizeof number);
  return Item::of(number);
}

}  // namespace

void plan(Planner& planner, const schema::Literal& literal) {
  planner.require(literal.shape()->size() <= kAnyRank, "it has more than ", kAnyRank, " axes");
  const auto bytes = graph::span_of(literal.bytes());
  const auto ends = graph::span_of(literal.ends());
  const PlannedValue y = planner.output(to_shape(graph::span_of(literal.shape())), DType::i32,
                                        ends.empty() ? Handles::longs : Handles::strings);
  const auto count = static_cast<std::size_t>(y.shape.count());
  planner.require(ends.empty() ? bytes.size() == count * sizeof(std::int64_t) : ends.size() == count,
                  "its elements do not make shape ", shape_text(y.shape));
  planner.add_step({y.buffer}, y, {}, [=](const StepContext& context) {
    for (std::size_t i = 0; i < count; ++i) {
      const Item item = ends.empty() ? literal_long(bytes, i) : literal_string(bytes, ends, i);
      context.arena.add({&item, 1}, context.data<Handle>(y.buffer) + i);
    }
  });
}

Followed follow(Tracer& /*tracer*/, const schema::Literal& /*literal*/) { return Trace{}; }

void plan(Planner& planner, const schema::EditText& edit) {
  require_items(planner, 0, ItemType::string);
  const auto function = edit.function() == schema::TextFunction::lower   ? with_other_case<'A'>
                        : edit.function() == schema::TextFunction::upper ? with_other_case<'a'>
                                                                         : stripped;
  map_items(planner, 1, ItemType::string, for_each_item(function));
}

Followed follow(Tracer& tracer, const schema::EditText& /*edit*/) { return tracer.trace(0); }

void plan(Planner& planner, const schema::AsString& /*as_string*/) {
  require_items(planner, 0, ItemType::integer);
  map_items(planner, 1, ItemType::string, for_each_item(decimal_digits));
}

Followed follow(Tracer& tracer, const schema::AsString& /*as_string*/) { return tracer.trace(0); }

void plan(Planner& planner, const schema::Join& join) {
  require_items(planner, 0, ItemType::string);
  require_items(planner, 1, ItemType::string);
  map_items(planner, 2, ItemType::string,
            [separator = pattern_of(planner, join.separator())](const StepContext& context, const ItemRuns& runs,
                                                                std::span<Item> results) {
              for (std::size_t i = 0; i < results.size(); ++i) {
                results[i] = Item::of(joined_text(context.arena, std::array{runs[0][i], runs[1][i]}, separator));
              }
            });
}

Followed follow(Tracer& tracer, const schema::Join& /*join*/) { return tracer.broadcast(); }

}  // namespace weightmap::executor
