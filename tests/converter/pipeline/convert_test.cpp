#include <weightmap/export.h>

#include "tests/converter/conversion.h"

namespace weightmap::test {
namespace {

namespace fs = std::filesystem;

TEST_CASE("an export converts back to the same tensors") {
  const Conversion original(source(GENERATE("arrays/model.safetensors", "keras3/model.keras")));
  const fs::path exported = original.folder / GENERATE("out.safetensors", "out.npz");
  (exported.extension() == ".npz" ? export_npz : export_safetensors)(original.model, exported, {});
  CHECK(sorted(Conversion(exported).listing(true)) == sorted(original.listing(true)));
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
  check_refused(folder / "source", ErrorCode::invalid_argument, "found int16", {.dtype = DType::i16});

  std::string changed = original;
  changed[changed.size() - 49216] ^= 1;  // Too slight to survive rounding.
  write_file(folder / "source", changed);
  CHECK(compare_with_source(result.output, folder / "source").size() == 1);
}

TEST_CASE("an export without tensors converts back") {
  const ScratchFolder folder;
  write_file(folder / "source", safetensors("{}", 0));
  export_npz(Conversion(folder / "source").model, folder / "out.npz");
  CHECK(Conversion(folder / "out.npz").model.tensors().size() == 0);
}

}  // namespace
}  // namespace weightmap::test
