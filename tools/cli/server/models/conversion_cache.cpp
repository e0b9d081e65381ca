#include "tools/cli/server/models/conversion_cache.h"

#include <weightmap/model.h>

#include <filesystem>
#include <span>

#include "runtime/src/base/hash.h"
#include "runtime/src/base/message.h"

namespace weightmap::server {
namespace {

std::uint64_t hash_text(std::string_view text) {
  return hash_bytes(std::as_bytes(std::span(text.data(), text.size())));
}

}  // namespace

std::string ConversionCache::folder_of(const std::string& source) const {
  return concat(folder_, '/', version(), '-', hash_text(source));
}

std::string ConversionCache::path_of(const std::string& source, std::uint64_t fingerprint,
                                     std::string_view signature) const {
  return concat(folder_of(source), '/', fingerprint, '-', hash_text(signature), ".wmap");
}

void ConversionCache::prepare(const std::string& source) const {
  constexpr std::string_view kRemedy = "; start the server with a --cache-dir that it may write to";
  if (folder_.empty()) fail(ErrorCode::io, "there is no home folder to keep converted models in", kRemedy);
  std::error_code error;
  if (std::filesystem::create_directories(folder_, error)) {
    // It holds copies of models that others may not be meant to read.
    std::filesystem::permissions(folder_, std::filesystem::perms::owner_all, error);
  }
  std::filesystem::create_directories(folder_of(source), error);
  if (error) fail(ErrorCode::io, printable(folder_), ": cannot keep converted models: ", error.message(), kRemedy);
}

void ConversionCache::keep_only(const std::string& source, std::uint64_t fingerprint) const {
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder_of(source), error), end; !error && entry != end;
       entry.increment(error)) {
    const std::filesystem::path& path = entry->path();
    if (path.extension() != ".wmap" || path.filename().native().starts_with(concat(fingerprint, '-'))) continue;
    std::error_code ignored;
    std::filesystem::remove(path, ignored);
  }
}

void ConversionCache::remove(const std::string& source) const {
  std::error_code ignored;
  if (!folder_.empty()) std::filesystem::remove_all(folder_of(source), ignored);
}

}  // namespace weightmap::server
