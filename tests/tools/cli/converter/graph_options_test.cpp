#include "tests/support/catch.h"
#include "tests/support/program.h"

namespace weightmap::test {
namespace {

TEST_CASE("inspect shows what a graph offers to run") {
  const std::string saved = fixture("graphs/calls/signatures/model");
  CHECK_THAT(
      run_weightmap({"inspect", saved}).output,
      mentions("  signature: flagged\n    input: training, bool ()\n    input: x, float32 (?, 3)\n    output: y,"));
  CHECK_THAT(run_weightmap({"inspect", saved, "--json"}).output,
             mentions(R"({"name": "infer", "inputs": [{"name": "extra", "dtype": "float32", "shape": [null, 1]})"));
  const std::string frozen = fixture("graphs/tf1_graphs/flags/graph.pb");
  CHECK_THAT(run_weightmap({"inspect", frozen}).output,
             mentions("placeholder: Placeholder_6, float32 of unknown rank") && mentions("likely output: y\n") &&
                 !mentions("placeholder: unread"));
  CHECK_THAT(run_weightmap({"inspect", frozen, "--json"}).output,
             mentions(R"({"name": "Placeholder_6", "dtype": "float32", "shape": null})") &&
                 mentions(R"("likely_outputs": ["y"])"));
}

TEST_CASE("--define splits at the first equals sign, and inspect shows it") {
  const ScratchFolder folder;
  const std::string source = fixture("tools/lambda.h5");
  const auto convert_with = [&](const std::string& definition) {
    return run_weightmap({"convert", "--define", definition, source}, {folder.path()});
  };
  CHECK_THAT(convert_with(" square = y = x;\n[K.pow(y, a=2), y][0]").output, mentions("ready to predict"));
  CHECK_THAT(run_weightmap({"inspect", folder / "lambda.wmap"}).output,
             mentions("define:square:  y = x;\\x0a[K.pow(y, a=2), y][0]"));
  CHECK(convert_with("square=x *").status == 1);
  CHECK(convert_with("square").status == 2);
  CHECK(convert_with("\u2018square=x").status == 2);
}

TEST_CASE("--fix takes numbers and truth values, before or after the source") {
  const ScratchFolder folder;
  const std::string source = fixture("graphs/tf1_graphs/flags/graph.pb");
  const auto convert_with = [&](const std::string& flag) {
    return run_weightmap({"convert", "--fix", "Placeholder_6=1.0", source, "--fix", flag}, {folder.path()});
  };
  CHECK_THAT(convert_with("mode=False").output, mentions("ready to predict"));
  CHECK(run_weightmap({"verify", folder / "graph.wmap", "--against", source}).status == 0);
  CHECK_THAT(convert_with("mode=true").output, mentions("it draws random numbers"));
  CHECK_THAT(convert_with("mode=2").errors, mentions("expected true or false"));
  CHECK(convert_with("mode").status == 2);
  CHECK(convert_with("mode=maybe").status == 2);
  CHECK(convert_with("Placeholder_6=1").status == 2);
}

TEST_CASE("a signature that is not Keras's own is pointed out, and only lends its names if it just calls the model") {
  const ScratchFolder folder;
  const auto predict_as = [&](const std::string& name, const std::string& fixture_name) {
    const std::string case_folder = fixture("graphs/keras_signatures/" + fixture_name);
    const ProgramResult converted = run_weightmap({"convert", case_folder + "/model"}, {folder.path()});
    CHECK_THAT(converted.output, mentions("--signature serving_default"));
    CHECK_THAT(run_weightmap({"inspect", folder / "model.wmap"}).output, mentions("--signature serving_default"));
    return run_weightmap({"predict", folder / "model.wmap", "-i", name + "=" + case_folder + "/x.npy"});
  };
  const ProgramResult by_alias = predict_as("image", "renaming_signature");
  CHECK(by_alias.status == 0);
  CHECK(by_alias.output == predict_as("features", "renaming_signature").output);
  CHECK_THAT(predict_as("pixels", "scaling_signature").errors, mentions("has no input named 'pixels'"));
}

}  // namespace
}  // namespace weightmap::test
