#include "tests/converter/conversion.h"

namespace weightmap::test {
namespace {

namespace fs = std::filesystem;

const Strings kNames = {"zeta/kernel",          "zeta/bias",    "norm/gamma", "norm/beta", "norm/moving_mean",
                        "norm/moving_variance", "alpha/kernel", "alpha/bias"};

Strings keras_weights(const fs::path& name) { return expected_listing((*name.begin() / "model.expected").native()); }

TEST_CASE("a whole model gives get_weights() under the same names, whatever wrote it") {
  const std::string name =
      GENERATE("keras1/model.h5", "keras2/model.h5", "tf2_4/model.h5", "tf2_13/model.h5", "tf2_13/model.keras",
               "tf_keras/model.h5", "tf_keras/model.keras", "tf_keras/windows.keras", "keras3/model.h5",
               "keras3/model.keras", "keras3/unzipped");
  INFO(name);
  const Conversion result(source(name));
  CHECK(result.listing(false) == keras_weights(name));
  CHECK(result.names() == kNames);
  CHECK(result.summary.dropped.size() >= 12);  // Adam has two slots for each of six trainable weights.
  CHECK(result.summary.attachments == Strings{"keras/config.json"});
  CHECK(result.summary.skipped.empty());
  CHECK_FALSE(result.model.metadata("weight_count"));

  const Conversion everything(source(name), {.keep_training_state = true});
  CHECK(everything.summary.dropped.empty());
  CHECK(everything.model.tensors().size() == kNames.size() + result.summary.dropped.size());
  CHECK(everything.model.metadata("weight_count") == "8");
}

TEST_CASE("weights alone convert, and take an architecture from JSON or from a model") {
  const fs::path name =
      GENERATE("keras1/weights.h5", "keras2/weights.h5", "tf2_4/weights.h5", "tf_keras/weights.h5",
               "tf_keras/model.weights.h5", "keras3/model.weights.h5", "keras3/sharded/model.weights.json",
               "keras3/sharded/model_00001.weights.h5", "keras3/sharded");
  INFO(name);
  const fs::path path = source(name.native());
  const Conversion alone(path);
  CHECK(sorted(alone.listing(false)) == sorted(keras_weights(name)));
  CHECK_FALSE(alone.model.has_graph());
  CHECK_THAT(std::string(alone.model.no_graph_reason()), mentions("--architecture"));
  check_refused(path, ErrorCode::unsupported, "a graph is required", {.require_graph = true});
  for (const char* architecture : {"architecture.json", "model.h5"}) {
    const Conversion joined(path, {.architecture = source(name.begin()->native()) / architecture});
    CHECK(joined.listing(false) == keras_weights(name));
    CHECK(joined.names() == kNames);
  }
}

TEST_CASE("an architecture is read as UTF-16, and must be one that fits") {
  const ScratchFolder folder;
  std::string wide = "\xFF\xFE";
  for (const char letter : "\r\n" + read_file(source("keras3/architecture.json"))) wide += {letter, '\0'};
  write_file(folder / "wide.txt", wide);
  const fs::path weights = source("keras3/model.weights.h5");
  CHECK(Conversion(weights, {.architecture = folder / "wide.txt"}).names() == kNames);

  check_refused(weights, ErrorCode::invalid_argument, "holds no Keras config", {.architecture = weights});
  check_refused(weights, ErrorCode::not_found, "absent.json", {.architecture = folder / "absent.json"});
  check_refused(source("keras3/architecture.json"), ErrorCode::invalid_argument, "--architecture");
  CHECK_THROWS_WITH(describe_source(weights, {.architecture = source("keras3/bfloat16.keras")}),
                    mentions("model.weights.h5"));
}

TEST_CASE("a repacked file with a split list of layers gives the same weights, and keeps what was added to it") {
  const Conversion result(source("hdf5/repacked.h5"));
  Strings listing = result.listing(false);
  CHECK(result.names().back() == "class_weights");
  listing.pop_back();
  CHECK(listing == keras_weights("tf_keras"));
  CHECK(result.model.metadata("weight_count") == "8");
}

TEST_CASE("zipping a .keras again changes no byte of the container") {
  const Conversion original(source("keras3/model.keras"));
  for (const char* name : {"rezipped/deflated.keras", "rezipped/zip64.keras"}) {
    CHECK(read_file(Conversion(source(name)).output) == read_file(original.output));
  }
}

TEST_CASE("bfloat16 weights and assets are kept") {
  for (const char* name : {"keras3/bfloat16.keras", "keras3/bfloat16.h5"}) {
    CHECK(Conversion(source(name)).listing(false) == expected_listing("keras3/bfloat16.expected"));
  }
  const Conversion lookup(source("keras3/vocabulary.keras"));
  const auto attachments = lookup.model.attachments();
  REQUIRE(attachments.size() == 2);
  CHECK(attachments[1].name == "assets/layers/string_lookup/vocabulary.txt");
  const auto bytes = attachments[1].bytes;
  CHECK_THAT(std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size()), mentions("red\ngreen"));
}

TEST_CASE("a flipped bit in a stored .keras fails its CRC, in a weight or outside one") {
  const std::string original = read_file(source("keras3/model.keras"));
  const Conversion result(source("keras3/model.keras"), {.keep_training_state = true});
  const auto offset_of = [&](const Tensor& tensor) {
    return original.find(std::string_view(reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size()));
  };
  for (const std::size_t offset : {offset_of(result.model.tensor("zeta/kernel")),
                                   offset_of(result.model.tensor("optimizer/vars/2")), original.find("TREE")}) {
    std::string bytes = original;
    bytes.at(offset) ^= 1;
    check_bytes_refused(bytes, ErrorCode::damaged, "CRC");
  }
}

TEST_CASE("a missing weight or shard is an error") {
  check_refused(source("hdf5/missing_weight.h5"), ErrorCode::damaged, "'norm/norm/beta:0' is missing");
  const ScratchFolder folder;
  fs::copy(source("keras3/sharded"), folder.path());
  const fs::path index = folder / "model.weights.json";
  const fs::path shard = folder / "model_00001.weights.h5";
  fs::resize_file(shard, fs::file_size(shard) - 1);
  check_refused(index, ErrorCode::damaged, "model_00001.weights.h5: the file is cut off");
  fs::copy_file(folder / "model_00000.weights.h5", shard, fs::copy_options::overwrite_existing);
  check_refused(index, ErrorCode::damaged, "model_00001.weights.h5");
  fs::remove(shard);
  check_refused(index, ErrorCode::not_found, "the shard 'model_00001.weights.h5'");
  fs::remove(index);
  check_refused(folder / "model_00003.weights.h5", ErrorCode::damaged, "is a shard missing?");
  CHECK_THAT(describe_source(folder / "model_00000.weights.h5").notes.at(0), mentions("read alone"));
}

}  // namespace
}  // namespace weightmap::test
