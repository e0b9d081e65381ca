#include <weightmap/npy.h>

#include <numeric>
#include <random>

#include "converter/src/io/npy_header.h"
#include "converter/src/io/npz_names.h"
#include "converter/src/io/zip_reader.h"
#include "tests/support/catch.h"
#include "tests/support/files.h"

namespace weightmap::test {
namespace {

std::string npy_file(const std::string& dictionary, const std::string& data = "") {
  return std::string("\x93NUMPY\1\0", 8) + static_cast<char>(dictionary.size()) + '\0' + dictionary + data;
}

TEST_CASE("a big-endian, column-major array from Python 2 is read row-major") {
  const ScratchFolder folder;
  write_file(folder / "x", npy_file("{'descr': '>i2', 'fortran_order': True, 'shape': (2L, 3L)}",
                                    std::string("\0\1\0\4\0\2\0\5\0\3\1\0", 12)));
  const NamedArray array = read_arrays(folder / "x")[0];
  CHECK(std::ranges::equal(array.view.values<std::int16_t>(), std::vector{1, 2, 3, 4, 5, 256}));
}

TEST_CASE("a wrong .npy header is refused") {
  const auto [dictionary, message] = GENERATE(table<std::string, std::string>({
      {"{'descr': '<f4', 'fortran_order': False, 'shape': (2,)}", "is cut off"},
      {"{'descr': '<f4', 'fortran_order': False, 'shape': (4294967296, 4294967296)}", "is cut off"},
      {"{'descr': '<f4', 'fortran_order': False, 'shape': (-1,)}", "expected a length"},
      {"{'descr': '<f4', 'fortran_order': False, 'shape': (1,1,1,1,1,1,1,1,1)}", "9 axes"},
      {"{'descr': '<f4', 'shape': ()}", "expected descr, fortran_order and shape"},
      {"{'descr': [('a]', '<f4')], 'fortran_order': False, 'shape': ()}", "'records'"},
      {"{'descr': [[[", "header is damaged"},
  }));
  const ScratchFolder folder;
  write_file(folder / "x", npy_file(dictionary, "1234"));
  CHECK_THROWS_WITH(read_arrays(folder / "x"), mentions(message));
}

TEST_CASE("a .npz that is cut or changed anywhere is refused or gives the same values") {
  const ScratchFolder folder;
  const std::string name = GENERATE("stored", "deflated");
  std::vector<float> values(20);
  std::iota(values.begin(), values.end(), 0.0F);
  write_npz(folder / "stored", std::vector<NamedArray>{{"x", ArrayView(values, {4, 5})}});
  const std::string whole = read_file(name == "stored" ? folder / name : fixture("tools/deflated.npz"));
  const auto accepted = [&](const std::string& bytes) {
    write_file(folder / "x", bytes);
    std::vector<NamedArray> arrays;
    try {
      arrays = read_arrays(folder / "x");
    } catch (const Error&) {
      return false;
    }
    REQUIRE(arrays.size() == 1);
    CHECK(std::ranges::equal(arrays[0].view.values<float>(), values));
    return true;
  };
  CHECK(accepted(whole));
  for (std::size_t at = 0; at < whole.size(); ++at) {
    CAPTURE(name, at);
    accepted(whole.substr(0, at));
    std::string changed = whole;
    changed[at] ^= 1;
    accepted(changed);
  }
}

TEST_CASE("a .npz holds more than 65,535 members") {
  const ScratchFolder folder;
  const std::vector<std::uint8_t> value = {7};
  std::vector<NamedArray> arrays(65'600, {"", ArrayView(value, {1})});
  for (std::size_t i = 0; i < arrays.size(); ++i) arrays[i].name = std::to_string(i);
  write_npz(folder / "x", arrays);
  CHECK(converter::ZipReader(folder / "x").members().back().name == "65599.npy");
}

TEST_CASE("any tensor name comes back from its member's name") {
  CHECK(converter::member_name_of("größe/kernel:0 5%") == "größe/kernel:0 5%.npy");
  CHECK(converter::member_name_of("/a/../\n") == "%2Fa/%2E./%0A.npy");
  CHECK(converter::tensor_name_of("a%20b.npy") == "a%20b");
  const std::vector<std::string> parts = {"%", "2", "5", "F", ".", "/", "\\", "\x1b", "\xc3", "\xa4", ".npy"};
  std::mt19937 random(1);
  for (int trial = 0; trial < 3000; ++trial) {
    std::string name;
    for (int count = trial % 7; count > 0; --count) name += parts[random() % parts.size()];
    REQUIRE(converter::tensor_name_of(converter::member_name_of(name)) == name);
  }
}

TEST_CASE("an empty .npz is the end record alone, as NumPy writes it") {
  const ScratchFolder folder;
  write_npz(folder / "x", {});
  CHECK(read_file(folder / "x") == "PK\5\6" + std::string(18, '\0'));
  CHECK(read_arrays(folder / "x").empty());
}

TEST_CASE("an input that was never downloaded is called so") {
  const ScratchFolder folder;
  write_file(folder / "x.npy", "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 128\n");
  CHECK_THROWS_WITH(read_arrays(folder / "x.npy"), mentions("x.npy: this is a Git LFS pointer"));
}

}  // namespace
}  // namespace weightmap::test
