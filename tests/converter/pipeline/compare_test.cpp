#include "tests/converter/conversion.h"

namespace weightmap::test {
namespace {

namespace fs = std::filesystem;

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

}  // namespace
}  // namespace weightmap::test
