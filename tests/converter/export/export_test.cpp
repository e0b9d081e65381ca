#include <weightmap/export.h>

#include "tests/support/catch.h"
#include "tests/support/container_builder.h"
#include "tests/support/files.h"

namespace weightmap::test {
namespace {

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
  CHECK(std::filesystem::is_empty(folder.path()));
}

}  // namespace
}  // namespace weightmap::test
