#include "tools/cli/server/protocol/reply_writer.h"

#include <array>
#include <charconv>
#include <cmath>
#include <type_traits>

#include "runtime/src/base/half.h"
#include "runtime/src/base/utf8.h"
#include "runtime/src/base/visit_dtype.h"
#include "tools/cli/server/http/message.h"
#include "tools/cli/server/protocol/encodings.h"

namespace weightmap::server {
namespace {

bool is_valid_utf8(std::string_view text) {
  while (!text.empty()) {
    const Utf8Sequence sequence = read_utf8(text);
    if (!sequence.is_valid()) return false;
    text.remove_prefix(sequence.length);
  }
  return true;
}

}  // namespace

std::size_t element_count(std::span<const std::int64_t> shape) {
  std::size_t count = 1;
  for (const std::int64_t length : shape) count *= static_cast<std::size_t>(length);
  return count;
}

void ReplyWriter::check_room(std::size_t more) const {
  if (text_.size() + more <= max_bytes_) return;
  refuse(Status::too_large, "a response may have ", max_bytes_,
         " bytes; send fewer examples, or start the server with a larger --max-response");
}

ReplyWriter& ReplyWriter::string(std::string_view text) {
  constexpr std::string_view kHexadecimal = "0123456789abcdef";
  text_ += '"';
  while (!text.empty()) {
    const Utf8Sequence sequence = read_utf8(text);
    if (!sequence.is_valid()) {
      text_ += "\\ufffd";
    } else if (sequence.code_point < 0x20) {
      text_ += {'\\', 'u', '0', '0', kHexadecimal[sequence.code_point >> 4], kHexadecimal[sequence.code_point & 15]};
    } else {
      if (text[0] == '"' || text[0] == '\\') text_ += '\\';
      text_ += text.substr(0, sequence.length);
    }
    text.remove_prefix(sequence.length);
  }
  text_ += '"';
  return *this;
}

template <typename T>
void ReplyWriter::number(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    if (!std::isfinite(value)) {
      text_ += std::isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity";
      return;
    }
  }
  std::array<char, 32> digits;
  const char* const end = std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr;
  const std::string_view shortest(digits.data(), static_cast<std::size_t>(end - digits.data()));
  text_ += shortest;
  // So that clients read a whole float as a float.
  if (std::is_floating_point_v<T> && shortest.find_first_of(".e") == std::string_view::npos) text_ += ".0";
}

void ReplyWriter::string_element(std::string_view bytes, StringForm form) {
  check_room(bytes.size());
  if (form != StringForm::base64 && is_valid_utf8(bytes)) {
    string(bytes);
  } else if (form == StringForm::text) {
    bad_request("an output holds bytes that are not UTF-8, which JSON cannot carry; ask for it with binary_data");
  } else {
    raw(R"({"b64":")").raw(to_base64(bytes)).raw("\"}");
  }
}

void ReplyWriter::elements(const ArrayView& array, std::size_t first, std::size_t count, StringForm form) {
  const auto each = [&]<typename T>(T, const auto& write) {
    const T* const all = reinterpret_cast<const T*>(array.bytes().data());
    for (std::size_t i = first; i < first + count; ++i) {
      if (i > first) text_ += ',';
      write(all[i]);
      check_room();
    }
  };
  if (array.dtype() == DType::string) {
    return each(std::string_view(), [&](std::string_view bytes) { string_element(bytes, form); });
  }
  if (array.dtype() == DType::boolean) {
    return each(std::uint8_t(), [&](std::uint8_t flag) { text_ += flag != 0 ? "true" : "false"; });
  }
  visit_dtype(array.dtype(), [&]<typename T>(T type) {
    each(type, [&](T value) {
      if constexpr (std::is_enum_v<T>) {
        number(to_float(value));
      } else {
        number(value);
      }
    });
  });
}

void ReplyWriter::nested(const ArrayView& array, std::span<const std::int64_t> shape, std::size_t first,
                         StringForm form) {
  if (shape.empty()) return elements(array, first, 1, form);
  check_room();  // Empty lists take room too.
  text_ += '[';
  if (shape.size() == 1) {
    elements(array, first, element_count(shape), form);
  } else {
    const std::size_t stride = element_count(shape.subspan(1));
    for (std::size_t i = 0; std::cmp_less(i, shape[0]); ++i) {
      if (i > 0) text_ += ',';
      nested(array, shape.subspan(1), first + i * stride, form);
    }
  }
  text_ += ']';
}

std::size_t ReplyWriter::binary_size(const ArrayView& array) {
  if (array.dtype() != DType::string) return array.bytes().size();
  std::size_t size = 0;
  for (const std::string_view bytes : array.values<std::string_view>()) size += sizeof(std::uint32_t) + bytes.size();
  return size;
}

void ReplyWriter::binary(const ArrayView& array) {
  check_room(binary_size(array));
  if (array.dtype() != DType::string) {
    if (!array.bytes().empty()) text_.append(reinterpret_cast<const char*>(array.bytes().data()), array.bytes().size());
    return;
  }
  for (const std::string_view bytes : array.values<std::string_view>()) {
    const auto size = static_cast<std::uint32_t>(bytes.size());
    text_.append(reinterpret_cast<const char*>(&size), sizeof size).append(bytes);
  }
}

}  // namespace weightmap::server
