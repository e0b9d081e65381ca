// Replace.
#include "runtime/src/base/utf8.h"
#include "runtime/src/operations/items.h"
#include "runtime/src/operations/operations.h"

namespace weightmap::executor {
namespace {

class CharacterSet {
 public:
  CharacterSet(const Planner& planner, std::span<const std::uint32_t> ranges) : ranges_(ranges) {
    planner.require(
        ranges.size() % 2 == 0 && ranges.size() <= schema::kMaxPatternSize && std::ranges::is_sorted(ranges),
        "its ranges of characters are not in order, or too many");
    for (std::uint32_t point = 0; point < kFirstBeyondAscii; ++point) ascii_[point] = has(point);
    only_ascii_ = ranges.empty() || ranges.back() < kFirstBeyondAscii;
    all_beyond_ascii_ =
        !only_ascii_ && ranges.back() >= kLastCodePoint && ranges[ranges.size() - 2] <= kFirstBeyondAscii;
  }

  [[nodiscard]] bool only_ascii() const { return only_ascii_; }
  [[nodiscard]] bool has_ascii(char byte) const { return ascii_[static_cast<unsigned char>(byte)]; }

  /// The length of the member that `text` starts with, or 0.
  [[nodiscard]] std::size_t match(std::string_view text) const {
    if (text.empty()) return 0;
    if (only_ascii_ || static_cast<unsigned char>(text.front()) < kFirstBeyondAscii)
      return has_ascii(text.front()) ? 1 : 0;
    const Utf8Sequence sequence = read_utf8(text);
    const bool found = sequence.complete && (all_beyond_ascii_ || (sequence.in_range && has(sequence.code_point)));
    return found ? sequence.length : 0;
  }

 private:
  static constexpr std::uint32_t kFirstBeyondAscii = 0x80;

  [[nodiscard]] bool has(std::uint32_t point) const {
    const auto bound = std::ranges::lower_bound(ranges_, point);
    return bound != ranges_.end() && (*bound == point || (bound - ranges_.begin()) % 2 == 1);
  }

  std::span<const std::uint32_t> ranges_;
  std::array<bool, 256> ascii_{};
  bool only_ascii_ = true;
  bool all_beyond_ascii_ = false;
};

/// Keras's standardisation. Without a branch on each byte, it is several times as fast as `Replacer`.
std::string_view without_ascii(Arena& arena, std::string_view text, const CharacterSet& characters) {
  const std::span<char> room = arena.allocate<char>(text.size());
  std::size_t size = 0;
  for (const char byte : text) {
    room[size] = byte;
    size += characters.has_ascii(byte) ? 0 : 1;
  }
  return {arena.shrink(room, size).data(), size};
}

struct Replacer {
  /// The first match in `text`, or an empty one at its end.
  [[nodiscard]] std::string_view find(std::string_view text) const {
    if (!literal.empty()) return text.substr(std::min(text.find(literal), text.size()), literal.size());
    while (!text.empty() && characters.match(text) == 0) text.remove_prefix(1);
    std::size_t size = characters.match(text);
    for (std::size_t next = size; runs && next > 0; size += next) next = characters.match(text.substr(size));
    return text.substr(0, size);
  }

  std::string_view operator()(Arena& arena, const Item& item) const {
    std::string_view text = item.text();
    if (literal.empty() && characters.only_ascii() && before.empty() && !keep && after.empty()) {
      return without_ascii(arena, text, characters);
    }
    std::string_view match = find(text);
    if (match.empty()) return text;
    GrowingList<char> result(arena, text.size());
    for (; !match.empty(); match = find(text)) {
      const std::size_t start = match.data() - text.data();
      for (const std::string_view part : {text.substr(0, start), before, keep ? match : "", after}) result.append(part);
      text.remove_prefix(start + match.size());
    }
    result.append(text);
    return {result.finish().data(), result.size()};
  }

  std::string_view literal;
  CharacterSet characters;
  bool runs;
  std::string_view before;
  bool keep;
  std::string_view after;
};

}  // namespace

void plan(Planner& planner, const schema::Replace& replace) {
  require_items(planner, 0, ItemType::string);
  const Replacer replacer{pattern_of(planner, replace.literal()),
                          CharacterSet(planner, graph::span_of(replace.ranges())),
                          replace.runs(),
                          pattern_of(planner, replace.before()),
                          replace.keep(),
                          pattern_of(planner, replace.after())};
  map_items(planner, 1, ItemType::string, for_each_item(replacer));
}

Followed follow(Tracer& tracer, const schema::Replace& /*replace*/) { return tracer.trace(0); }

}  // namespace weightmap::executor
