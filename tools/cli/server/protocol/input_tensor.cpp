#include "tools/cli/server/protocol/input_tensor.h"

#include <charconv>
#include <cmath>
#include <cstring>
#include <type_traits>
#include <utility>

#include "converter/src/io/decimal.h"
#include "runtime/src/base/sizes.h"
#include "runtime/src/base/visit_dtype.h"
#include "tools/cli/server/http/message.h"
#include "tools/cli/server/protocol/encodings.h"

namespace weightmap::server {
namespace {

std::optional<double> read_double(std::string_view text) {
#ifdef __cpp_lib_to_chars  // Several times faster, where the library has it.
  double number = 0;
  const char* const end = text.data() + text.size();
  const std::from_chars_result read = std::from_chars(text.data(), end, number);
  if (read.ec == std::errc() && read.ptr == end) return number;
#endif
  return converter::parse_double(text);
}

template <typename T>
void append_bytes_of(std::vector<std::byte>& bytes, const T& element) {
  bytes.resize(bytes.size() + sizeof element);
  std::memcpy(bytes.data() + bytes.size() - sizeof element, &element, sizeof element);
}

}  // namespace

bool is_base64_object(JsonValue value) {
  if (!value.is(JsonKind::object) || value.size() != 1) return false;
  const std::optional<JsonValue> text = value.find("b64");
  return text && text->is(JsonKind::string);
}

Lengths nested_shape(JsonValue value) {
  Lengths shape;
  for (; value.is(JsonKind::array); value = value.first()) {
    shape.push_back(static_cast<std::int64_t>(value.size()));
    if (value.size() == 0) break;
  }
  return shape;
}

template <typename... Parts>
void InputTensor::reject(const Parts&... parts) const {
  bad_request("input ", quote(name_), ": ", parts...);
}

template <typename T>
T InputTensor::element_of(JsonValue value) {
  if (value.is(JsonKind::array)) reject("its lists are ragged: expected a single value, found a list");
  if constexpr (std::is_same_v<T, bool>) {
    if (!value.is(JsonKind::yes) && !value.is(JsonKind::no)) reject("expected true or false, found ", value.describe());
    return value.is(JsonKind::yes);
  } else if constexpr (std::is_same_v<T, std::string_view>) {
    if (value.is(JsonKind::string)) return value.text();
    if (!is_base64_object(value)) reject("expected a string, found ", value.describe());
    std::optional<std::string> bytes = from_base64(value.find("b64")->text());
    if (!bytes) reject("the value of 'b64' is not Base64");
    return decoded_.emplace_back(*std::move(bytes));
  } else if constexpr (std::is_floating_point_v<T>) {
    // By way of a double, as NumPy and TensorFlow round it.
    const std::optional<double> number = value.is(JsonKind::number) ? read_double(value.text()) : std::nullopt;
    if (!number) reject("expected a number, found ", value.describe());
    const auto rounded = static_cast<T>(*number);
    if (std::isinf(rounded) && !std::isinf(*number)) reject(value.describe(), " is too large for ", dtype_);
    return rounded;
  } else {
    if (value.is(JsonKind::number)) {
      T number = 0;
      const char* const end = value.text().data() + value.size();
      const std::from_chars_result read = std::from_chars(value.text().data(), end, number);
      if (read.ec == std::errc() && read.ptr == end) return number;
    }
    reject("expected an integer that fits ", dtype_, ", found ", value.describe());
  }
}

// The type is chosen once for a whole innermost list.
void InputTensor::append_values(JsonValue list, bool is_lone) {
  const auto append_as = [&]<typename T>(T) {
    if constexpr (!std::is_enum_v<T>) {
      const std::size_t start = bytes_.size();
      bytes_.resize(start + (is_lone ? 1 : list.size()) * sizeof(T));
      std::byte* next = bytes_.data() + start;
      const auto store = [&](JsonValue value) {
        const T element = element_of<T>(value);
        std::memcpy(std::exchange(next, next + sizeof element), &element, sizeof element);
      };
      is_lone ? store(list) : list.each(store);
    }
  };
  if (dtype_ == DType::f16 || dtype_ == DType::bf16) dtype_ = DType::f32;  // In which they are computed anyway.
  if (dtype_ == DType::string) return append_as(std::string_view());
  if (dtype_ == DType::boolean) return append_as(false);
  visit_dtype(dtype_, append_as);
}

void InputTensor::append(JsonValue value, std::span<const std::int64_t> shape) {
  if (shape.empty()) return append_values(value, true);
  if (!value.is(JsonKind::array) || std::cmp_not_equal(value.size(), shape[0])) {
    reject("its lists are ragged: expected a list of ", shape[0], ", found ",
           value.is(JsonKind::array) ? concat("one of ", value.size()) : value.describe());
  }
  if (shape.size() == 1) return append_values(value, false);
  value.each([&](JsonValue element) { append(element, shape.subspan(1)); });
}

void InputTensor::assign_binary(std::string_view bytes) {
  if (dtype_ != DType::string) {
    const auto raw = std::as_bytes(std::span(bytes.data(), bytes.size()));
    return bytes_.assign(raw.begin(), raw.end());
  }
  while (!bytes.empty()) {
    std::uint32_t size = 0;
    if (bytes.size() >= sizeof size) std::memcpy(&size, bytes.data(), sizeof size);
    if (!range_fits(sizeof size, size, bytes.size())) reject("its binary data ends within a string");
    append_bytes_of(bytes_, bytes.substr(sizeof size, size));
    bytes.remove_prefix(sizeof size + size);
  }
}

void InputTensor::set_shape(Lengths shape) {
  if (shape.size() > kMaxRank) reject("a tensor may have ", kMaxRank, " axes, and this has ", shape.size());
  const std::size_t element = dtype_size(dtype_);
  if (byte_size(shape, element) != bytes_.size()) {
    reject("the shape ", shape_text(shape), " does not fit its data, which has ",
           bytes_.size() % element == 0 ? concat(bytes_.size() / element, " values") : concat(bytes_.size(), " bytes"));
  }
  // An empty batch has no data to bound its other lengths, which the planner would take at their word.
  constexpr std::uint64_t kMostValuesInAnExample = std::uint64_t{1} << 26;
  if (bytes_.empty()) {
    Lengths example = shape;
    std::erase(example, 0);
    if (byte_size(example, 1) > kMostValuesInAnExample) reject("the shape ", shape_text(shape), " is too large");
  }
  shape_ = std::move(shape);
}

ArrayView InputTensor::view() const { return {dtype_, shape_, bytes_}; }

std::vector<ArrayView> views_of(std::span<const InputTensor> tensors) {
  std::vector<ArrayView> views;
  views.reserve(tensors.size());
  for (const InputTensor& tensor : tensors) views.push_back(tensor.view());
  return views;
}

}  // namespace weightmap::server
