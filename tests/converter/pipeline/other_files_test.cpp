#include <sys/file.h>
#include <sys/stat.h>
#include <weightmap/export.h>

#include "converter/src/io/input_file.h"
#include "tests/converter/pipeline/conversion.h"

namespace weightmap::test {
namespace {

namespace fs = std::filesystem;
using Strings = std::vector<std::string>;

std::string safetensors(std::string_view header, std::size_t data_size) {
  const std::uint64_t length = header.size();
  return concat(std::string_view(reinterpret_cast<const char*>(&length), 8), header, std::string(data_size, 'x'));
}

TEST_CASE("plain HDF5 gives its numeric datasets, and lists the rest") {
  const Conversion result(source("hdf5/dtypes.h5"));
  CHECK(result.summary.kind == "hdf5");
  CHECK(result.listing(true) == expected_listing("hdf5/dtypes.expected"));
  CHECK(result.summary.skipped.size() == 4);
  CHECK(result.summary.skipped.front() == "dangling (a link that leads nowhere)");
  CHECK(result.summary.skipped.back() == "words (text)");
  CHECK(result.summary.notes == Strings{"'unwritten' was never written in full; the rest is its fill value"});
}

TEST_CASE("chunked, compressed and compact datasets are put together") {
  CHECK(Conversion(source("hdf5/chunked.h5")).listing(true) == expected_listing("hdf5/chunked.expected"));
}

TEST_CASE("HDF5 that reaches outside its file or past a limit is refused") {
  check_refused(source("hdf5/external_link.h5"), ErrorCode::unsupported, "'outside' is an external link");
  check_refused(source("hdf5/external_storage.h5"), ErrorCode::unsupported, "'outside' keeps its data in other files");
  check_refused(source("hdf5/virtual.h5"), ErrorCode::unsupported, "'outside' keeps its data in other files");
  check_refused(source("hdf5/plugin.h5"), ErrorCode::unsupported, "filter plugin 32000 'lzf'");
  check_refused(source("hdf5/terabyte.h5"), ErrorCode::limit_exceeded, "would expand to 1099511627776");
  check_refused(source("hdf5/deep.h5"), ErrorCode::limit_exceeded, "nest deeper");
}

TEST_CASE("a string's length is checked before libhdf5 allocates it") {
  std::string bytes = read_file(source("keras2/model.h5"));
  const auto length =
      static_cast<std::uint32_t>(Conversion(source("keras2/model.h5")).model.attachments()[0].bytes.size());
  const std::size_t at =
      bytes.find(std::string_view(reinterpret_cast<const char*>(&length), 4), bytes.find("model_config"));
  bytes.at(at + 3) = '\x7F';
  check_bytes_refused(bytes, ErrorCode::damaged, "'/@model_config' claims more text");
}

TEST_CASE("a source that another program has locked is read all the same") {
  const ScratchFolder folder;
  fs::copy_file(source("keras2/model.h5"), folder / "locked.h5");
  const converter::InputFile holder(folder / "locked.h5");
  REQUIRE(flock(holder.descriptor(), LOCK_EX) == 0);
  CHECK(Conversion(folder / "locked.h5").model.tensors().size() == 8);
}

TEST_CASE("safetensors converts as a file, an index or a folder") {
  const std::string name = GENERATE("model.safetensors", "sharded/model.safetensors.index.json", "sharded", ".");
  INFO(name);
  CHECK(sorted(Conversion(source("arrays") / name).listing(true)) ==
        sorted(expected_listing("arrays/safetensors.expected")));
}

TEST_CASE("each broken rule of safetensors is named") {
  const auto one = [](std::string_view shape, std::string_view offsets) {
    return concat(R"("a":{"dtype":"F32","shape":)", shape, R"(,"data_offsets":)", offsets, "}");
  };
  const auto refused = [](const std::string& members, std::size_t size, const std::string& words) {
    check_bytes_refused(safetensors("{" + members + "}", size), ErrorCode::damaged, words);
  };
  refused(one("[2]", "[0,8]"), 7, "cut off: tensor 'a'");
  refused(one("[2]", "[0,8]"), 9, "1 bytes follow");
  refused(one("[3]", "[0,8]"), 8, "needs 12 bytes");
  refused(one("[2]", "[4,12]"), 12, "starts at 4");
  refused(one("[2]", "[8,0]"), 8, "data_offsets");
  refused(one("[-2]", "[0,8]"), 8, "impossible shape");
  refused(one("[4611686018427387904,4]", "[0,0]"), 0, "impossible shape");
  refused(one("[2]", "[0,8]") + "," + one("[2]", "[8,16]"), 16, "twice");
  refused(R"("a":{"dtype":"F32"})", 0, "tensor 'a'");

  const ScratchFolder folder;
  write_file(folder / "f8", safetensors(R"({"tiny":{"dtype":"F8_E4M3","shape":[2],"data_offsets":[0,2]}})", 2));
  CHECK(Conversion(folder / "f8").summary.skipped == Strings{"tiny (dtype F8_E4M3)"});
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

TEST_CASE("npz converts in any byte and axis order, and never unpickles") {
  const Conversion result(source(GENERATE("arrays/stored.npz", "arrays/compressed.npz")));
  CHECK(result.listing(true) == expected_listing("arrays/npz.expected"));
  CHECK(result.summary.skipped.size() == 2);
}

TEST_CASE("an export converts back to the same tensors") {
  const Conversion original(source(GENERATE("arrays/model.safetensors", "keras3/model.keras")));
  const fs::path exported = original.folder / GENERATE("out.safetensors", "out.npz");
  (exported.extension() == ".npz" ? export_npz : export_safetensors)(original.model, exported, {});
  CHECK(sorted(Conversion(exported).listing(true)) == sorted(original.listing(true)));
}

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

TEST_CASE("only a container is replaced, and its readers keep the old one") {
  const Conversion old(source("keras2/model.h5"));
  const Strings listing = old.listing(true);
  convert(source("arrays/stored.npz"), old.output);
  CHECK(old.listing(true) == listing);
  CHECK(Model::open(old.output).find("dense/kernel"));

  const fs::path input = old.folder / "model.h5";
  fs::copy_file(source("keras2/model.h5"), input);
  fs::create_symlink(input, old.folder / "link.wmap");
  write_file(old.folder / "notes.wmap", "my notes");
  CHECK_THROWS_WITH(convert(input, input), mentions("is an input"));
  CHECK_THROWS_WITH(convert(input, old.folder / "link.wmap"), mentions("is an input"));
  CHECK_THROWS_WITH(convert(input, old.folder / "notes.wmap"), mentions("not a weightmap container"));
  CHECK(read_file(input) == read_file(source("keras2/model.h5")));
  CHECK(read_file(old.folder / "notes.wmap") == "my notes");
}

TEST_CASE("cancelling at any call of the progress function leaves nothing") {
  const fs::path path = source("keras3/bfloat16.keras");
  const ScratchFolder folder;
  int calls = 0;
  bool finished = false;
  convert(path, folder / "out.wmap", {.progress = [&](std::uint64_t done, std::uint64_t total) {
            finished = total > 0 && done == total;
            return ++calls > 0;
          }});
  CHECK(finished);
  for (int last = 1; last <= calls; ++last) {
    int left = last;
    check_refused(path, ErrorCode::cancelled, "cancelled", {.progress = [&](auto, auto) { return --left > 0; }});
  }
}

TEST_CASE("comparing with a source finds each kind of difference") {
  const ScratchFolder folder;
  const auto save = [&](std::string_view name, std::string_view dtype, std::string_view shape, char last) {
    const auto header =
        concat("{\"", name, R"(":{"dtype":")", dtype, R"(","shape":)", shape, R"(,"data_offsets":[0,8]}})");
    write_file(folder / "source", safetensors(header, 7) + last);
    return folder / "source";
  };
  const Conversion result(save("a", "F32", "[2]", 'x'));
  const auto differences = [&](const fs::path& path) { return compare_with_source(result.output, path); };
  CHECK(differences(save("a", "F32", "[2]", 'y')) == Strings{"tensor 'a' differs from the source, first at element 1"});
  CHECK(differences(save("a", "I32", "[2]", 'x')) == Strings{"tensor 'a' was float32, but is int32 in the source"});
  CHECK(differences(save("a", "F32", "[1,2]", 'x')) ==
        Strings{"tensor 'a' has the shape (2,), but (1, 2) in the source"});
  CHECK(differences(save("b", "F32", "[2]", 'x')) ==
        Strings{"tensor 'a' is not in the source, as 'a'", "the source's weight 'b' is not in the container"});
}

TEST_CASE("a dtype rounds the large float matrices alone, and the source can still be compared") {
  const ScratchFolder folder;
  const std::string original = safetensors(R"({"matrix":{"dtype":"F32","shape":[64,64],"data_offsets":[0,16384]},)"
                                           R"("vector":{"dtype":"F32","shape":[4096],"data_offsets":[16384,32768]},)"
                                           R"("ids":{"dtype":"I32","shape":[64,64],"data_offsets":[32768,49152]},)"
                                           R"("small":{"dtype":"F32","shape":[4,4],"data_offsets":[49152,49216]}})",
                                           49216);
  write_file(folder / "source", original);  // Each float is 0x78787878, about 2e34.
  const Conversion result(folder / "source", {.dtype = DType::bf16});
  CHECK(result.summary.rounded_tensors == 1);
  CHECK(result.summary.largest_error == 0x7878p90);
  CHECK(result.model.tensor("matrix").source_dtype() == DType::f32);
  CHECK(result.model.tensor("matrix").values<BFloat16>().back() == BFloat16{0x7878});
  check_refused(folder / "source", ErrorCode::invalid_argument, "'matrix' holds 2.0158", {.dtype = DType::f16});
  check_refused(folder / "source", ErrorCode::invalid_argument, "found int8", {.dtype = DType::i8});

  std::string changed = original;
  changed[changed.size() - 49216] ^= 1;  // Too slight to survive rounding.
  write_file(folder / "source", changed);
  CHECK(compare_with_source(result.output, folder / "source").size() == 1);
}

}  // namespace
}  // namespace weightmap::test
