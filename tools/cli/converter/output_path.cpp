#include "tools/cli/converter/output_path.h"

#include <array>
#include <string_view>

namespace weightmap::cli {
namespace {

std::string without_ending(std::string name) {
  // An ending comes before any that it ends in.
  constexpr std::array<std::string_view, 16> kEndings = {".safetensors.index.json",
                                                         ".safetensors",
                                                         ".weights.json",
                                                         ".weights.h5",
                                                         ".h5",
                                                         ".hdf5",
                                                         ".hdf",
                                                         ".keras",
                                                         ".model",
                                                         ".npz",
                                                         ".zip",
                                                         ".pbtxt",
                                                         ".pbmm",
                                                         ".pb",
                                                         ".index",
                                                         ".meta"};
  const std::size_t shard = name.rfind(".data-");
  if (shard != std::string::npos && shard > 0 && name.find("-of-", shard) != std::string::npos) name.resize(shard);
  for (const std::string_view ending : kEndings) {
    if (name.size() > ending.size() && name.ends_with(ending)) {
      name.resize(name.size() - ending.size());
      break;
    }
  }
  if (name.ends_with(".ckpt") && name != ".ckpt") name.resize(name.rfind('.'));
  return name;
}

// As TensorFlow Serving keeps a model: NAME/1.
bool is_version_folder(const std::filesystem::path& path) {
  std::error_code error;
  return path.has_filename() && path.filename().native().find_first_not_of("0123456789") == std::string::npos &&
         (std::filesystem::exists(path / "saved_model.pb", error) ||
          std::filesystem::exists(path / "saved_model.pbtxt", error));
}

}  // namespace

std::string container_name(const std::filesystem::path& source) {
  std::error_code error;
  std::filesystem::path path = std::filesystem::absolute(source, error).lexically_normal();
  if (!path.has_filename()) path = path.parent_path();
  const auto is_part = [&] {
    const std::string name = without_ending(path.filename().native());
    const bool is_folder = std::filesystem::is_directory(path, error);
    return name == "variables" || (!is_folder && (name == "saved_model" || name == "checkpoint") &&
                                   (path.extension().native().starts_with(".pb") || path.filename() == "checkpoint"));
  };
  while (is_part()) path = path.parent_path();
  if (is_version_folder(path)) path = path.parent_path();
  const std::string name = without_ending(path.filename().native());
  return (name.empty() ? "model" : name) + ".wmap";
}

}  // namespace weightmap::cli
