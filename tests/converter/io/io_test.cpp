#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>
#include <weightmap/export.h>
#include <weightmap/npy.h>

#include <numeric>
#include <random>

#include "converter/src/io/npy_header.h"
#include "converter/src/io/npz_names.h"
#include "converter/src/io/output_file.h"
#include "converter/src/io/zip_reader.h"
#include "tests/support/catch.h"
#include "tests/support/container_builder.h"
#include "tests/support/files.h"

namespace weightmap::test {
namespace {

namespace fs = std::filesystem;
using converter::OutputFile;

std::span<const std::byte> bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }

std::ptrdiff_t file_count(const ScratchFolder& folder) {
  return std::distance(fs::directory_iterator(folder.path()), fs::directory_iterator());
}

void replace(const fs::path& path, std::string_view text) {
  OutputFile file(path);
  file.write(bytes_of(text));
  file.commit();
}

std::string npy_file(const std::string& dictionary, const std::string& data = "") {
  return std::string("\x93NUMPY\1\0", 8) + static_cast<char>(dictionary.size()) + '\0' + dictionary + data;
}

TEST_CASE("an output holds what was written, across blocks and with late changes") {
  const ScratchFolder folder;
  OutputFile file(folder / "out");
  std::string expected;
  for (const std::size_t size : {std::size_t{5}, 2 * OutputFile::kBlockSize, std::size_t{0}, std::size_t{1000}}) {
    const std::string piece(size, static_cast<char>('a' + size % 23));
    file.write(bytes_of(piece));
    file.write_zeros(size / 2);
    expected += piece + std::string(size / 2, '\0');
  }
  for (const std::size_t offset : {std::size_t{0}, 3 * OutputFile::kBlockSize - 2, expected.size() - 4}) {
    file.write_at(offset, bytes_of("late"));
    expected.replace(offset, 4, "late");
  }
  CHECK(file.size() == expected.size());
  CHECK_FALSE(fs::exists(folder / "out"));
  file.commit();
  CHECK((read_file(folder / "out") == expected));
  CHECK(file_count(folder) == 1);
}

TEST_CASE("an output replaces only on commit, through a link, and keeps the permissions") {
  const ScratchFolder folder;
  const fs::path path = folder / std::string(255, 'n');
  write_file(path, "old");
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink(path.filename(), folder / "link");
  OutputFile(path).write(bytes_of("abandoned"));
  CHECK(read_file(path) == "old");
  replace(folder / "link", "new");
  CHECK(read_file(path) == "new");
  CHECK(fs::status(path).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
  CHECK(file_count(folder) == 2);
  CHECK_THROWS_WITH(replace(folder.path(), ""), mentions("it is a folder"));
  CHECK_THROWS_WITH(replace(folder / "missing/out", ""), mentions("missing/out: cannot create"));
}

TEST_CASE("an output removes a dead writer's partial file and spares a live one's") {
  const ScratchFolder folder;
  const fs::path live = folder / ".out.weightmap-partial-0";
  const fs::path dead = folder / ".out.weightmap-partial-7";
  write_file(live, "live");
  write_file(dead, "dead");
  const int writer = open(live.c_str(), O_WRONLY);
  REQUIRE(flock(writer, LOCK_EX) == 0);
  replace(folder / "out", "new");
  close(writer);
  CHECK(read_file(live) == "live");
  CHECK_FALSE(fs::exists(dead));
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

TEST_CASE("safetensors keeps the order of names and aligns every tensor") {
  const ScratchFolder folder;
  ContainerBuilder builder;
  builder.add<std::uint8_t>("b", {1}, {'!'});
  builder.add<std::int32_t>("a", {}, {0x64636261});
  export_safetensors(builder.model(), folder / "x");
  const std::string file = read_file(folder / "x");
  CHECK(file == std::string("\x70\0\0\0\0\0\0\0", 8) + R"({"b":{"dtype":"U8","shape":[1],"data_offsets":[4,5]},)" +
                    R"("a":{"dtype":"I32","shape":[],"data_offsets":[0,4]}}       abcd!)");
}

TEST_CASE("an export that is refused or cancelled leaves no file") {
  const ScratchFolder folder;
  ContainerBuilder builder;
  builder.add<std::complex<double>>("z", {1}, {{1, 2}});
  CHECK_THROWS_WITH(export_safetensors(builder.model(), folder / "x"), mentions("complex128; export to .npz"));
  CHECK_THROWS_WITH(export_npz(builder.model(), folder / "x", [](auto, auto) { return false; }), mentions("cancelled"));
  std::string damaged = builder.bytes();
  damaged.back() ^= 1;
  CHECK_THROWS_WITH(export_npz(model_from(damaged), folder / "x"), mentions("'z'"));
  builder.tensors = {{"cut\xf0", DType::u8, {}, "1"}};
  CHECK_THROWS_WITH(export_safetensors(builder.model(), folder / "x"), mentions("not UTF-8"));
  CHECK(file_count(folder) == 0);
}

}  // namespace
}  // namespace weightmap::test
