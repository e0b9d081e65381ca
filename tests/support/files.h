#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace weightmap::test {

/// A path under tests/fixtures.
std::filesystem::path fixture(std::string_view relative);

/// A program of this build, such as "weightmap".
std::filesystem::path built_program(std::string_view name);

std::string read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, std::string_view bytes);

/// A fresh folder, removed with all that it holds.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

}  // namespace weightmap::test
