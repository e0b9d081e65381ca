#include "tools/cli/server/protocol/port_names.h"

#include <algorithm>
#include <array>

#include "tools/cli/server/http/message.h"

namespace weightmap::server {
namespace {

struct DTypeNames {
  DType dtype;
  std::string_view tensorflow;
  std::string_view open_inference;
};

constexpr std::array<DTypeNames, 14> kDTypeNames = {{
    {DType::f32, "DT_FLOAT", "FP32"},
    {DType::f64, "DT_DOUBLE", "FP64"},
    {DType::f16, "DT_HALF", "FP16"},
    {DType::bf16, "DT_BFLOAT16", "BF16"},
    {DType::i8, "DT_INT8", "INT8"},
    {DType::i16, "DT_INT16", "INT16"},
    {DType::i32, "DT_INT32", "INT32"},
    {DType::i64, "DT_INT64", "INT64"},
    {DType::u8, "DT_UINT8", "UINT8"},
    {DType::u16, "DT_UINT16", "UINT16"},
    {DType::u32, "DT_UINT32", "UINT32"},
    {DType::u64, "DT_UINT64", "UINT64"},
    {DType::boolean, "DT_BOOL", "BOOL"},
    {DType::string, "DT_STRING", "BYTES"},
}};

const DTypeNames& names_of(DType dtype) {
  const auto found =
      std::find_if(kDTypeNames.begin(), kDTypeNames.end(), [&](const DTypeNames& row) { return row.dtype == dtype; });
  if (found == kDTypeNames.end()) refuse(Status::not_implemented, "the protocol has no name for ", dtype);
  return *found;
}

}  // namespace

std::size_t port_position(std::span<const Port> ports, std::string_view name, std::string_view role) {
  const auto found =
      std::find_if(ports.begin(), ports.end(), [&](const Port& port) { return served_name(port) == name; });
  if (found == ports.end()) bad_request("the model has no ", role, ' ', quote(name), "; it has ", port_list(ports));
  return static_cast<std::size_t>(found - ports.begin());
}

std::string port_list(std::span<const Port> ports) {
  std::string list;
  for (const Port& port : ports) list += concat(list.empty() ? "" : ", ", quote(served_name(port)));
  return list.empty() ? "none" : list;
}

std::string_view tensorflow_dtype_name(DType dtype) { return names_of(dtype).tensorflow; }

std::string_view open_inference_dtype_name(DType dtype) { return names_of(dtype).open_inference; }

DType open_inference_dtype(std::string_view name) {
  std::string known;
  for (const DTypeNames& row : kDTypeNames) {
    if (row.open_inference == name) return row.dtype;
    known += concat(known.empty() ? "" : ", ", row.open_inference);
  }
  bad_request("there is no datatype ", quote(name), "; expected one of ", known);
}

}  // namespace weightmap::server
