// Recognises what a failed download leaves under a model's name.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

namespace weightmap {

/// How much of a file `diagnose_failed_download` looks at.
inline constexpr std::size_t kDownloadProbeSize = 512;

/// If a file that begins with `start` is empty, a Git LFS or git-annex pointer, a web page, a server's XML error
/// or macOS's `._` file: a sentence that says so and what to do, to follow "<path>: ".
[[nodiscard]] std::optional<std::string_view> diagnose_failed_download(std::span<const std::byte> start);

}  // namespace weightmap
