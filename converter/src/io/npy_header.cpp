#include "converter/src/io/npy_header.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>

#include "runtime/src/base/message.h"
#include "runtime/src/base/sizes.h"
#include "schema/limits.h"

namespace weightmap::converter {
namespace {

constexpr std::size_t kLongestNpyHeader = 1 << 20;  // NumPy itself stops at 10,000 bytes.
constexpr std::size_t kDataAlignment = 64;

// NumPy has no bfloat16; it saves that of ml_dtypes as two opaque bytes, and so do we.
constexpr std::array<std::pair<DType, std::string_view>, 15> kTypeCodes = {{
    {DType::f32, "f4"},
    {DType::f64, "f8"},
    {DType::f16, "f2"},
    {DType::bf16, "V2"},
    {DType::i8, "i1"},
    {DType::i16, "i2"},
    {DType::i32, "i4"},
    {DType::i64, "i8"},
    {DType::u8, "u1"},
    {DType::u16, "u2"},
    {DType::u32, "u4"},
    {DType::u64, "u8"},
    {DType::boolean, "b1"},
    {DType::c64, "c8"},
    {DType::c128, "c16"},
}};

// The Python literal {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
class DictionaryParser {
 public:
  DictionaryParser(std::string_view text, std::string_view where) : text_(text), where_(where) {}

  void parse(NpyHeader& header) {
    unsigned seen = 0;
    expect("{");
    while (!accept("}")) {
      const std::string_view key = string();
      expect(":");
      if (key == "descr") {
        header.description = accept("[") ? skip_fields() : string();
        seen |= 1;
      } else if (key == "fortran_order") {
        header.fortran_order = accept("True");
        if (!header.fortran_order) expect("False");
        seen |= 2;
      } else if (key == "shape") {
        header.shape = shape();
        seen |= 4;
      } else {
        fail_expecting("descr, fortran_order or shape");
      }
      if (!accept(",") && !text_.starts_with('}')) fail_expecting("a comma");
    }
    if (seen != 7) fail_expecting("descr, fortran_order and shape");
  }

 private:
  [[noreturn]] void fail_expecting(std::string_view expected) const {
    fail(ErrorCode::damaged, where_, ": the .npy header is damaged: expected ", expected, " at ",
         quote(text_.substr(0, 20)));
  }

  bool accept(std::string_view token) {
    text_.remove_prefix(std::min(text_.find_first_not_of(" \t\r\n"), text_.size()));
    if (!text_.starts_with(token)) return false;
    text_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail_expecting(token);
  }

  std::string_view string() {
    const char mark = accept("'") ? '\'' : accept("\"") ? '"' : '\0';
    const std::size_t end = text_.find(mark);
    if (mark == '\0' || end == std::string_view::npos) fail_expecting("a string");
    const std::string_view value = text_.substr(0, end);
    text_.remove_prefix(end + 1);
    return value;
  }

  std::string_view skip_fields() {
    for (std::size_t depth = 1; depth > 0;) {
      if (accept("[")) {
        ++depth;
      } else if (accept("]")) {
        --depth;
      } else if (text_.empty() || text_[0] == '\'' || text_[0] == '"') {
        string();
      } else {
        text_.remove_prefix(1);
      }
    }
    return "records";
  }

  std::vector<std::int64_t> shape() {
    std::vector<std::int64_t> lengths;
    expect("(");
    while (!accept(")")) {
      std::int64_t length = 0;
      const auto [end, error] = std::from_chars(text_.data(), text_.data() + text_.size(), length);
      if (error != std::errc{} || length < 0) fail_expecting("a length");
      if (lengths.size() == schema::kMaxRank) {
        fail(ErrorCode::limit_exceeded, where_, ": has more than ", schema::kMaxRank, " axes");
      }
      lengths.push_back(length);
      text_.remove_prefix(static_cast<std::size_t>(end - text_.data()));
      accept("L");  // Python 2's long.
      if (!accept(",") && !text_.starts_with(')')) fail_expecting("a comma");
    }
    return lengths;
  }

  std::string_view text_;
  std::string_view where_;
};

void interpret(NpyHeader& header) {
  std::string_view code = header.description;
  header.big_endian = code.starts_with('>');
  if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
  for (const auto& [dtype, known] : kTypeCodes) {
    if (code == known) header.dtype = dtype;
  }
  if (header.dtype) header.cell_size = dtype_size(*header.dtype);
  if (code.starts_with('U') || code.starts_with('S')) {
    std::uint32_t width = 0;
    const char* end = code.data() + code.size();
    header.code_points = code[0] == 'U';
    if (std::from_chars(code.data() + 1, end, width).ptr == end) {
      header.cell_size = std::size_t{width} * (header.code_points ? 4 : 1);
    }
  }
  const auto long_axes = std::count_if(header.shape.begin(), header.shape.end(), [](auto size) { return size != 1; });
  header.fortran_order = header.fortran_order && long_axes > 1;
}

}  // namespace

NpyHeader read_npy_header(const std::function<void(std::span<std::byte>)>& read, std::uint64_t file_size,
                          std::string_view where) {
  NpyHeader header;
  const auto next = [&](std::size_t count) {
    if (!range_fits(header.data_offset, count, file_size)) {
      fail(ErrorCode::damaged, where, file_size == 0 ? ": is empty" : ": is too short to be a .npy array");
    }
    std::string text(count, '\0');
    read(std::as_writable_bytes(std::span(text)));
    header.data_offset += count;
    return text;
  };
  const std::string start = next(kNpyMagic.size() + 2);
  if (!start.starts_with(kNpyMagic)) {
    fail(ErrorCode::damaged, where, ": expected a .npy array as numpy.save writes it, found ", quote(start), "...");
  }
  const int version = static_cast<unsigned char>(start[kNpyMagic.size()]);
  if (version < 1 || version > 3) {
    fail(ErrorCode::unsupported, where, ": has .npy format version ", version, "; expected 1, 2 or 3");
  }
  std::uint32_t length = 0;
  const std::string length_bytes = next(version == 1 ? 2 : 4);
  std::memcpy(&length, length_bytes.data(), length_bytes.size());
  if (length > kLongestNpyHeader) {
    fail(ErrorCode::limit_exceeded, where, ": the .npy header has ", length, " bytes; the limit is ",
         kLongestNpyHeader);
  }
  DictionaryParser(next(length), where).parse(header);
  interpret(header);
  if (header.cell_size == 0) return header;

  const auto size = byte_size(header.shape, header.cell_size);
  if (!size || !range_fits(header.data_offset, *size, file_size)) {
    fail(ErrorCode::damaged, where, ": is cut off: ", file_size - header.data_offset, " bytes are too few for ",
         header.dtype.value_or(DType::string), ' ', shape_text(header.shape));
  }
  header.data_size = *size;
  return header;
}

std::string make_npy_header(DType dtype, std::span<const std::int64_t> shape) {
  const auto* entry = std::find_if(kTypeCodes.begin(), kTypeCodes.end(), [&](auto& row) { return row.first == dtype; });
  if (entry == kTypeCodes.end()) fail(ErrorCode::unsupported, "a .npy array cannot hold the dtype ", dtype);
  return make_npy_header(concat(dtype_size(dtype) == 1 ? '|' : '<', entry->second), shape);
}

std::string make_npy_header(std::string_view description, std::span<const std::int64_t> shape) {
  std::string dictionary =
      concat("{'descr': '", description, "', 'fortran_order': False, 'shape': ", shape_text(shape), ", }");
  const std::size_t prefix = kNpyMagic.size() + 4;
  const std::size_t length = round_up(prefix + dictionary.size() + 1, kDataAlignment) - prefix;
  dictionary.resize(length - 1, ' ');
  return concat(kNpyMagic, '\1', '\0', static_cast<char>(length & 255), static_cast<char>(length >> 8), dictionary,
                '\n');
}

void swap_byte_order(DType dtype, std::span<std::byte> elements) {
  const std::size_t width = dtype_size(dtype) / (dtype == DType::c64 || dtype == DType::c128 ? 2 : 1);
  for (std::size_t start = 0; start + width <= elements.size(); start += width) {
    std::reverse(elements.data() + start, elements.data() + start + width);
  }
}

std::vector<std::byte> from_fortran_order(std::span<const std::byte> bytes, std::span<const std::int64_t> shape,
                                          std::size_t element_size, const std::function<void()>& keep_alive) {
  constexpr std::size_t kBytesBetweenCalls = std::size_t{1} << 20;
  std::vector<std::byte> result(bytes.size());
  std::vector<std::size_t> strides;
  std::size_t stride = element_size;
  for (const std::int64_t length : shape) {
    strides.push_back(stride);
    stride *= static_cast<std::size_t>(length);
  }
  std::vector<std::int64_t> index(shape.size());
  std::size_t from = 0;
  for (std::size_t to = 0; to < result.size(); to += element_size) {
    if (to % kBytesBetweenCalls == 0) keep_alive();
    std::memcpy(&result[to], &bytes[from], element_size);
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      from += strides[axis];
      if (++index[axis] < shape[axis]) break;
      from -= strides[axis] * static_cast<std::size_t>(shape[axis]);
      index[axis] = 0;
    }
  }
  return result;
}

}  // namespace weightmap::converter
