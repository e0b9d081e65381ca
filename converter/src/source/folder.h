// Looking around a source's folder. A failure to look is an error, lest a part of the model pass for absent.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "converter/src/source/source.h"

namespace weightmap::converter {

/// True also for a dangling link and for what may not be looked at, which opening will report.
bool is_present(const std::filesystem::path& path);

/// A regular file, or a link to one.
bool is_file(const std::filesystem::path& path);

/// Named like the file in which macOS keeps another's attributes, on a foreign disk or in an archive.
bool is_apple_double(const std::filesystem::path& path);

/// Sorted, and without those. Empty if there is no such folder, or if it may not be listed.
std::vector<std::filesystem::path> entries_in(const std::filesystem::path& folder);

/// The file is opened when it is read, since there can be more assets than descriptors.
Attachment file_attachment(const std::filesystem::path& path, std::string name);

/// Attaches every file under `folder / name`, if that is there, and lists anything else as skipped.
void attach_folder(Source& source, const std::filesystem::path& folder, std::string_view name);

}  // namespace weightmap::converter
