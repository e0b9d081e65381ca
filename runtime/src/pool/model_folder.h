// How a pool's names map to files.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace weightmap {

class ModelFolder {
 public:
  explicit ModelFolder(const std::filesystem::path& folder);

  [[nodiscard]] static bool is_name(std::string_view name);
  /// Names come from requests, so one that could lead out of the folder is refused.
  [[nodiscard]] std::string path_of(std::string_view name) const;
  [[nodiscard]] std::vector<std::string> names() const;

 private:
  std::string path_;
};

}  // namespace weightmap
