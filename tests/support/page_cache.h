// For tests of what is in memory.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string_view>

namespace weightmap::test {

/// Writes a file and syncs it, so that its pages can be evicted.
void write_synced(const std::filesystem::path& path, std::string_view bytes);

/// Puts a new file in the place of `path` by renaming.
void replace_file(const std::filesystem::path& path, std::string_view bytes);

/// Evicts a container. False, with a warning, on tmpfs; throws if it stays in memory anywhere else.
bool make_cold(const std::filesystem::path& path);

/// Of a container, by its owner. Asking brings in its index.
std::uint64_t cached_bytes(const std::filesystem::path& path);

/// Runs `work` in a forked child, as an unprivileged user if this is root. Returns what it throws or returns as text.
std::string as_service_user(const std::function<std::string()>& work);

/// Waits up to ten seconds for `condition`.
bool eventually(const std::function<bool()>& condition);

}  // namespace weightmap::test
