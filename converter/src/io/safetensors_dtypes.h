#pragma once

#include <weightmap/dtype.h>

#include <array>
#include <string_view>
#include <utility>

namespace weightmap::converter {

/// The dtypes that containers and safetensors share, with safetensors' names.
inline constexpr std::array<std::pair<DType, std::string_view>, 14> kSafetensorsDTypes = {{
    {DType::f32, "F32"},
    {DType::f64, "F64"},
    {DType::f16, "F16"},
    {DType::bf16, "BF16"},
    {DType::i8, "I8"},
    {DType::i16, "I16"},
    {DType::i32, "I32"},
    {DType::i64, "I64"},
    {DType::u8, "U8"},
    {DType::u16, "U16"},
    {DType::u32, "U32"},
    {DType::u64, "U64"},
    {DType::boolean, "BOOL"},
    {DType::c64, "C64"},
}};

}  // namespace weightmap::converter
