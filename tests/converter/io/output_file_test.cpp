#include "converter/src/io/output_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "tests/support/catch.h"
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

}  // namespace
}  // namespace weightmap::test
