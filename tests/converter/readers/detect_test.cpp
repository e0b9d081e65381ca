#include <sys/stat.h>

#include <future>

#include "tests/converter/conversion.h"
#include "tests/support/lease.h"
#include "tests/support/program.h"

namespace weightmap::test {
namespace {

namespace fs = std::filesystem;

TEST_CASE("what is no model gets a message that says what it is") {
  check_bytes_refused("", ErrorCode::damaged, "empty");
  check_bytes_refused("version https://git-lfs.github.com/spec/v1\noid sha256:0\n", ErrorCode::damaged, "Git LFS");
  check_bytes_refused("\n\n<!DOCTYPE html>\n<html></html>", ErrorCode::damaged, "HTML");
  check_bytes_refused("\x1F\x8B\x08 and so on", ErrorCode::unsupported, "gzip");
  check_bytes_refused(std::string("\x1C\0\0\0TFL3", 8), ErrorCode::unsupported, "TensorFlow Lite");
  check_bytes_refused("\x80\x04\x95", ErrorCode::unsupported, "pickle");
  check_bytes_refused(std::string("\0\5\26\7\0\2", 6), ErrorCode::damaged, "macOS");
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

TEST_CASE("a to_yaml() file is named as such, as a source and as an architecture") {
  const ScratchFolder folder;
  write_file(folder / "model", GENERATE("backend: tensorflow\r\nclass_name: Sequential\r\n",
                                        "\xEF\xBB\xBF"
                                        "class_name: Model\n"));
  check_refused(folder / "model", ErrorCode::unsupported, "YAML");
  check_refused(source("keras2/weights.h5"), ErrorCode::unsupported, "to_json()", {.architecture = folder / "model"});
}

TEST_CASE("a file that has lost the end by which it is recognised is called cut off") {
  const fs::path whole = fixture("tensorflow/tf1_14") / GENERATE("frozen.pbmm", "v1/model.ckpt");
  const ScratchFolder folder;
  const fs::path cut = folder / whole.filename().native();
  write_file(cut, read_file(whole).substr(0, fs::file_size(whole) / GENERATE(2, 9)));
  check_refused(cut, ErrorCode::damaged, "cut off");
}

TEST_CASE("macOS's ._ files are no checkpoints") {
  const ScratchFolder folder;
  for (const std::string name : {"best.ckpt.index", "best.ckpt.data-00000-of-00001"}) {
    fs::copy_file(fixture("tensorflow/tf2_19/keras") / name, folder / name);
    write_file(folder / ("._" + name), std::string("\0\5\26\7\0\2", 6));
  }
  CHECK(Conversion(folder.path()).summary.kind == "checkpoint");
}

TEST_CASE("no file of a tar archive is left out in silence") {
  const ScratchFolder folder;
  fs::copy_file(source("keras2/model.h5"), folder / "first.h5");
  fs::copy_file(source("tf_keras/model.h5"), folder / "second.h5");
  write_file(folder / "labels.txt", "cat\ndog\n");
  write_file(folder / "._labels.txt", "attributes");
  const std::string format = GENERATE("--format=ustar", "--format=v7");
  const auto tar = [&](const std::string& names) {
    REQUIRE(
        run_program({"/bin/sh", "-c", concat("tar ", format, " -cf all ", names)}, {.folder = folder.path()}).status ==
        0);
    return folder / "all";
  };
  check_refused(tar("first.h5 second.h5"), ErrorCode::unsupported, "several HDF5 files, such as 'second.h5'");
  check_refused(tar("labels.txt first.h5"), ErrorCode::unsupported, "is a tar archive; unpack it");
  CHECK(Conversion(tar("first.h5 ._labels.txt labels.txt")).summary.skipped ==
        Strings{"labels.txt (another file of the tar archive)"});
  fs::resize_file(tar("first.h5 second.h5"), fs::file_size(folder / "first.h5") + 2048);
  check_refused(folder / "all", ErrorCode::damaged, "cut off");
}

#ifdef F_SETLEASE
TEST_CASE("a source under a lease is read once its holder gives way") {
  const ScratchFolder folder;
  fs::copy_file(source("keras2/model.h5"), folder / "model.h5");
  const Lease lease(folder / "model.h5");
  if (!lease.granted()) return;
  auto reading = std::async(std::launch::async, [&] { return describe_source(folder / "model.h5"); });
  lease.wait_for_reader();
  lease.release();
  CHECK(reading.get().tensors.size() == 8);
}
#endif

}  // namespace
}  // namespace weightmap::test
