#include "converter/src/hdf5/attributes.h"

#include <memory>

#include "runtime/src/base/message.h"

namespace weightmap::converter::hdf5 {
namespace {

std::vector<std::string> read_variable_length(const File& file, hid_t attribute, hid_t type, std::size_t count,
                                              const std::string& where) {
  std::vector<char*> texts(count, nullptr);
  const auto release = [](std::vector<char*>* owned) {
    for (char* text : *owned) H5free_memory(text);
  };
  file.check(H5Aread(attribute, type, texts.data()), where);
  const std::unique_ptr<std::vector<char*>, decltype(release)> owner(&texts, release);
  std::vector<std::string> strings;
  strings.reserve(count);
  for (const char* text : texts) strings.emplace_back(text == nullptr ? "" : text);
  return strings;
}

std::vector<std::string> read_fixed_length(const File& file, hid_t attribute, hid_t type, std::size_t count,
                                           const std::string& where) {
  const std::size_t width = H5Tget_size(type);
  std::string block(count * width, '\0');
  file.check(H5Aread(attribute, type, block.data()), where);
  const bool padded_with_spaces = H5Tget_strpad(type) == H5T_STR_SPACEPAD;
  std::vector<std::string> strings;
  for (std::size_t i = 0; i < count; ++i) {
    std::string_view text = std::string_view(block).substr(i * width, width);
    text = text.substr(0, text.find('\0'));
    if (padded_with_spaces) text = text.substr(0, text.find_last_not_of(' ') + 1);
    strings.emplace_back(text);
  }
  return strings;
}

}  // namespace

std::optional<std::vector<std::string>> read_strings(const File& file, hid_t object, const std::string& path,
                                                     const std::string& name) {
  const std::string where = concat(path, "/@", name);
  if (file.check(H5Aexists(object, name.c_str()), where) == 0) return std::nullopt;
  const Handle attribute = file.own(H5Aopen(object, name.c_str(), H5P_DEFAULT), where);
  const Handle space = file.own(H5Aget_space(attribute), where);
  const auto count = static_cast<std::uint64_t>(file.check(H5Sget_simple_extent_npoints(space), where));
  if (count == 0) return std::vector<std::string>();
  const Handle type = file.own(H5Aget_type(attribute), where);
  if (H5Tget_class(type) != H5T_STRING) return std::nullopt;
  if (H5Tget_size(type) == 0 || count > file.image().size / H5Tget_size(type)) {
    fail(ErrorCode::damaged, file.image().label, ": attribute ", quote(where), " is larger than the file");
  }
  return file.check(H5Tis_variable_str(type), where) > 0 ? read_variable_length(file, attribute, type, count, where)
                                                         : read_fixed_length(file, attribute, type, count, where);
}

std::optional<std::vector<std::string>> read_split_strings(const File& file, hid_t object, const std::string& path,
                                                           const std::string& name) {
  auto strings = read_strings(file, object, path, name);
  if (strings) return strings;
  for (std::size_t number = 0;; ++number) {
    const auto piece = read_strings(file, object, path, concat(name, number));
    if (!piece) return strings;
    if (!strings) strings.emplace();
    strings->insert(strings->end(), piece->begin(), piece->end());
  }
}

}  // namespace weightmap::converter::hdf5
