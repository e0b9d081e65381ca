// Writing a container's tensors in other formats. Link weightmap::converter.
#pragma once

#include <weightmap/model.h>

#include <cstdint>
#include <filesystem>
#include <functional>

namespace weightmap {

/// Called on the calling thread with the bytes written so far and in all. Returning false stops the work with
/// `ErrorCode::cancelled`.
using ExportProgress = std::function<bool(std::uint64_t done, std::uint64_t total)>;

/// Each replaces `output` whole or not at all, and refuses a tensor that fails its checksum.
void export_safetensors(const Model& model, const std::filesystem::path& output, const ExportProgress& progress = {});
void export_npz(const Model& model, const std::filesystem::path& output, const ExportProgress& progress = {});

}  // namespace weightmap
