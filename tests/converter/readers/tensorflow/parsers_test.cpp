// What no current TensorFlow writes: compressed and big-endian bundles, huge slices, and hostile bytes.
#include <leveldb/env.h>
#include <leveldb/table_builder.h>
#include <weightmap/error.h>

#include <cstring>
#include <numeric>
#include <protozero/pbf_writer.hpp>
#include <random>

#include "converter/src/readers/tensorflow/crc32c.h"
#include "converter/src/readers/tensorflow/frozen_graph.h"
#include "converter/src/readers/tensorflow/meta_graph.h"
#include "converter/src/readers/tensorflow/object_graph.h"
#include "converter/src/readers/tensorflow/table.h"
#include "converter/src/readers/tensorflow/text_proto.h"
#include "converter/src/source/format.h"
#include "tests/converter/readers/tensorflow/listing.h"
#include "tests/support/catch.h"

namespace weightmap::test {
namespace {

namespace fs = std::filesystem;
using namespace converter::tensorflow;
using namespace std::string_literals;
using Entries = std::map<std::string, std::string>;

Entries entries_of(std::string_view table) {
  Entries entries;
  read_table(table, [&](std::string_view key, std::string_view value) { entries.emplace(key, value); });
  return entries;
}

void write_table(const fs::path& path, const Entries& entries, leveldb::CompressionType compression) {
  leveldb::WritableFile* opened = nullptr;
  REQUIRE(leveldb::Env::Default()->NewWritableFile(path, &opened).ok());
  const std::unique_ptr<leveldb::WritableFile> file(opened);
  leveldb::Options options;
  options.compression = compression;
  options.block_size = 1024;
  leveldb::TableBuilder builder(options, file.get());
  for (const auto& [key, value] : entries) builder.Add(key, value);
  REQUIRE(builder.Finish().ok());
}

std::uint32_t crc_of(std::string_view bytes) {
  Crc32c crc;
  crc.add(std::as_bytes(std::span(bytes)));
  return crc.masked();
}

std::string varints(std::initializer_list<std::uint64_t> values) {
  std::string bytes;
  for (const std::uint64_t value : values) protozero::add_varint_to_buffer(&bytes, value);
  return bytes;
}

// A table of nothing but an index block, with a right checksum.
std::string table_with_index(std::string block, char compression = 0, std::optional<std::uint64_t> claimed_size = {}) {
  std::string footer = varints({0, 0, 0, claimed_size.value_or(block.size())});
  footer.resize(40);
  block += compression;
  const std::uint32_t crc = crc_of(block);
  block.append(reinterpret_cast<const char*>(&crc), sizeof crc);
  return block + footer + "\x57\xFB\x80\x8B\x24\x75\x47\xDB";
}

std::string vector_entry(int data_type, std::int64_t length, std::string_view bytes) {
  std::string entry;
  protozero::pbf_writer writer(entry);
  writer.add_int32(1, data_type);
  writer.add_message(2, "\x12"s + static_cast<char>(1 + varints({static_cast<std::uint64_t>(length)}).size()) + "\x08" +
                            varints({static_cast<std::uint64_t>(length)}));
  writer.add_uint64(5, bytes.size());
  writer.add_fixed32(6, crc_of(bytes));
  return entry;
}

Listing constant(const std::string& tensor) {
  const std::string text = "node { name: 'c' op: 'Const' attr { key: 'value' value { tensor { " + tensor + " } } } }";
  return listing_of(parse_frozen_graph(Blob(binary_from_text(text, Proto::graph))));
}

// The slice of a tensor whose every element is its own position.
Slice counting_slice(const Shape& whole, const std::vector<Extent>& extents) {
  return {extents, [=] {
            return [=, shape = slice_shape(extents, whole), next = std::int64_t{0}](std::span<std::byte> into) mutable {
              for (std::size_t at = 0; at < into.size(); at += 4, ++next) {
                const auto position = static_cast<std::int32_t>((extents[0].start + next / shape[1]) * whole[1] +
                                                                extents[1].start + next % shape[1]);
                std::memcpy(&into[at], &position, 4);
              }
            };
          }};
}

}  // namespace

TEST_CASE("crc32c is Castagnoli's, masked") { CHECK(crc_of("123456789") == std::rotr(0xE3069283U, 15) + 0xA282EAD8U); }

TEST_CASE("tables of several Snappy blocks are read") {
  const ScratchFolder scratch;
  const auto fixture =
      GENERATE(table<std::string, std::string>({{"tf2_19/keras", "best.ckpt.index"}, {"tf1_14/v1", "model.ckpt"}}));
  const fs::path path = copy_of(std::get<0>(fixture), scratch) / std::get<1>(fixture);
  const Listing wanted = listing_of(path);
  const auto plain_size = fs::file_size(path);
  write_table(path, entries_of(read_file(path)), leveldb::kSnappyCompression);
  REQUIRE(fs::file_size(path) < plain_size);
  CHECK(listing_of(path) == wanted);
}

TEST_CASE("no size, key or checksum in a table is trusted") {
  const std::string restarts = "\0\0\0\0\1\0\0\0"s;
  CHECK(entries_of(table_with_index(restarts)).empty());
  CHECK_THROWS_WITH(entries_of(table_with_index(restarts, 0, std::uint64_t{1} << 50)), mentions("outside the table"));
  const std::string handle = varints({0, std::uint64_t{1} << 50});
  CHECK_THROWS_WITH(entries_of(table_with_index(varints({0, 0, handle.size()}) + handle + restarts)),
                    mentions("outside the table"));
  CHECK_THROWS_WITH(entries_of(table_with_index(varints({0xFFFFFFF0}) + "\0a"s, 1)), mentions("compressed block"));
  // The two lengths add up to 1 in 32 bits.
  CHECK_THROWS_WITH(entries_of(table_with_index(varints({0, 0xFFFFFFF0, 0x11}) + "key" + restarts)),
                    mentions("longer than its block"));
  CHECK_THROWS_WITH(entries_of(table_with_index("\xFF\xFF\xFF\xFF")), mentions("restart"));
  CHECK_THROWS_WITH(entries_of(table_with_index(varints({2, 0, 0}) + restarts)), mentions("too short"));
  CHECK_THROWS_WITH(entries_of(table_with_index(restarts, 2)), mentions("unknown compression"));
  std::string flipped = table_with_index(restarts);
  flipped[0] ^= 1;
  CHECK_THROWS_WITH(entries_of(flipped), mentions("checksum"));
}

TEST_CASE("a bundle's index must agree with itself") {
  const ScratchFolder scratch;
  const std::string data = "\x3F\x80\0\0\x40\0\0\0"s;
  write_file(scratch / "b.data-00000-of-00001", data);
  const auto read = [&](const Entries& entries) {
    write_table(scratch / "b.index", entries, leveldb::kNoCompression);
    return listing_of(scratch / "b");
  };
  const std::string header = "\x08\x01";
  const std::string floats = vector_entry(1, 2, data);
  CHECK(read({{"", header}, {"w", floats}}).at("w") == "float32\t2\t3f80000040000000");
  SECTION("big-endian numbers are reversed, each half of a complex one on its own") {
    CHECK(read({{"", header + "\x10\x01"}, {"w", floats}}).at("w") == "float32\t2\t0000803f00000040");
    CHECK(read({{"", header + "\x10\x01"}, {"w", vector_entry(8, 1, data)}}).at("w") ==
          "complex64\t1\t0000803f00000040");
  }
  SECTION("contradictions") {
    CHECK_THROWS_WITH(read({{"w", floats}}), mentions("no bundle header"));
    CHECK_THROWS_WITH(read({{"", header + "\x1A\x02\x10\x02"}, {"w", floats}}), mentions("version 2"));
    CHECK_THROWS_WITH(read({{"", header}, {"w", floats + "\x18\x01"}}), mentions("'w'") && mentions("shard 1"));
    CHECK_THROWS_WITH(read({{"", header}, {"w", vector_entry(1, 3, data)}}), mentions("takes 12 bytes"));
    CHECK_THROWS_WITH(read({{"", header}, {"w", vector_entry(1, INT64_MAX, data)}}), mentions("impossibly large"));
    CHECK_THROWS_WITH(read({{"", header}, {"v", floats}, {"w", floats}}), mentions("overlap"));
    CHECK_THROWS_WITH(read({{"", header}, {"w", floats + "\x3A\x02\x0A\x00"s}}),
                      mentions("slice") && mentions("missing"));
    CHECK_THROWS_WITH(read({{"", header}, {slice_key("w", {{0, 2}}), floats}}), mentions("belongs to no tensor"));
    CHECK_THROWS_WITH(read({{"", header}, {"w", "\x0A\x00"s}}), mentions("b.index") && mentions("wrong type"));
  }
}

TEST_CASE("a Keras 3 export keeps a second copy that differs") {
  const ScratchFolder scratch;
  const fs::path folder = copy_of("tf2_19/keras3/export", scratch);
  const fs::path index = folder / "variables/variables.index";
  Entries entries = entries_of(read_file(index));
  const std::string key = "_all_variables/0/.ATTRIBUTES/VARIABLE_VALUE";
  REQUIRE_FALSE(listing_of(folder).contains(key));

  const fs::path shard = folder / "variables/variables.data-00000-of-00001";
  const std::string other(12, 'x');
  entries.at(key) = vector_entry(1, 3, other) + "\x20" + varints({fs::file_size(shard)});
  write_file(shard, read_file(shard) + other);
  write_table(index, entries, leveldb::kNoCompression);
  CHECK(listing_of(folder).at(key) == "float32\t3\t787878787878787878787878");
}

TEST_CASE("a layer with a step count and a decay is no optimizer") {
  const auto role_of_children = [](std::initializer_list<const char*> names) {
    TrackableGraph trackable{.graph = {.nodes = {{.children = {{"part", 1}}}, {}}}};
    for (const char* name : names) {
      trackable.graph.nodes[1].children.push_back({name, trackable.graph.nodes.size()});
      trackable.graph.nodes.emplace_back();
    }
    trackable.details.resize(trackable.graph.nodes.size());
    return roles_of(trackable).back();
  };
  CHECK(role_of_children({"iterations", "decay", "codebook"}) == converter::Role::weight);
  CHECK(role_of_children({"iter", "decay", "learning_rate"}) == converter::Role::training);
}

TEST_CASE("slice keys are TensorFlow's ordered codes") {
  CHECK(slice_key("w", {{0, Extent::kWholeAxis}, {63, 64}}) == "\0w\0\1\1\2\x80\x7F\xBF\xC0\x40"s);
  CHECK(slice_key("w", {{8191, 8192}}) == "\0w\0\1\1\1\xDF\xFF\xE0\x20\0"s);
  CHECK(slice_key("w", {{0, INT64_MAX}}) == "\0w\0\1\1\1\x80\xFF\xC0\x7F\xFF\xFF\xFF\xFF\xFF\xFF\xFF"s);
}

TEST_CASE("slices larger than any buffer stream in order, in small pieces") {
  const Shape whole{700, 601};
  const auto stream = stream_slices({counting_slice(whole, {{300, 400}, {1, 600}}), counting_slice(whole, {{}, {0, 1}}),
                                     counting_slice(whole, {{0, 300}, {1, 600}}), counting_slice(whole, {{5, 0}, {}})},
                                    whole, DType::i32, "w");
  std::vector<std::int32_t> wanted(700 * 601);
  std::iota(wanted.begin(), wanted.end(), 0);
  std::vector<std::byte> found;
  stream([&](std::span<const std::byte> piece) {
    CHECK(piece.size() <= 512 << 10);
    found.insert(found.end(), piece.begin(), piece.end());
  });
  REQUIRE(found.size() == wanted.size() * 4);
  CHECK(std::memcmp(found.data(), wanted.data(), found.size()) == 0);
}

TEST_CASE("slices must cover their tensor exactly") {
  const Shape whole{2, 4};
  const auto read = [&](Extent first, Extent second) {
    return converter::read_all(stream_slices({counting_slice(whole, {{}, first}), counting_slice(whole, {{}, second})},
                                             whole, DType::i32, "w"));
  };
  CHECK(read({0, 1}, {1, 3}).size() == 32);
  CHECK_THROWS_WITH(read({0, 1}, {2, 2}), mentions("only 24 of its 32 bytes"));
  CHECK_THROWS_WITH(read({0, 2}, {1, 3}), mentions("overlap"));
  CHECK_THROWS_WITH(read({0, 2}, {1, 2}), mentions("leave a gap"));
  CHECK_THROWS_WITH(read({0, 2}, {3, 2}), mentions("outside"));
}

TEST_CASE("a constant's values must fit its shape") {
  const std::string three = "tensor_shape { dim { size: 3 } } ";
  CHECK(constant("dtype: DT_COMPLEX64 " + three + "scomplex_val: [0, 0, 1, 2]").at("c") ==
        "complex64\t3\t00000000000000000000803f000000400000803f00000040");
  CHECK(constant("dtype: DT_UINT32 uint32_val: 0xfffffffe").at("c") == "uint32\t\tfeffffff");
  CHECK(constant("dtype: DT_FLOAT " + three + "float_val: -inf, float_val: 1e-45f; float_val: 1.5").at("c") ==
        "float32\t3\t000080ff010000000000c03f");
  CHECK_THROWS_WITH(constant("dtype: DT_FLOAT " + three + "tensor_content: 'abcd'"), mentions("takes 12 bytes"));
  CHECK_THROWS_WITH(constant("dtype: DT_INT8 int_val: [1, 2]"), mentions("2 are stored"));
  CHECK_THROWS_WITH(constant("dtype: DT_COMPLEX64 scomplex_val: 1"), mentions("middle of an element"));
  CHECK_THROWS_WITH(constant("dtype: DT_FLOAT tensor_shape { dim { size: -1 } }"), mentions("length -1"));
  CHECK_THROWS_WITH(constant("dtype: DT_FLOAT tensor_shape { dim { size: 1000000000000 } } float_val: 1"),
                    mentions("repeat one value"));
}

TEST_CASE("broken text is refused with its line") {
  const auto parse = [](const std::string& text) { return binary_from_text(text, Proto::graph); };
  CHECK(parse("# comment\nnode < name: 'a' \"\\x62\\143\" [x.y/z] { any: 1 } >") ==
        "\x0A\x05\x0A\x03"
        "abc");
  CHECK_THROWS_WITH(parse("node {\n name: 'a'\n"), mentions("line 3") && mentions("end of the file"));
  CHECK_THROWS_WITH(parse("node { name: 'a"), mentions("rest of a string"));
  CHECK_THROWS_WITH(parse("node: 3"), mentions("a message for node"));
  std::string deep;
  for (int depth = 0; depth < 100'000; ++depth) deep += "a{";
  CHECK_THROWS_WITH(parse(deep), mentions("nested"));
}

TEST_CASE("mutated graphs are read or refused, and nothing else") {
  using Parse = void (*)(const std::string&);
  const std::pair<std::string, Parse> parsers[] = {
      {"tf1_14/frozen.pb", [](const std::string& bytes) { listing_of(parse_frozen_graph(Blob(bytes))); }},
      {"tf1_14/frozen.pbmm", [](const std::string& bytes) { listing_of(parse_memmapped_graph(Blob(bytes))); }},
      {"tf1_14/saved_model/saved_model.pb",
       [](const std::string& bytes) { needed_constants(parse_saved_model(bytes)); }},
  };
  std::mt19937 random(1);
  for (const auto& [name, parse] : parsers) {
    const std::string whole = read_file(saved(name));
    int refused = 0;
    for (int round = 0; round < 300; ++round) {
      std::string bytes = whole;
      bytes[random() % bytes.size()] = static_cast<char>(random());
      try {
        parse(bytes);
      } catch (const Error&) {
        ++refused;
      }
    }
    CHECK(refused > 0);
  }
}

}  // namespace weightmap::test
