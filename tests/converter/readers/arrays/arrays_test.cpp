#include "tests/converter/conversion.h"

namespace weightmap::test {
namespace {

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

TEST_CASE("npz converts in any byte and axis order, and never unpickles") {
  const Conversion result(source(GENERATE("arrays/stored.npz", "arrays/compressed.npz")));
  CHECK(result.listing(true) == expected_listing("arrays/npz.expected"));
  CHECK(result.summary.skipped.size() == 2);
}

}  // namespace
}  // namespace weightmap::test
