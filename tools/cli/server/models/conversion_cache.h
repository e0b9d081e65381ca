// Where converted sources are kept: a folder for each source, and in it a file for each signature.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace weightmap::server {

class ConversionCache {
 public:
  /// An absolute path, or "" if there is none.
  explicit ConversionCache(std::string folder) : folder_(std::move(folder)) {}

  /// It differs for each release too, since a later converter may correct a result.
  [[nodiscard]] std::string path_of(const std::string& source, std::uint64_t fingerprint,
                                    std::string_view signature) const;
  /// Makes the source's folder, or throws an `Error` with the remedy.
  void prepare(const std::string& source) const;
  /// Removes what was made from other states of the source.
  void keep_only(const std::string& source, std::uint64_t fingerprint) const;
  void remove(const std::string& source) const;

 private:
  [[nodiscard]] std::string folder_of(const std::string& source) const;

  std::string folder_;
};

}  // namespace weightmap::server
