#include "converter/src/readers/hdf5/element_type.h"

#include <array>
#include <cstdint>

#include "converter/src/readers/hdf5/library.h"

namespace weightmap::converter::hdf5 {
namespace {

// Whether every bit is used, in one of the two usual byte orders.
bool is_plain(hid_t type) {
  const H5T_order_t order = H5Tget_order(type);
  return (order == H5T_ORDER_LE || order == H5T_ORDER_BE) && H5Tget_offset(type) == 0 &&
         H5Tget_precision(type) == 8 * H5Tget_size(type);
}

std::optional<ElementType> integer_type(hid_t type) {
  constexpr std::array kSigned = {DType::i8, DType::i16, DType::i32, DType::i64};
  constexpr std::array kUnsigned = {DType::u8, DType::u16, DType::u32, DType::u64};
  if (!is_plain(type)) return std::nullopt;
  for (const DType dtype : H5Tget_sign(type) == H5T_SGN_NONE ? kUnsigned : kSigned) {
    if (dtype_size(dtype) == H5Tget_size(type)) return ElementType{dtype, H5Tget_order(type) == H5T_ORDER_BE};
  }
  return std::nullopt;
}

std::optional<ElementType> float_type(hid_t type) {
  struct Form {
    DType dtype;
    std::size_t exponent_bits;
  };
  constexpr std::array<Form, 4> kForms = {{{DType::f32, 8}, {DType::f64, 11}, {DType::f16, 5}, {DType::bf16, 8}}};
  std::size_t sign_at = 0;
  std::size_t exponent_at = 0;
  std::size_t exponent_bits = 0;
  std::size_t mantissa_at = 0;
  std::size_t mantissa_bits = 0;
  if (!is_plain(type) || H5Tget_norm(type) != H5T_NORM_IMPLIED ||
      H5Tget_fields(type, &sign_at, &exponent_at, &exponent_bits, &mantissa_at, &mantissa_bits) < 0) {
    return std::nullopt;
  }
  for (const Form& form : kForms) {
    const std::size_t bits = 8 * dtype_size(form.dtype);
    if (bits == H5Tget_precision(type) && sign_at == bits - 1 && exponent_bits == form.exponent_bits &&
        mantissa_at == 0 && mantissa_bits == sign_at - exponent_bits && exponent_at == mantissa_bits &&
        H5Tget_ebias(type) == (std::size_t{1} << (exponent_bits - 1)) - 1) {
      return ElementType{form.dtype, H5Tget_order(type) == H5T_ORDER_BE};
    }
  }
  return std::nullopt;
}

// h5py stores bool as an enumeration of FALSE and TRUE. Any other enumeration is its integers.
std::optional<ElementType> enumeration_type(hid_t type) {
  const Handle base(H5Tget_super(type));
  if (H5Tget_size(base) != H5Tget_size(type)) return std::nullopt;
  const auto has_member = [&](const char* name, std::uint8_t expected) {
    std::uint8_t value = 0;
    return H5Tenum_valueof(type, name, &value) >= 0 && value == expected;
  };
  if (H5Tget_size(type) == 1 && H5Tget_nmembers(type) == 2 && has_member("FALSE", 0) && has_member("TRUE", 1)) {
    return ElementType{DType::boolean};
  }
  return integer_type(base);
}

std::optional<ElementType> complex_of(hid_t type, hid_t part_type) {
  const auto part = H5Tget_class(part_type) == H5T_FLOAT ? float_type(part_type) : std::nullopt;
  if (!part || dtype_size(part->dtype) < 4 || H5Tget_size(type) != 2 * dtype_size(part->dtype)) return std::nullopt;
  return ElementType{part->dtype == DType::f32 ? DType::c64 : DType::c128, part->big_endian};
}

// h5py stores a complex number as a record of "r" and "i".
std::optional<ElementType> record_type(hid_t type) {
  if (H5Tget_nmembers(type) != 2 || H5Tget_member_index(type, "r") != 0 || H5Tget_member_index(type, "i") != 1) {
    return std::nullopt;
  }
  const Handle real(H5Tget_member_type(type, 0));
  const Handle imaginary(H5Tget_member_type(type, 1));
  if (H5Tequal(real, imaginary) <= 0 || H5Tget_member_offset(type, 0) != 0 ||
      H5Tget_member_offset(type, 1) != H5Tget_size(real)) {
    return std::nullopt;
  }
  return complex_of(type, real);
}

}  // namespace

std::optional<ElementType> element_type(hid_t type) {
  switch (H5Tget_class(type)) {
    case H5T_INTEGER:
      return integer_type(type);
    case H5T_FLOAT:
      return float_type(type);
    case H5T_ENUM:
      return enumeration_type(type);
    case H5T_COMPOUND:
      return record_type(type);
#if H5_VERSION_GE(2, 0, 0)
    case H5T_COMPLEX:
      return complex_of(type, Handle(H5Tget_super(type)));
#endif
    case H5T_OPAQUE:
      if (H5Tget_size(type) == 2) return ElementType{.dtype = DType::bf16, .opaque = true};
      return std::nullopt;
    default:
      return std::nullopt;
  }
}

std::string_view describe_other_type(hid_t type) {
  switch (H5Tget_class(type)) {
    case H5T_STRING:
      return "text";
    case H5T_COMPOUND:
      return "records";
    case H5T_INTEGER:
    case H5T_FLOAT:
      return "numbers of an unusual width";
    case H5T_VLEN:
    case H5T_ARRAY:
      return "nested arrays";
    default:
      return "not numeric";
  }
}

}  // namespace weightmap::converter::hdf5
