#include <weightmap/export.h>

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

TEST_CASE("a container matches the same model in every other format") {
  const Strings forms =
      GENERATE(Strings{"binding/keras3/nested.h5", "binding/keras3/nested.keras", "binding/keras3/nested.weights.h5"},
               Strings{"binding/keras3/custom.h5", "binding/keras3/custom.keras"},
               Strings{"sources/tf_keras/model.h5", "sources/tf_keras/model.keras", "sources/tf_keras/model.weights.h5",
                       "sources/keras3/model.keras"},
               Strings{"tensorflow/tf2_19/keras/model.h5", "tensorflow/tf2_19/keras/model.model",
                       "tensorflow/tf2_19/keras/best.ckpt"});
  for (const std::string& made_from : forms) {
    const Conversion result(fixture(made_from));
    for (const std::string& other : forms) {
      CAPTURE(made_from, other);
      CHECK(compare_with_source(result.output, fixture(other)).empty());
    }
  }
}

TEST_CASE("a container matches its export, and no other weights in any format") {
  const Conversion result(source("keras3/model.keras"));
  export_npz(result.model, result.folder / "out.npz");
  CHECK(compare_with_source(result.output, result.folder / "out.npz").empty());
  const auto kernel = result.model.tensor("zeta/kernel").bytes();
  for (const char* other : {"keras3/model.h5", "keras3/model.weights.h5", "tf_keras/weights.h5"}) {
    std::string bytes = read_file(source(other));
    bytes.at(bytes.find(std::string_view(reinterpret_cast<const char*>(kernel.data()), kernel.size()))) ^= 1;
    write_file(result.folder / "changed.h5", bytes);
    CHECK(compare_with_source(result.output, result.folder / "changed.h5") ==
          Strings{"tensor 'zeta/kernel' differs from the source, first at element 0"});
  }
}

TEST_CASE("the same weights under another architecture are a difference") {
  const ScratchFolder folder;
  fs::copy(source("keras3/unzipped"), folder / "edited");
  const std::string config = read_file(folder / "edited/config.json");
  const auto edited = [&](const std::string& from, const std::string& to) {
    write_file(folder / "edited/config.json", std::string(config).replace(config.find(from), from.size(), to));
    return folder / "edited";
  };
  const Conversion result(source(GENERATE("keras3/model.keras", "keras3/model.h5")));
  CHECK(compare_with_source(result.output, edited("GlorotUniform", "HeUniform")).empty());
  CHECK(compare_with_source(result.output, edited("0.99", "0.5")).empty());  // The momentum.
  CHECK(compare_with_source(result.output, edited(R"("epsilon": 0.001)", R"("epsilon": 0.5)")) ==
        Strings{"the architecture differs: layer 'norm' has epsilon 0.001, but 0.5 in the source"});
  CHECK_THAT(compare_with_source(result.output, edited(R"("linear")", R"("tanh")")).at(0), mentions("\"tanh\""));

  // The option replaces the source's own config.
  const Conversion joined(source("keras3/model.keras"), {.architecture = folder / "edited"});
  CHECK(compare_with_source(joined.output, source("keras3/model.h5")).size() == 1);
}

}  // namespace
}  // namespace weightmap::test
