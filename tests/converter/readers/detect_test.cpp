#include <sys/stat.h>

#include "tests/converter/conversion.h"

namespace weightmap::test {
namespace {

namespace fs = std::filesystem;

TEST_CASE("what is no model gets a message that says what it is") {
  check_bytes_refused("", ErrorCode::damaged, "empty");
  check_bytes_refused("version https://git-lfs.github.com/spec/v1\noid sha256:0\n", ErrorCode::damaged, "Git LFS");
  check_bytes_refused("\n\n<!DOCTYPE html>\n<html></html>", ErrorCode::damaged, "HTML");
  check_bytes_refused("\x1F\x8B\x08 and so on", ErrorCode::unsupported, "gzip");
  check_bytes_refused("plain words", ErrorCode::unsupported, "not a model in a known format");
  check_bytes_refused(read_file(Conversion(source("arrays/stored.npz")).output), ErrorCode::unsupported, "already");
  const ScratchFolder folder;
  check_refused(folder.path(), ErrorCode::invalid_argument, "this folder holds no");
  check_refused(folder / "absent.h5", ErrorCode::not_found, "absent.h5");
  REQUIRE(mkfifo((folder / "pipe").c_str(), 0600) == 0);
  check_refused(folder / "pipe", ErrorCode::invalid_argument, "regular file");
}

TEST_CASE("a source that is cut off anywhere is refused") {
  const std::string bytes = read_file(source(GENERATE("keras2/model.h5", "keras3/model.keras", "hdf5/dtypes.h5",
                                                      "arrays/model.safetensors", "arrays/stored.npz")));
  const ScratchFolder folder;
  for (std::size_t missing = 1; missing <= bytes.size(); missing += 1 + bytes.size() / 37) {
    write_file(folder / "cut", bytes.substr(0, bytes.size() - missing));
    CHECK_THROWS_WITH(convert(folder / "cut", folder / "out.wmap"), mentions((folder / "cut").native()));
  }
  CHECK_FALSE(fs::exists(folder / "out.wmap"));
}

TEST_CASE("an index may name a symbolic link, but no path outside its folder") {
  const ScratchFolder folder;
  fs::create_directory(folder / "snapshot");
  fs::copy_file(source("arrays/model.safetensors"), folder / "blob");
  fs::create_symlink("../blob", folder / "snapshot/shard");
  const auto index = [&](const std::string& key, const std::string& file) {
    write_file(folder / "snapshot/index", concat(R"({"weight_map":{")", key, R"(":")", file, R"("}})"));
    return folder / "snapshot/index";
  };
  CHECK(Conversion(index("f4", "shard")).model.find("f4"));
  check_refused(index("other", "shard"), ErrorCode::damaged, "does not hold 'other'");
  check_refused(index("f4", "../blob"), ErrorCode::damaged, "not inside its folder");
  check_refused(index("f4", folder / "blob"), ErrorCode::damaged, "not inside its folder");
}

}  // namespace
}  // namespace weightmap::test
