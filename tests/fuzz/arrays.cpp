// safetensors; and .npy, .npz and the zip directory, both as inputs of a prediction and as sources.
#include <weightmap/npy.h>

#include <cstring>

#include "converter/src/io/zip_crc.h"
#include "converter/src/io/zip_reader.h"
#include "runtime/src/base/hash.h"
#include "runtime/src/base/message.h"
#include "tests/fuzz/exercise.h"
#include "tests/fuzz/json_mutator.h"
#include "tests/support/files.h"

namespace weightmap::fuzz {
namespace {

std::filesystem::path as_file(std::string_view bytes) {
  test::write_file(scratch() / "input", bytes);
  return scratch() / "input";
}

template <typename Number>
std::string bytes_of(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

Seeds safetensors_seeds() {
  Seeds all;
  for (const auto& path : fixtures_in("sources", {".safetensors"})) all.push_back(test::read_file(path));
  return all;
}

std::string mutate_safetensors(std::string_view input, std::string_view, Random& random) {
  std::uint64_t size = 0;
  if (input.size() < sizeof size) return {};
  std::memcpy(&size, input.data(), sizeof size);
  const std::string_view old = input.substr(sizeof size, size);
  const std::string header = random() % 4 == 0 ? mutate_bytes(old) : mutate_json(old, old, random);
  return concat(bytes_of<std::uint64_t>(header.size()), header, input.substr(sizeof size + old.size()));
}

// An archive of one stored member, with a right CRC.
std::string zipped(std::string_view member) {
  const std::string name = "x.npy";
  const std::string size = bytes_of<std::uint32_t>(member.size());
  const std::string common =
      concat(std::string(10, '\0'), bytes_of(converter::zip_crc(0, std::as_bytes(std::span(member)))), size, size,
             bytes_of<std::uint32_t>(name.size()));
  const std::string local = concat("PK\3\4", common, name, member);
  const std::string entry = concat("PK\1\2..", common, std::string(14, '\0'), name);
  return concat(local, entry, "PK\5\6", std::string(8, '\0'), bytes_of<std::uint32_t>(entry.size()),
                bytes_of<std::uint32_t>(local.size()), std::string(2, '\0'));
}

void run_npy(std::string_view input) {
  try {
    for (const NamedArray& array : read_arrays(as_file(input))) static_cast<void>(hash_bytes(array.view.bytes()));
  } catch (const Error& error) {
    if (printable(error.what()) != error.what()) throw;
  }
  convert_in_memory(as_file(input.starts_with("PK") ? std::string(input) : zipped(input)));
}

Seeds npy_seeds() {
  constexpr std::uint64_t kLargestSeed = 8 << 10;
  Seeds all;
  for (const char* folder : {"sources", "tools"}) {
    for (const auto& path : fixtures_in(folder, {".npz"})) {
      all.push_back(test::read_file(path));
      const converter::ZipReader archive(path);
      for (const converter::ZipMember& member : archive.members()) {
        if (member.size <= kLargestSeed) all.push_back(archive.read(member, kLargestSeed));
      }
    }
  }
  // For its zip64 records. Without the names of Keras's members, nothing in it reaches libhdf5.
  std::string zip64 = test::read_file(test::fixture("sources/rezipped/zip64.keras"));
  for (std::size_t at = 0; (at = zip64.find("weights.h5", at)) != std::string::npos;)
    zip64.replace(at, 10, "arrays.npy");
  all.push_back(zip64);
  return all;
}

// Changes a .npy header's text, or one of its lengths, and keeps its size right.
std::string mutate_npy(std::string_view input, std::string_view, Random& random) {
  constexpr std::size_t kHeaderStart = 10;
  const std::size_t end = input.find('\n', kHeaderStart);
  if (!input.starts_with("\x93NUMPY\1") || end == std::string_view::npos) return {};
  std::string header(input.substr(kHeaderStart, end - kHeaderStart));
  if (const std::size_t shape = header.find('('); shape != std::string::npos && random() % 3 == 0) {
    header.insert(shape + 1, concat(mutate_number(1, random), ','));
  } else {
    header = mutate_bytes(header.substr(0, header.find_last_not_of(' ') + 1));
  }
  return concat(input.substr(0, 8), bytes_of<std::uint16_t>(header.size() + 1), header, input.substr(end));
}

}  // namespace

constexpr Target kSafetensors{"safetensors", [](std::string_view input) { convert_in_memory(as_file(input)); },
                              safetensors_seeds, mutate_safetensors};
constexpr Target kNpy{"npy", run_npy, npy_seeds, mutate_npy};

}  // namespace weightmap::fuzz
