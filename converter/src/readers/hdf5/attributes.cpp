#include "converter/src/readers/hdf5/attributes.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <numeric>

#include "runtime/src/base/message.h"

namespace weightmap::converter::hdf5 {
namespace {

// On disk, a variable-length string is a 32-bit length and a reference to its text. libhdf5 allocates whatever that
// length says, so it is first fetched alone, by a conversion to a type of our own.
constexpr const char* kLengthTag = "weightmap string length";

herr_t convert_to_lengths(hid_t from, hid_t to, H5T_cdata_t* state, std::size_t count, std::size_t, std::size_t,
                          void* buffer, void*, hid_t) {
  if (state->command == H5T_CONV_INIT) {
    char* tag = H5Tget_tag(to);
    const bool ours = tag != nullptr && std::strcmp(tag, kLengthTag) == 0;
    H5free_memory(tag);
    return ours && H5Tget_size(from) >= sizeof(std::uint32_t) ? 0 : -1;
  }
  if (state->command != H5T_CONV_CONV) return 0;
  const std::size_t stride = H5Tget_size(from);
  auto* bytes = static_cast<char*>(buffer);
  for (std::size_t i = 0; i < count; ++i) {
    std::memmove(bytes + i * sizeof(std::uint32_t), bytes + i * stride, sizeof(std::uint32_t));
  }
  return 0;
}

std::uint64_t claimed_length(const File& file, hid_t attribute, hid_t type, std::size_t count,
                             const std::string& where) {
  static hid_t length_type = -1;
  if (H5Iget_type(length_type) != H5I_DATATYPE) {
    length_type = file.check(H5Tcreate(H5T_OPAQUE, sizeof(std::uint32_t)), where);
    file.check(H5Tset_tag(length_type, kLengthTag), where);
    file.check(H5Tregister(H5T_PERS_SOFT, kLengthTag, type, length_type, convert_to_lengths), where);
  }
  std::vector<std::uint32_t> lengths(count);
  file.check(H5Aread(attribute, length_type, lengths.data()), where);
  return std::accumulate(lengths.begin(), lengths.end(), std::uint64_t{0});
}

std::vector<std::string> read_variable_length(const File& file, hid_t attribute, hid_t type, std::size_t count,
                                              const std::string& where) {
  file.charge_text(claimed_length(file, attribute, type, count, where), where);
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
  std::uint64_t size = 0;
  const bool wraps = __builtin_mul_overflow(count, std::max<std::size_t>(H5Tget_size(type), 1), &size);
  file.charge_text(wraps ? UINT64_MAX : size, where);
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
