// A parsed request body. Numbers stay text until their tensor's dtype is known, so each is read exactly, and a value
// takes 8 bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weightmap::server {

inline constexpr std::size_t kMaxJsonBytes = (std::size_t{1} << 29) - 1;
inline constexpr std::size_t kMaxJsonDepth = 32;

enum class JsonKind { null, yes, no, number, string, array, object };

/// A list or an object is followed by what it holds, an object by keys and values in turn.
struct JsonNode {
  std::uint32_t place;  ///< Where its text starts or, for a list or an object, how many nodes it spans.
  std::uint32_t size : 29;
  std::uint32_t kind : 3;  ///< A `JsonKind`.
};

/// Valid as long as its document.
class JsonValue {
 public:
  JsonValue(const JsonNode* node, const char* text) : node_(node), text_(text) {}

  [[nodiscard]] JsonKind kind() const { return static_cast<JsonKind>(node_->kind); }
  [[nodiscard]] bool is(JsonKind wanted) const { return kind() == wanted; }
  /// The elements of a list, or the members of an object.
  [[nodiscard]] std::size_t size() const { return node_->size; }
  /// That of a number or a string.
  [[nodiscard]] std::string_view text() const { return {text_ + node_->place, node_->size}; }
  /// For a message: the start of its text, or its kind.
  [[nodiscard]] std::string describe() const;

  /// Of a list that has one.
  [[nodiscard]] JsonValue first() const { return {node_ + 1, text_}; }
  /// Nothing if it is absent or this is no object. Refuses a key that comes twice.
  [[nodiscard]] std::optional<JsonValue> find(std::string_view key) const;
  /// As `find`, but a null counts as absent, and any other kind than `wanted` is refused.
  [[nodiscard]] std::optional<JsonValue> find(std::string_view key, JsonKind wanted) const;
  [[nodiscard]] JsonValue at(std::string_view key, JsonKind wanted) const;
  /// A member that is true or false.
  [[nodiscard]] std::optional<bool> flag(std::string_view key) const;
  /// Refuses all but a whole number from 0, naming `what`.
  [[nodiscard]] std::uint64_t as_count(std::string_view what) const;

  /// Calls `visit(element)` for a list.
  template <typename Visit>
  void each(const Visit& visit) const {
    JsonValue element = first();
    for (std::size_t left = size(); left > 0; --left, element = element.next()) visit(element);
  }
  /// Calls `visit(key, value)` for an object.
  template <typename Visit>
  void each_member(const Visit& visit) const {
    JsonValue key = first();
    for (std::size_t left = size(); left > 0; --left, key = key.next().next()) visit(key.text(), key.next());
  }

 private:
  [[nodiscard]] JsonValue next() const { return {node_ + (kind() >= JsonKind::array ? node_->place : 1), text_}; }

  const JsonNode* node_;
  const char* text_;
};

class JsonDocument {
 public:
  /// Takes an object, with bare NaN and Infinity, and ignores what follows it. Throws a `Refusal` for anything else.
  explicit JsonDocument(std::string_view text);
  JsonDocument(const JsonDocument&) = delete;
  JsonDocument& operator=(const JsonDocument&) = delete;

  [[nodiscard]] JsonValue root() const { return {nodes_.data(), text_.data()}; }

 private:
  std::string text_;
  std::vector<JsonNode> nodes_;
};

}  // namespace weightmap::server
