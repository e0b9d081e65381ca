#include <weightmap/model.h>

#include <algorithm>
#include <random>

#include "tests/support/catch.h"
#include "tests/support/program.h"

namespace weightmap::test {
namespace {

namespace fs = std::filesystem;

std::string source(std::string_view name) { return fixture("sources") / name; }

TEST_CASE("convert says what it kept and dropped") {
  const ScratchFolder folder;
  const ProgramResult text = run_weightmap({"convert", source("keras2/model.h5")}, {folder.path()});
  CHECK(text.status == 0);
  CHECK(text.errors.empty());
  CHECK_THAT(text.output, mentions("(keras-h5, Keras 2.2.4) -> model.wmap") && mentions("kept: 8 tensors") &&
                              mentions("dropped: 19 tensors"));

  const ProgramResult json =
      run_weightmap({"convert", source("hdf5/dtypes.h5"), "--json", "--dtype", "f16"}, {folder.path()});
  CHECK_THAT(json.output, mentions(R"("ok": true, "output": "dtypes.wmap")") && mentions("\"words (text)\"") &&
                              mentions(R"("graph": false)") && mentions(R"("rounded_tensors": 0)"));
}

TEST_CASE("a container is named after its source") {
  const auto [name, container] = GENERATE(table<std::string, std::string>({
      {"sources/keras3/model.weights.h5", "model.wmap"},
      {"sources/keras3/unzipped/", "unzipped.wmap"},
      {"sources/keras3/unzipped/.", "unzipped.wmap"},
      {"sources/arrays/sharded/model.safetensors.index.json", "model.wmap"},
      {"tensorflow/tf2_19/keras/best.ckpt", "best.wmap"},
      {"tensorflow/tf2_19/keras/best.ckpt.index", "best.wmap"},
      {"tensorflow/tf2_19/keras/best.ckpt.data-00000-of-00001", "best.wmap"},
      {"tensorflow/tf2_19/module/saved_model.pb", "module.wmap"},
      {"tensorflow/tf2_19/module/variables/variables.index", "module.wmap"},
      {"graphs/calls/versions_as_text/served/", "served.wmap"},
      {"graphs/calls/versions_as_text/served/9", "served.wmap"},
      {"graphs/calls/versions_as_text/served/10/saved_model.pbtxt", "served.wmap"},
  }));
  INFO(name);
  const ScratchFolder folder;
  CHECK(run_weightmap({"convert", fixture(name)}, {folder.path()}).status == 0);
  CHECK(fs::exists(folder / container));
}

TEST_CASE("one bad source does not stop the rest, and none overwrites another's result") {
  const ScratchFolder folder;
  write_file(folder / "empty.h5", "");
  const ProgramResult result =
      run_weightmap({"convert", "empty.h5", source("keras2/model.h5"), source("keras3/model.keras"),
                     source("arrays/stored.npz"), "-o", "new/földer", "--json"},
                    {folder.path()});
  CHECK(result.status == 1);
  CHECK(std::count(result.errors.begin(), result.errors.end(), '\n') == 2);
  CHECK_THAT(result.errors, mentions("empty.h5") && mentions("would overwrite"));
  CHECK_THAT(result.output, mentions(R"({"source": "empty.h5", "ok": false, "error": {"code": "damaged")"));
  CHECK(Model::open(folder / "new/földer/model.wmap").metadata("source_kind") == "keras-h5");
  CHECK(Model::open(folder / "new/földer/stored.wmap").metadata("source_kind") == "npz");
  CHECK_FALSE(fs::exists(folder / "new/földer/empty.wmap"));
}

TEST_CASE("wrong usage of convert exits with 2") {
  const ScratchFolder folder;
  const std::string model = source("keras2/model.h5");
  CHECK(run_weightmap({"convert"}, {folder.path()}).status == 2);
  CHECK(run_weightmap({"convert", model, "--dtype", "f8"}, {folder.path()}).status == 2);
  CHECK(run_weightmap({"convert", model, source("arrays/stored.npz"), "-o", "one.wmap"}, {folder.path()}).status == 2);
  CHECK(fs::is_empty(folder.path()));
}

TEST_CASE("inspect lists a source, and verify compares with one") {
  const ScratchFolder folder;
  const std::string model = source("keras2/model.h5");
  CHECK_THAT(run_weightmap({"inspect", model, "--json"}).output,
             mentions(R"("name": "zeta/kernel", "source_name": "model_weights/zeta/zeta/kernel:0")"));
  CHECK_THAT(run_weightmap({"inspect", model}).output, mentions("norm/moving_variance"));

  REQUIRE(run_weightmap({"convert", model}, {folder.path()}).status == 0);
  CHECK(run_weightmap({"verify", "model.wmap", "--against", model}, {folder.path()}).status == 0);
  const ProgramResult other =
      run_weightmap({"verify", "model.wmap", "--against", source("arrays/stored.npz"), "--json"}, {folder.path()});
  CHECK(other.status == 1);
  CHECK_THAT(other.errors, mentions("does not match") && mentions(" more"));
  CHECK_THAT(other.output, mentions(R"("ok": false)"));
}

TEST_CASE("a damaged HDF5 file gives a container or one line of error, and nothing else") {
  const std::string original = read_file(source(GENERATE("keras2/weights.h5", "hdf5/dtypes.h5")));
  std::mt19937 random(1);
  const ScratchFolder folder;
  std::vector<std::string> arguments = {"convert", "-o", "out"};
  constexpr int kFiles = 30;
  for (int number = 0; number < kFiles; ++number) {
    std::string bytes = original;
    for (int i = 0; i < 12; ++i) bytes[random() % bytes.size()] = static_cast<char>(random());
    write_file(folder / arguments.emplace_back(std::to_string(number)), bytes);
  }
  const ProgramResult result = run_weightmap(arguments, {folder.path()});
  int converted = 0;
  for (const auto& entry : fs::directory_iterator(folder / "out")) {
    Model::open(entry.path()).verify();
    ++converted;
  }
  INFO(result.errors);
  CHECK(result.status == 1);
  CHECK(std::count(result.errors.begin(), result.errors.end(), '\n') == kFiles - converted);
}

}  // namespace
}  // namespace weightmap::test
