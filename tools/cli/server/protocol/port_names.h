// What the two protocols call a model's ports and their dtypes.
#pragma once

#include <weightmap/dtype.h>
#include <weightmap/graph.h>

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace weightmap::server {

/// The name in the SavedModel's signature, which its clients know, or else the model's own.
inline std::string_view served_name(const Port& port) { return port.alias.empty() ? port.name : port.alias; }

/// Refuses a name that none of the ports has. `role` is "input" or "output".
std::size_t port_position(std::span<const Port> ports, std::string_view name, std::string_view role);

/// The quoted names, for a message.
std::string port_list(std::span<const Port> ports);

std::string_view tensorflow_dtype_name(DType dtype);      ///< "DT_FLOAT".
std::string_view open_inference_dtype_name(DType dtype);  ///< "FP32".
/// Refuses an unknown name.
DType open_inference_dtype(std::string_view name);

}  // namespace weightmap::server
