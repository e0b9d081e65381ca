#include "converter/src/readers/tensorflow/data_type.h"

#include <iterator>

#include "runtime/src/base/message.h"

namespace weightmap::converter::tensorflow {
namespace {

struct DataType {
  std::string_view name;
  std::optional<DType> dtype;
};

// By number, as in tensorflow/core/framework/types.proto.
constexpr DataType kDataTypes[] = {
    {"DT_INVALID"},
    {"DT_FLOAT", DType::f32},
    {"DT_DOUBLE", DType::f64},
    {"DT_INT32", DType::i32},
    {"DT_UINT8", DType::u8},
    {"DT_INT16", DType::i16},
    {"DT_INT8", DType::i8},
    {"DT_STRING"},
    {"DT_COMPLEX64", DType::c64},
    {"DT_INT64", DType::i64},
    {"DT_BOOL", DType::boolean},
    {"DT_QINT8", DType::i8},
    {"DT_QUINT8", DType::u8},
    {"DT_QINT32", DType::i32},
    {"DT_BFLOAT16", DType::bf16},
    {"DT_QINT16", DType::i16},
    {"DT_QUINT16", DType::u16},
    {"DT_UINT16", DType::u16},
    {"DT_COMPLEX128", DType::c128},
    {"DT_HALF", DType::f16},
    {"DT_RESOURCE"},
    {"DT_VARIANT"},
    {"DT_UINT32", DType::u32},
    {"DT_UINT64", DType::u64},
    {"DT_FLOAT8_E5M2"},
    {"DT_FLOAT8_E4M3FN"},
    {"DT_FLOAT8_E4M3FNUZ"},
    {"DT_FLOAT8_E4M3B11FNUZ"},
    {"DT_FLOAT8_E5M2FNUZ"},
    {"DT_INT4"},
    {"DT_UINT4"},
};

}  // namespace

std::optional<DType> container_dtype(std::uint64_t data_type) {
  return data_type < std::size(kDataTypes) ? kDataTypes[data_type].dtype : std::nullopt;
}

std::uint64_t data_type_named(std::string_view name) {
  constexpr std::string_view kReference = "_REF";
  const std::uint64_t offset = name.ends_with(kReference) ? kReferenceOffset : 0;
  if (offset != 0) name.remove_suffix(kReference.size());
  for (std::size_t number = 0; number < std::size(kDataTypes); ++number) {
    if (kDataTypes[number].name == name) return number + offset;
  }
  return 0;
}

std::string data_type_name(std::uint64_t data_type) {
  if (data_type >= std::size(kDataTypes)) return concat("TensorFlow data type ", data_type);
  const auto& [name, dtype] = kDataTypes[data_type];
  if (dtype && !is_quantised(data_type)) return std::string(dtype_name(*dtype));
  std::string type(name.substr(3));
  for (char& letter : type) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return type;
}

bool is_quantised(std::uint64_t data_type) {
  return data_type < std::size(kDataTypes) && kDataTypes[data_type].name.starts_with("DT_Q");
}

std::string skipped_tensor(std::string_view name, std::uint64_t data_type) {
  return concat(name, " (", data_type_name(data_type), ")");
}

}  // namespace weightmap::converter::tensorflow
