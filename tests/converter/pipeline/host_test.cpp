// A conversion gives the same container whatever the program around it has set.
#include <clocale>
#include <cstdlib>

#include "tests/converter/conversion.h"
#include "tests/support/float_environment.h"
#include "tests/support/program.h"

namespace weightmap::test {
namespace {

TEST_CASE("the caller's rounding mode and traps do not reach a conversion, and come back as they were") {
  // It has decimals in its config, float64 weights and a normalisation to fold.
  const std::filesystem::path model = fixture("layers/keras3/precision.keras");
  const Conversion plain(model);
  const std::filesystem::path output = plain.folder / "odd.wmap";
  bool in_callback = false, after = false, equal = false;
  {
    const OddFloats odd;
    const ConvertProgress progress = [&](std::uint64_t, std::uint64_t) { return in_callback = odd.in_force(); };
    convert(model, output, {.progress = progress});
    describe_source(model);
    equal = compare_with_source(output, model, progress).empty();
    after = odd.in_force();
  }
  CHECK((in_callback && after && equal));
  CHECK(Model::open(output).content_hash() == plain.model.content_hash());
}

TEST_CASE("a locale with a decimal comma and a dotless i changes no container") {
  const ScratchFolder folder;
  if (run_program({"sh", "-c", "localedef -i tr_TR -f ISO-8859-9 ./odd_locale"}, {.folder = folder.path()}).status !=
      0) {
    WARN("needs localedef and the package locales");
    return;
  }
  const std::filesystem::path model = fixture("layers/tf2/graph_nodes.h5");
  const Conversion plain(model);
  REQUIRE(plain.model.has_graph());
  struct Turkish {
    ~Turkish() {
      std::setlocale(LC_ALL, "C");
      unsetenv("LOCPATH");
    }
  } const restores;
  setenv("LOCPATH", folder.path().c_str(), 1);
  REQUIRE(std::setlocale(LC_ALL, "odd_locale") != nullptr);
  CHECK(Conversion(model).model.content_hash() == plain.model.content_hash());
}

}  // namespace
}  // namespace weightmap::test
