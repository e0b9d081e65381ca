// Walking a protobuf message whose fields may have any wire type.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace weightmap::converter::tensorflow {

/// A cursor over fields. Throws `ParseError` where protozero itself would only assert.
class Fields {
 public:
  enum class Wire { varint, fixed64, bytes, fixed32 };

  explicit Fields(std::string_view message) : rest_(message) {}

  bool next();
  /// Moves to the next field with this number.
  bool next(std::uint32_t number);

  [[nodiscard]] std::uint32_t number() const { return number_; }
  [[nodiscard]] Wire wire() const { return wire_; }

  [[nodiscard]] std::string_view bytes() const;
  [[nodiscard]] std::uint64_t scalar(Wire wire) const;
  [[nodiscard]] std::uint64_t varint() const { return scalar(Wire::varint); }
  [[nodiscard]] std::int64_t integer() const { return static_cast<std::int64_t>(varint()); }

 private:
  void expect(Wire wire) const;

  std::string_view rest_;
  std::uint32_t number_ = 0;
  Wire wire_ = Wire::varint;
  std::uint64_t scalar_ = 0;
  std::string_view bytes_;
};

/// A singular string or message field; empty if absent.
std::string_view bytes_field(std::string_view message, std::uint32_t number);

/// A singular integer field; 0 if absent.
std::uint64_t varint_field(std::string_view message, std::uint32_t number);

std::vector<std::string_view> repeated_bytes(std::string_view message, std::uint32_t number);

/// Packed or not.
std::vector<std::uint64_t> repeated_varints(std::string_view message, std::uint32_t number);

/// Removes a varint from the front of `bytes`.
std::uint64_t take_varint(std::string_view& bytes);

}  // namespace weightmap::converter::tensorflow
