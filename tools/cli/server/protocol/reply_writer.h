// Writing the body of a prediction. Unlike `JsonWriter` it keeps NaN and infinities, and stops at a limit.
#pragma once

#include <weightmap/array.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace weightmap::server {

/// How the elements of a string tensor are written as JSON.
enum class StringForm {
  text,            ///< One that is not UTF-8 is refused.
  text_or_base64,  ///< One that is not UTF-8 becomes {"b64": ...}.
  base64,
};

/// Whatever writes a tensor throws a `Refusal` past the limit.
class ReplyWriter {
 public:
  explicit ReplyWriter(std::size_t max_bytes) : max_bytes_(max_bytes) {}

  ReplyWriter& raw(std::string_view json) {
    text_ += json;
    return *this;
  }
  /// A byte that is not UTF-8 becomes U+FFFD.
  ReplyWriter& string(std::string_view text);

  /// The elements from `first` on, as nested lists of `shape`.
  void nested(const ArrayView& array, std::span<const std::int64_t> shape, std::size_t first, StringForm form);
  /// As the binary extension has it.
  void binary(const ArrayView& array);
  static std::size_t binary_size(const ArrayView& array);

  [[nodiscard]] std::size_t size() const { return text_.size(); }
  std::string take() { return std::move(text_); }

 private:
  void elements(const ArrayView& array, std::size_t first, std::size_t count, StringForm form);
  void string_element(std::string_view bytes, StringForm form);
  template <typename T>
  void number(T value);
  void check_room(std::size_t more = 0) const;

  std::string text_;
  std::size_t max_bytes_;
};

/// The product of the lengths.
std::size_t element_count(std::span<const std::int64_t> shape);

}  // namespace weightmap::server
