// tests/tools/python checks the commands' files against NumPy and safetensors, and their behaviour under faults.
#include "runtime/src/base/message.h"
#include "tests/support/catch.h"
#include "tests/support/container_builder.h"
#include "tests/support/program.h"

namespace weightmap::test {
namespace {

using Words = std::vector<std::string>;

std::string small_container() {
  ContainerBuilder builder;
  builder.add<float>("dense/kernel", {2, 1}, {1, 2});
  builder.no_graph_reason = "a custom layer";
  return builder.bytes();
}

TEST_CASE("wrong usage exits 2 and prints no result") {
  const Words words = GENERATE(
      Words{}, Words{"frobnicate"}, Words{"inspect"}, Words{"inspect", "a", "b"}, Words{"convert"},
      Words{"verify", "a", "--quick"}, Words{"export", "a"}, Words{"export", "a", "-o", "b.txt"}, Words{"predict", "a"},
      Words{"predict", "a", "-i", "b", "--threads", "-1"}, Words{"predict", "a", "-i", "b", "--paging", "eager"});
  CAPTURE(words);
  const ProgramResult result = run_weightmap(words);
  CHECK(result.status == 2);
  CHECK(result.output.empty());
  CHECK_THAT(result.errors, mentions("--help"));
}

TEST_CASE("wrong usage names its cause, also as JSON") {
  CHECK_THAT(run_weightmap({"frobnicate", "--json"}).output, mentions("there is no command 'frobnicate'"));
  CHECK_THAT(run_weightmap({"cache", "drop", "a"}).errors, mentions("drop") && mentions("evict"));
  CHECK_THAT(run_weightmap({"export", "a", "-o", ""}).errors, mentions("the value is empty"));
  CHECK_THAT(run_weightmap({"bench", "a", "--runs", "0"}).errors, mentions("a whole number from 1"));
}

TEST_CASE("a file may be named like a command or an option") {
  const ScratchFolder folder;
  const std::string name = GENERATE("convert", "cache", "--json");
  write_file(folder / name, small_container());
  Words words = {"verify", name};
  if (name.starts_with('-')) words.insert(words.begin() + 1, "--");
  CHECK(run_weightmap(words, {.folder = folder.path()}).output.starts_with(name + ": ok"));
}

TEST_CASE("help comes from whichever program has the command") {
  CHECK_THAT(run_weightmap({"--help"}).output, mentions("predict"));
  CHECK_THAT(run_weightmap({"convert", "--help"}).output, mentions("--architecture"));
  CHECK(run_weightmap({"export", "--help"}).status == 0);
}

TEST_CASE("inspect, verify and export a container") {
  const ScratchFolder folder;
  write_file(folder / "m", small_container());
  const auto run = [&](const Words& words) { return run_weightmap(words, {.folder = folder.path()}); };
  CHECK_THAT(run({"inspect", "m"}).output,
             mentions("dense/kernel  float32  (2, 1)   8 B\n") && mentions("a custom layer"));
  CHECK_THAT(
      run({"inspect", "m", "--json"}).output,
      mentions(R"({"name": "dense/kernel", "source_name": "dense/kernel:0", "dtype": "float32", "shape": [2, 1])"));
  CHECK_THAT(run({"verify", "--json", "m"}).output, mentions(R"("ok": true)"));
  CHECK(run({"export", "m", "-o", "m.npz"}).status == 0);
  CHECK_THAT(run({"inspect", "m.npz", "--json"}).output, mentions(R"("kind": "npz")"));

  std::filesystem::create_symlink("m", folder / "alias.npz");
  CHECK_THAT(run({"export", "m", "-o", "alias.npz"}).errors, mentions("the container itself"));
  std::string damaged = small_container();
  damaged.back() ^= 1;
  write_file(folder / "m", damaged);
  const ProgramResult refused = run({"verify", "m", "--json"});
  CHECK(refused.status == 1);
  CHECK_THAT(refused.output, mentions(R"({"error": {"code": "damaged")") && mentions("dense/kernel"));
}

TEST_CASE("bad input gets one message, exit 1 and no file") {
  const std::string content = GENERATE(as<std::string>(), "", "version https://git-lfs.github.com/spec/v1\n",
                                       "<!DOCTYPE html>", small_container().substr(0, 100));
  const std::string name = GENERATE("bad.wmap", "bad.h5");
  const ScratchFolder folder;
  write_file(folder / name, content);
  for (const Words& words : {Words{"inspect", name}, Words{"verify", name}, Words{"export", name, "-o", "out.npz"}}) {
    const ProgramResult result = run_weightmap(words, {.folder = folder.path()});
    CHECK(result.status == 1);
    CHECK(result.errors.starts_with("weightmap: error: " + name));
    CHECK(result.errors.find('\n') == result.errors.size() - 1);
  }
  CHECK_FALSE(std::filesystem::exists(folder / "out.npz"));
}

TEST_CASE("a spare last axis of length 1 is dropped, as in Keras") {
  const ScratchFolder folder;
  const std::string examples = fixture("../../tools/demo_model/examples.npy");
  const std::string model = folder / "m.wmap";
  REQUIRE(run_weightmap({"convert", fixture("../../tools/demo_model/digits.h5"), "-o", model}).status == 0);
  std::string array = read_file(examples);
  const std::string_view header_end = ", 1), }   ";
  array.replace(array.find(header_end), header_end.size(), ", 1, 1), }");
  write_file(folder / "spare.npy", array);
  CHECK(run_weightmap({"predict", model, "-i", examples, "-o", folder / "plain.npz"}).status == 0);
  CHECK(run_weightmap({"predict", model, "-i", folder / "spare.npy", "-o", folder / "spare.npz"}).status == 0);
  CHECK((read_file(folder / "spare.npz") == read_file(folder / "plain.npz")));
}

TEST_CASE("a converted model predicts, alone and in an ensemble") {
  const ScratchFolder folder;
  const std::string examples = fixture("../../tools/demo_model/examples.npy");
  const std::string model = folder / "m.wmap";
  REQUIRE(run_weightmap({"convert", fixture("../../tools/demo_model/digits.h5"), "-o", model}).status == 0);
  CHECK_THAT(run_weightmap({"predict", model, "-i", examples, "--profile"}).output, mentions("\n      7       7 "));
  CHECK_THAT(run_weightmap({"predict", model, model, "-i", examples, "--json"}).output, mentions("[2, 10, 10]"));
  CHECK(run_weightmap({"predict", model, model, "--mean", "-i", examples, "-o", folder / "mean.npz"}).status == 0);
  CHECK(run_weightmap({"predict", model, "-i", examples, "-o", folder / "one.npz"}).status == 0);
  CHECK((read_file(folder / "mean.npz") == read_file(folder / "one.npz")));
}

}  // namespace
}  // namespace weightmap::test
