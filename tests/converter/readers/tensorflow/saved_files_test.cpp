// Files that TensorFlow wrote, against what TensorFlow reads from them.
#include <weightmap/convert.h>

#include <algorithm>

#include "converter/src/readers/detect.h"
#include "tests/converter/readers/tensorflow/listing.h"
#include "tests/support/bound_source.h"
#include "tests/support/catch.h"

namespace weightmap::test {
namespace {

namespace fs = std::filesystem;
using converter::open_source;
using converter::Role;
using converter::Source;
using Strings = std::vector<std::string>;

Strings names_with(const Source& source, Role role) {
  Strings names;
  for (const auto& tensor : source.tensors) {
    if (tensor.role == role) names.push_back(tensor.name);
  }
  return names;
}

Source bound(const fs::path& path, const fs::path& architecture = {}) {
  Source source = open_source(path);
  test::bind_and_arrange(source, architecture.empty() ? std::nullopt : open_source(architecture).config);
  return source;
}

// What a container would hold: names and contents, in order.
Strings kept(const Source& source) {
  Strings lines;
  for (const auto& tensor : source.tensors) {
    if (tensor.role == Role::weight || tensor.role == Role::constant) {
      lines.push_back(tensor.name + "\t" + content_of(tensor));
    }
  }
  return lines;
}

void replace_in(const fs::path& path, const std::string& old_text, const std::string& new_text) {
  std::string text = read_file(path);
  const std::size_t at = text.find(old_text);
  REQUIRE(at != std::string::npos);
  write_file(path, text.replace(at, old_text.size(), new_text));
}

}  // namespace

TEST_CASE("every tensor is what TensorFlow reads") {
  const auto fixture = GENERATE(table<std::string, std::string>({
      {"tf1_14/checkpoint", "tf1_14/checkpoint"},
      {"tf1_14/v1", "tf1_14/v1"},
      {"tf1_14/v1_sharded", "tf1_14/v1"},
      {"tf1_14/saved_model", "tf1_14/saved_model"},
      {"tf1_14/saved_model_text", "tf1_14/saved_model"},
      {"tf1_14/saved_model_frozen", "tf1_14/saved_model"},
      {"tf1_14/frozen.pb", "tf1_14/frozen"},
      {"tf1_14/frozen.pbtxt", "tf1_14/frozen"},
      {"tf1_14/frozen.pbmm", "tf1_14/frozen"},
      {"tf2_4/trained", "tf2_4/trained"},
      {"tf2_19/trained", "tf2_19/trained"},
      {"tf2_19/keras3_trained", "tf2_19/keras3_trained"},
      {"tf2_19/module", "tf2_19/module"},
      {"tf2_19/max_shard_size", "tf2_19/max_shard_size"},
      {"tf2_19/blocks/blocks", "tf2_19/blocks"},
  }));
  INFO(std::get<0>(fixture));
  const Listing wanted = expected(std::get<1>(fixture));
  REQUIRE_FALSE(wanted.empty());
  CHECK(listing_of(saved(std::get<0>(fixture))) == wanted);
}

TEST_CASE("the slices of a name with escaped bytes are found") {
  const Listing wanted{{std::string("a\0b\xFF"
                                    "c",
                                    5),
                        expected("tf2_19/blocks").at("cube")}};
  CHECK(listing_of(saved("tf2_19/blocks/escaped")) == wanted);
}

TEST_CASE("a checkpoint is found by any of its names") {
  for (const std::string name : {"", "checkpoint", "model.ckpt-2", "model.ckpt-2.index", "model.ckpt-2.meta",
                                 "model.ckpt-2.data-00000-of-00002", "model.ckpt-2.data-00001-of-00002"}) {
    INFO(name);
    CHECK(listing_of(saved("tf1_14/checkpoint/" + name)) == expected("tf1_14/checkpoint"));
  }
  CHECK(listing_of(saved("tf1_14/checkpoint/model.ckpt-1")) != expected("tf1_14/checkpoint"));
  for (const std::string name : {"v1/model.ckpt", "v1_sharded/model.ckpt", "v1_sharded/model.ckpt-00001-of-00002"}) {
    INFO(name);
    CHECK(listing_of(saved("tf1_14/" + name)) == expected("tf1_14/v1"));
  }
  CHECK(listing_of(saved("tf1_14/saved_model/saved_model.pb")) == expected("tf1_14/saved_model"));
}

TEST_CASE("a folder's checkpoint file chooses, but only inside the folder") {
  const ScratchFolder scratch;
  const fs::path folder = copy_of("tf1_14/checkpoint", scratch);
  const auto record = [&](const std::string& path) {
    write_file(folder / "checkpoint", "model_checkpoint_path: \"" + path + "\"\r\n");
  };
  SECTION("a Windows path") {
    record(R"(C:\\Users\\Zo\303\253\\model.ckpt-2)");
    CHECK(listing_of(folder) == expected("tf1_14/checkpoint"));
  }
  SECTION("a path to a real checkpoint elsewhere") {
    fs::copy(saved("tf2_4/trained"), scratch / "other");
    record(GENERATE(true, false) ? "../other/ckpt-1" : (scratch / "other/ckpt-1").string());
    CHECK_THROWS_WITH(open_source(folder), mentions("not in its folder") && mentions("2 checkpoints"));
  }
  SECTION("none") {
    fs::remove(folder / "checkpoint");
    CHECK_THROWS_WITH(open_source(folder), mentions("model.ckpt-1") && mentions("model.ckpt-2"));
  }
  SECTION("a name that is gone, beside one checkpoint") {
    record("best");
    for (const char* file : {"index", "data-00000-of-00002", "data-00001-of-00002"}) {
      fs::remove(folder / (std::string("model.ckpt-1.") + file));
    }
    const Source source = open_source(folder);
    CHECK(listing_of(source) == expected("tf1_14/checkpoint"));
    CHECK_THAT(source.notes.at(0), mentions("'best'") && mentions("model.ckpt-2"));
  }
}

TEST_CASE("symbolic links, as in a download cache, are followed") {
  const ScratchFolder scratch;
  for (const auto& entry : fs::recursive_directory_iterator(saved("tf2_19/module"))) {
    const fs::path link = scratch / "snapshot" / entry.path().lexically_relative(saved("tf2_19/module"));
    fs::create_directories(link.parent_path());
    if (entry.is_regular_file()) fs::create_symlink(entry.path(), link);
  }
  const Source source = open_source(scratch / "snapshot");
  CHECK(listing_of(source) == expected("tf2_19/module"));
  CHECK(source.attachments.size() == 1);
}

TEST_CASE("a missing, short or altered shard is named with its tensor, and nothing is written") {
  const ScratchFolder scratch;
  const fs::path folder = copy_of("tf1_14/checkpoint", scratch);
  const fs::path shard = folder / "model.ckpt-2.data-00001-of-00002";
  std::string bytes = read_file(shard);
  std::string cause;
  SECTION("missing") {
    fs::remove(shard);
    cause = "missing";
  }
  SECTION("short") {
    write_file(shard, bytes.substr(0, GENERATE(0, 19)));
    cause = "cut off";
  }
  SECTION("altered") {
    bytes[7] ^= 1;
    write_file(shard, bytes);
    cause = "crc32c";
  }
  CHECK_THROWS_WITH(convert(folder, scratch / "out.wmap"),
                    mentions(shard.string()) && mentions("'second'") && mentions(cause));
  CHECK_FALSE(fs::exists(scratch / "out.wmap"));
}

TEST_CASE("a lost or replaced part of a model is named") {
  const ScratchFolder scratch;
  const auto part = GENERATE(table<std::string, std::string>({
      {"tf2_4/trained", "ckpt-1.index"},
      {"tf2_4/trained", "ckpt-1.data-00000-of-00001"},
      {"tf1_14/v1_sharded", "model.ckpt-00001-of-00002"},
      {"tf1_14/saved_model", "variables/variables.index"},
      {"tf2_19/trained_model", "variables/variables.index"},
  }));
  const fs::path folder = copy_of(std::get<0>(part), scratch);
  const fs::path file = folder / std::get<1>(part);
  write_file(file, "version https://git-lfs.github.com/spec/v1\n");
  CHECK_THROWS_WITH(open_source(folder), mentions(file.string()) && mentions("Git LFS"));
  fs::remove(file);
  CHECK_THROWS_WITH(open_source(folder), mentions(file.string()));
}

TEST_CASE("no flipped byte of a checkpoint gives other tensors") {
  const ScratchFolder scratch;
  const fs::path folder = copy_of("tf2_19/blocks", scratch);
  const Listing wanted = expected("tf2_19/blocks");
  for (const char* name : {"blocks.index", "blocks.data-00000-of-00001"}) {
    const std::string whole = read_file(folder / name);
    for (std::size_t at = 0; at < whole.size(); ++at) {
      std::string bytes = whole;
      bytes[at] ^= 0x10;
      write_file(folder / name, bytes);
      INFO(name << " at " << at);
      Listing found;
      try {
        found = listing_of(folder / "blocks");
      } catch (const Error& error) {
        CHECK_THAT(error.what(), mentions(name));
        continue;
      }
      CHECK(found == wanted);
    }
    write_file(folder / name, whole);
  }
}

TEST_CASE("an object graph proves what is training state") {
  const std::string name = GENERATE("tf2_4/trained", "tf2_4/trained_model", "tf2_19/trained", "tf2_19/trained_model",
                                    "tf2_19/keras3_trained");
  INFO(name);
  const Source source = bound(saved(name));
  CHECK(names_with(source, Role::weight) == Strings{"dense/kernel", "dense/bias"});
  CHECK(names_with(source, Role::training).size() >= 6);
}

TEST_CASE("the state of an RNN is no weight") {
  const Source source = bound(saved("tf2_19/stateful"));
  CHECK(names_with(source, Role::weight) == Strings{"rnn/kernel", "rnn/recurrent_kernel", "rnn/bias"});
  CHECK(names_with(source, Role::state).size() == 1);
}

TEST_CASE("a TF1 checkpoint keeps what only looks like training state, and says so") {
  const Source source = open_source(saved(GENERATE("tf1_14/checkpoint", "tf1_14/v1")));
  CHECK(names_with(source, Role::training).empty());
  CHECK_THAT(source.notes.at(0), mentions("kept 5 tensors"));
}

TEST_CASE("what a container cannot hold is listed") {
  CHECK(open_source(saved("tf1_14/checkpoint")).skipped == Strings{"words (string)"});
  CHECK(open_source(saved("tf1_14/v1")).skipped == Strings{"words (string)"});
  const Source frozen = open_source(saved("tf1_14/frozen.pb"));
  CHECK(frozen.skipped.empty());  // Nothing reads its string, which is therefore attached.
  CHECK(frozen.attachments.at(0).name == "label");
  CHECK(open_source(saved("tf2_19/module")).skipped == Strings{"words (string)"});
  CHECK_THAT(open_source(saved("tf2_19/iterator")).skipped.at(0), mentions("(variant)"));
  const Source unfrozen = open_source(saved("tf1_14/unfrozen.pb"));
  CHECK_THAT(unfrozen.notes.at(0), mentions("not wholly frozen"));
  CHECK_THAT(unfrozen.skipped.at(0), mentions("dense/kernel (a variable"));
}

TEST_CASE("a lookup table's numbers are kept, but are no weights") {
  const Source source = open_source(saved("tf2_19/table"));
  REQUIRE(source.tensors.size() == 1);
  CHECK(source.tensors[0].role == Role::constant);
  CHECK(content_of(source.tensors[0]) == "int64\t1\t0700000000000000");
  CHECK_THAT(source.skipped.at(0), mentions("keys (string)"));
}

TEST_CASE("assets are kept") {
  const Source source = open_source(saved(GENERATE("tf1_14/saved_model", "tf1_14/saved_model_text", "tf2_19/module")));
  REQUIRE(source.attachments.size() == 1);
  CHECK(source.attachments[0].name == "assets/labels.txt");
  const auto bytes = converter::read_all(source.attachments[0].stream);
  CHECK(std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size()) == "cat\ndog\n");
}

TEST_CASE("an asset that is missing is listed, and one outside the folder is refused") {
  const ScratchFolder scratch;
  const fs::path folder = copy_of("tf1_14/saved_model_text", scratch);
  replace_in(folder / "saved_model.pbtxt", "meta_graphs {", "meta_graphs { asset_file_def { filename: 'gone' }");
  CHECK(open_source(folder).skipped == Strings{"assets/gone (the file is missing)"});
  replace_in(folder / "saved_model.pbtxt", "'gone'", "'../../secret'");
  CHECK_THROWS_WITH(open_source(folder), mentions("not inside its folder"));
}

TEST_CASE("a chunked SavedModel is refused by name") {
  const ScratchFolder scratch;
  write_file(scratch / "saved_model.cpb", "chunks");
  CHECK_THROWS_WITH(open_source(scratch.path()), mentions("saved_model.cpb") && mentions("chunked"));
}

TEST_CASE("the constants of a custom layer are kept, each once") {
  const Source source = bound(saved("tf2_19/constants"));
  const Listing wanted = expected("tf2_19/constants");
  REQUIRE(source.tensors.size() == 3);
  CHECK(names_with(source, Role::weight) == Strings{"project/gain"});
  CHECK(content_of(source.tensors[0]) == wanted.at("gain"));
  CHECK(names_with(source, Role::constant).size() == 2);
  CHECK(content_of(source.tensors[1]) == wanted.at("basis"));
  CHECK(content_of(source.tensors[2]) == wanted.at("shift"));
}

TEST_CASE("a SavedModel has the names, order and bytes of the same model in HDF5") {
  const std::string folder = GENERATE("tf1_14/export/", "tf2_4/keras/", "tf2_19/keras/", "tf2_19/normalization/");
  INFO(folder);
  Source source = open_source(saved(folder + "model.model"));
  CHECK(test::bind_and_arrange(source).reason.empty());
  CHECK(kept(source) == kept(bound(saved(folder + "model.h5"))));
}

TEST_CASE("so has a checkpoint that is given an architecture") {
  const fs::path prefix = saved(GENERATE("tf1_14/keras/best.ckpt", "tf2_4/keras/best.ckpt", "tf2_19/keras/best.ckpt",
                                         "tf2_19/keras3/ckpt", "tf2_19/custom/best.ckpt"));
  INFO(prefix);
  const fs::path hdf5 = prefix.parent_path() / "model.h5";
  CHECK(kept(bound(prefix, hdf5)) == kept(bound(hdf5)));
}

TEST_CASE("without a config, the variables tell their layers' names") {
  Strings wanted = kept(bound(saved("tf2_19/keras/model.h5")));
  for (std::string& line : wanted) {
    if (line.starts_with("inner/")) line.erase(0, line.find('/') + 1);  // A nested model gives no scope.
  }
  CHECK(kept(bound(saved("tf2_19/keras/best.ckpt"))) == wanted);
  CHECK(kept(bound(saved("tf2_19/keras3/ckpt"))) == kept(bound(saved("tf2_19/keras3/model.h5"))));
}

TEST_CASE("a Keras 3 export gives each weight once") {
  const Source source = bound(saved("tf2_19/keras3/export"));
  CHECK(kept(source) == kept(bound(saved("tf2_19/keras3/model.h5"))));
  CHECK(names_with(source, Role::state).size() == 2);
  CHECK_THAT(source.notes.at(0), mentions("9 weights"));
}

TEST_CASE("a checkpoint that does not fit the architecture is refused") {
  const ScratchFolder scratch;
  const fs::path folder = copy_of("tf2_19/keras", scratch);
  const fs::path architecture = folder / "architecture.json";
  const auto attempt = [&] { return describe_source(folder / "best.ckpt", {.architecture = architecture}); };
  SECTION("other names are no misfit") {
    replace_in(architecture, R"("name": "free")", R"("name": "renamed")");
    const auto tensors = attempt().tensors;
    CHECK(std::any_of(tensors.begin(), tensors.end(),
                      [](const auto& each) { return each.name == "inner/renamed/bias"; }));
  }
  SECTION("another size") {
    replace_in(architecture, R"("units": 3)", R"("units": 4)");
    CHECK_THROWS_WITH(attempt(),
                      mentions("best.ckpt") && mentions("layer_with_weights-0/kernel") && mentions("(3, 3)"));
  }
  SECTION("a weight too many") {
    replace_in(architecture, R"("use_bias": true)", R"("use_bias": false)");
    CHECK_THROWS_WITH(attempt(), mentions("layer_with_weights-0/bias"));
  }
  SECTION("a weight too few") {
    replace_in(architecture, R"("scale": false)", R"("scale": true)");
    CHECK_THROWS_WITH(attempt(), mentions("'gamma'") && mentions("'bn'"));
  }
  SECTION("another model") {
    CHECK_THROWS_WITH(describe_source(saved("tf2_19/trained"), {.architecture = architecture}),
                      mentions("6 layers with weights") && mentions("has 1"));
  }
}

}  // namespace weightmap::test
