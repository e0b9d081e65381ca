#include <weightmap/model.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <random>

#include "runtime/src/base/hash.h"
#include "runtime/src/container/container.h"
#include "tests/support/container_builder.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"

namespace weightmap::test {
namespace {

std::string_view text_of(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::string random_bytes(std::mt19937& random, std::size_t size) {
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

ContainerBuilder sample() {
  ContainerBuilder builder;
  builder.add<float>("dense/kernel", {2, 3}, {1, 2, 3, 4, 5, 6});
  builder.add<std::int64_t>("count", {}, {42});
  builder.add<float>("empty", {4, 0}, {});
  builder.derived.push_back({"scale", DType::u8, {3}, "abc"});
  builder.metadata = {{"source_kind", "test"}};
  builder.attachments = {{"keras/config.json", "{}"}};
  builder.no_graph_reason = "layer 'x' is a Lambda";
  return builder;
}

TEST_CASE("a model gives its tensors, metadata and attachments") {
  const ScratchFolder folder;
  ContainerBuilder builder = sample();
  builder.index_last = GENERATE(false, true);
  write_file(folder / "a model é.wmap", builder.bytes());
  const bool from_file = GENERATE(false, true);
  const Model model = from_file ? Model::open(folder / "a model é.wmap") : builder.model();

  std::vector<std::string> names;
  for (const Tensor tensor : model.tensors()) names.emplace_back(tensor.name());
  CHECK(names == std::vector<std::string>{"dense/kernel", "count", "empty"});
  const Tensor kernel = model.tensor("dense/kernel");
  CHECK(kernel.source_name() == "dense/kernel:0");
  CHECK(std::vector(kernel.shape().begin(), kernel.shape().end()) == std::vector<std::int64_t>{2, 3});
  CHECK(kernel.values<float>()[5] == 6);
  CHECK(reinterpret_cast<std::uintptr_t>(kernel.bytes().data()) % 64 == 0);
  CHECK(model.tensor("count").shape().empty());
  CHECK(model.tensor("count").values<std::int64_t>()[0] == 42);
  CHECK(model.tensor("empty").bytes().empty());

  CHECK(model.metadata("source_kind").value() == "test");
  CHECK_FALSE(model.metadata("other"));
  CHECK(model.metadata().at(0).key == "source_kind");
  CHECK(text_of(model.attachments().at(0).bytes) == "{}");
  CHECK_FALSE(model.has_graph());
  CHECK(model.no_graph_reason() == builder.no_graph_reason);
  CHECK(model.path() == (from_file ? (folder / "a model é.wmap").string() : "<buffer>"));
  CHECK_NOTHROW(model.verify());
}

TEST_CASE("derived tensors and the graph are for the executor alone") {
  ContainerBuilder builder = sample();
  builder.graph = "opaque";
  const Model model = builder.model();
  CHECK_FALSE(model.find("scale"));
  CHECK(container_of(model).entry_count() == 4);
  CHECK(text_of(container_of(model).entry(3).bytes()) == "abc");
  CHECK(text_of(container_of(model).graph_bytes()) == "opaque");
  CHECK(model.no_graph_reason().empty());
}

TEST_CASE("a wrong name or type is an error that says what is there") {
  const Model model = sample().model();
  check_fails([&] { return model.tensor("dense"); }, ErrorCode::not_found, "no tensor is named 'dense'");
  check_fails([&] { return model.tensor("count:0"); }, ErrorCode::not_found, "source's name for 'count'");
  check_fails([&] { return model.tensor("count").values<double>(); }, ErrorCode::invalid_argument,
              "'count' holds int64, not float64");
}

TEST_CASE("views last as long as any copy of the model, whatever happens to its path") {
  const ScratchFolder folder;
  write_file(folder / "m.wmap", sample().bytes());
  std::optional<Model> first = Model::open(folder / "m.wmap");
  const auto values = first->tensor("dense/kernel").values<float>();
  const Model second = *first;
  first.reset();
  std::filesystem::remove(folder / "m.wmap");
  CHECK(values[1] == 2);
  CHECK_NOTHROW(second.verify());
}

TEST_CASE("the content hash follows every weight") {
  ContainerBuilder changed = sample();
  CHECK(changed.model().content_hash() == sample().model().content_hash());
  changed.tensors[0].bytes[0] ^= 1;
  CHECK(changed.model().content_hash() != sample().model().content_hash());
}

TEST_CASE("a dtype of a later release leaves the bytes readable") {
  ContainerBuilder builder;
  builder.tensors.push_back({"packed", static_cast<DType>(200), {8}, "1234"});
  const Model model = builder.model();
  CHECK(text_of(model.tensor("packed").bytes()) == "1234");
  check_fails([&] { return model.tensor("packed").values<std::uint8_t>(); }, ErrorCode::invalid_argument, "unknown");
}

TEST_CASE("random sets of tensors come back as they went in") {
  std::mt19937 random(1);
  for (int round = 0; round < 100; ++round) {
    ContainerBuilder builder;
    for (int number = 0; number < round % 25; ++number) {
      TensorSpec tensor{random_bytes(random, random() % 4) + "/" + std::to_string(number),
                        static_cast<DType>(random() % 15)};
      std::size_t size = dtype_size(tensor.dtype);
      for (auto axes = random() % 5; axes > 0; --axes) size *= tensor.shape.emplace_back(random() % 6);
      tensor.bytes = random_bytes(random, size);
      builder.tensors.push_back(tensor);
    }
    const Model model = builder.model();
    REQUIRE(model.tensors().size() == builder.tensors.size());
    for (const TensorSpec& expected : builder.tensors) {
      const Tensor found = model.tensor(expected.name);
      REQUIRE(found.dtype() == expected.dtype);
      REQUIRE(std::vector(found.shape().begin(), found.shape().end()) == expected.shape);
      REQUIRE(text_of(found.bytes()) == expected.bytes);
      REQUIRE_FALSE(model.find(expected.name + "x"));
    }
    model.verify();
  }
}

TEST_CASE("a tensor past 4 GiB, and one after it") {
  constexpr std::int64_t kSize = std::int64_t{5} << 30;
  constexpr std::uint64_t kStart = 16384;
  ContainerBuilder builder;
  builder.add<std::uint8_t>("huge", {kSize}, {});
  builder.add<std::uint8_t>("after", {2}, {'o', 'k'});
  builder.edit_index = [](IndexParts& parts) {
    parts.tensors[0] = with_range(parts.tensors[0], kStart, kSize);
    parts.tensors[1] = with_range(parts.tensors[1], kStart + kSize, 2);
  };
  std::string start = builder.bytes();
  edit_header(start, [](schema::Header& header) { header.file_size = kStart + kSize + 2; });
  const ScratchFolder folder;
  std::ofstream(folder / "sparse.wmap", std::ios::binary)
          .write(start.data(), std::ssize(start))
          .seekp(kStart + kSize - 1)
      << "!ok";

  const Model model = Model::open(folder / "sparse.wmap");
  CHECK(model.tensor("huge").values<std::uint8_t>().size() == kSize);
  CHECK(model.tensor("huge").values<std::uint8_t>().back() == '!');
  CHECK_NOTHROW(model.tensor("after").verify());
}

TEST_CASE("verify names the damaged part") {
  const std::string sound = sample().bytes();
  const auto damaged_at = [&](std::size_t position) {
    std::string bytes = sound;
    bytes.at(position) ^= 1;
    return model_from(bytes);
  };
  const std::size_t scale = sound.rfind("abc");
  check_fails([&] { damaged_at(scale).verify(); }, ErrorCode::damaged, "derived tensor 'scale' is damaged");
  check_fails([&] { damaged_at(scale + 3).verify(); }, ErrorCode::damaged, "padding");
  check_fails([&] { damaged_at(sound.size() - 1).verify(); }, ErrorCode::damaged, "attachment 'keras/config.json'");
  const Model model = damaged_at(scale - 64);
  check_fails([&] { model.tensor("count").verify(); }, ErrorCode::damaged, "tensor 'count' is damaged");
  CHECK_NOTHROW(model.tensor("dense/kernel").verify());
}

TEST_CASE("two tensors may share a range, but not part of one") {
  ContainerBuilder builder;
  const std::vector<std::uint8_t> zeros(128);
  builder.add("a", {128}, zeros);
  builder.add("b", {128}, zeros);
  const auto moved_by = [&](std::uint64_t shift) {
    builder.edit_index = [shift](IndexParts& parts) {
      parts.tensors[1] = with_range(parts.tensors[1], parts.tensors[0].offset() + shift, 128);
    };
    return builder.model();
  };
  CHECK_NOTHROW(moved_by(0).verify());
  check_fails([&] { moved_by(64).verify(); }, ErrorCode::damaged, "tensor 'b' overlaps tensor 'a'");
}

TEST_CASE("a container cut at any length is refused, and so is a flip of any bit") {
  ContainerBuilder builder = sample();
  builder.index_last = GENERATE(false, true);
  const std::string sound = builder.bytes();
  for (std::size_t position = 0; position < sound.size(); ++position) {
    CAPTURE(position);
    REQUIRE_THROWS_AS(model_from(sound.substr(0, position)), Error);
    for (int bit = 0; bit < 8; ++bit) {
      std::string bytes = sound;
      bytes[position] = static_cast<char>(bytes[position] ^ (1 << bit));
      REQUIRE_THROWS_AS(model_from(bytes).verify(), Error);
    }
  }
}

TEST_CASE("hashes are XXH3-64, however the bytes are divided") {
  CHECK(hash_bytes({}) == 0x2D06800538D394C2);
  std::vector<std::uint8_t> values(100'000);
  std::iota(values.begin(), values.end(), std::uint8_t{0});
  const auto bytes = std::as_bytes(std::span(values));
  // From Python's xxhash package: xxh3_64_intdigest(bytes(i % 256 for i in range(100_000))).
  constexpr std::uint64_t kExpected = 0x39CF9D035D60AD58;
  CHECK(hash_bytes(bytes) == kExpected);
  std::mt19937 random(2);
  for (const std::size_t longest : {7, 300, 5000}) {
    Hasher hasher;
    for (auto rest = bytes; !rest.empty();) {
      const std::size_t size = std::min<std::size_t>(rest.size(), random() % longest);
      hasher.update(rest.first(size));
      rest = rest.subspan(size);
    }
    CHECK(hasher.digest() == kExpected);
  }
}

}  // namespace
}  // namespace weightmap::test
