#include <weightmap/dtype.h>

#include <array>

namespace weightmap {
namespace {

struct DTypeFacts {
  std::string_view name;
  std::size_t size;
};

constexpr std::array<DTypeFacts, 15> kFacts = {{
    {"float32", 4},
    {"float64", 8},
    {"float16", 2},
    {"bfloat16", 2},
    {"int8", 1},
    {"int16", 2},
    {"int32", 4},
    {"int64", 8},
    {"uint8", 1},
    {"uint16", 2},
    {"uint32", 4},
    {"uint64", 8},
    {"bool", 1},
    {"complex64", 8},
    {"complex128", 16},
}};

DTypeFacts facts(DType dtype) {
  const auto position = static_cast<std::size_t>(dtype);
  return position < kFacts.size() ? kFacts[position] : DTypeFacts{"unknown", 0};
}

}  // namespace

std::size_t dtype_size(DType dtype) noexcept { return facts(dtype).size; }

std::string_view dtype_name(DType dtype) noexcept { return facts(dtype).name; }

}  // namespace weightmap
