// Every rule that opening enforces, broken one at a time.
#include <sys/stat.h>
#include <weightmap/model.h>

#include <cstring>

#include "runtime/src/base/failed_download.h"
#include "schema/limits.h"
#include "tests/support/container_builder.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"

namespace weightmap::test {
namespace {

using namespace std::string_literals;
constexpr ErrorCode kDamaged = ErrorCode::damaged;

ContainerBuilder sound_container() {
  ContainerBuilder builder;
  builder.add<float>("a", {2}, {1, 2});
  builder.add<float>("b", {1}, {3});
  builder.attachments = {{"note", "text"}};
  return builder;
}

// As a buffer, and as a file both mapped and read.
void check_refused(const std::string& bytes, ErrorCode code, const std::string& text) {
  check_fails([&] { return model_from(bytes); }, code, text);
  const ScratchFolder folder;
  write_file(folder / "bad.wmap", bytes);
  for (const Paging paging : {Paging::lazy, Paging::read}) {
    const auto open = [&] { return Model::open(folder / "bad.wmap", {.paging = paging}); };
    check_fails(open, code, text);
    check_fails(open, code, "bad.wmap: ");
  }
}

std::string with_header(const std::function<void(schema::Header&)>& edit) {
  std::string bytes = sound_container().bytes();
  edit_header(bytes, edit);
  return bytes;
}

std::string with_index(const std::function<void(IndexParts&)>& edit) {
  ContainerBuilder builder = sound_container();
  builder.edit_index = edit;
  return builder.bytes();
}

// Sets a field of the first tensor, by its position in docs/format.md.
template <typename Field>
std::string with_field(std::size_t position, Field value) {
  return with_index([=](IndexParts& parts) {
    std::memcpy(reinterpret_cast<char*>(parts.tensors.data()) + position, &value, sizeof value);
  });
}

std::string with_tensor(const TensorSpec& tensor) {
  ContainerBuilder builder;
  builder.tensors = {tensor};
  return builder.bytes();
}

TEST_CASE("paths that name no container file") {
  const ScratchFolder folder;
  check_fails([&] { return Model::open(folder / "absent\n"); }, ErrorCode::not_found, "absent\\x0a: cannot open");
  check_fails([&] { return Model::open(folder.path()); }, ErrorCode::invalid_argument, "is a folder");
  REQUIRE(::mkfifo((folder / "pipe").c_str(), 0600) == 0);
  check_fails([&] { return Model::open(folder / "pipe"); }, ErrorCode::invalid_argument, "regular file");
  write_file(folder / "m", sound_container().bytes());
  check_fails([&] { return Model::open(folder / "m\0x"s); }, ErrorCode::invalid_argument, "zero byte");
}

TEST_CASE("what a failed download leaves") {
  check_refused("", kDamaged, "is empty");
  check_refused("version https://git-lfs.github.com/spec/v1\noid sha256:12\nsize 5\n", kDamaged, "git lfs pull");
  check_refused("/annex/objects/SHA256E-s5--12.wmap\n", kDamaged, "git annex get");
  check_refused("\xEF\xBB\xBF\r\n<!DOCTYPE HTML><title>Sign in</title>", kDamaged, "HTML page");
  check_refused("<?xml version=\"1.0\"?>\n<Error><Code>AccessDenied</Code></Error>", kDamaged, "XML error");
  const std::string safetensors = "<\0\0\0\0\0\0\0{\"<html>\":{}}"s;
  CHECK_FALSE(diagnose_failed_download(std::as_bytes(std::span(safetensors))));
}

TEST_CASE("files of another kind") {
  check_refused("\x89HDF\r\n\x1a\n", ErrorCode::unsupported, "an HDF5 file");
  check_refused("PK\x03\x04", ErrorCode::unsupported, "a zip archive");
  check_refused(std::string(100, 'x'), ErrorCode::unsupported, "not a weightmap container");
}

TEST_CASE("damage in transfer") {
  const std::string sound = sound_container().bytes();
  check_refused(std::string(sound).erase(4, 1), kDamaged, "text mode");
  check_refused("\xEF\xBF\xBD" + sound.substr(1), kDamaged, "text mode");
  check_refused(sound.substr(0, 3), kDamaged, "cut off");
  check_refused(sound.substr(0, 100), kDamaged,
                "cut off: expected " + std::to_string(sound.size()) + " bytes, found 100");
  check_refused(sound + '\n', kDamaged, "extra bytes");
  check_refused(std::string(sound).replace(8, 1, "\x07"), kDamaged, "the header is damaged");
  check_refused(std::string(sound).replace(70, 1, "?"), kDamaged, "the index is damaged");
}

TEST_CASE("containers of a later release") {
  const auto later = ErrorCode::unsupported;
  check_refused(with_header([](auto& header) { header.format_version = 2; }), later,
                "version 2 needs a newer weightmap");
  check_refused(with_header([](auto& header) { header.required_features = 8; }), later, "feature 3 needs a newer");
  check_refused(with_field<std::uint8_t>(55, 3), later, "'a' has layout 3, which needs a newer");
  CHECK_NOTHROW(model_from(with_header([](auto& header) { header.reserved = 1; })).verify());
}

TEST_CASE("headers that contradict the file") {
  check_refused(with_header([](auto& header) { header.format_version = 0; }), kDamaged, "version 0");
  check_refused(with_header([](auto& header) { header.index_offset = 8; }), kDamaged, "does not lie between");
  check_refused(with_header([](auto& header) { header.index_offset = -8; }), kDamaged, "does not lie between");
  check_refused(with_header([](auto& header) { header.index_size = header.file_size; }), kDamaged, "does not lie");
  check_refused(with_header([](auto& header) { header.index_offset = 68; }), kDamaged, "not at a multiple of 8");
  for (const std::uint64_t size : {0, 7, 40}) {
    check_refused(with_header([=](auto& header) { header.index_size = size; }), kDamaged, "not a valid FlatBuffer");
  }
}

TEST_CASE("tensors that contradict the file") {
  check_refused(with_field<std::uint64_t>(0, 1 << 20), kDamaged, "tensor 'a' (8 bytes at 1048576) passes the end");
  check_refused(with_field<std::uint64_t>(0, -1), kDamaged, "passes the end");
  check_refused(with_field<std::uint64_t>(0, 100), kDamaged, "not at a multiple of 64");
  check_refused(with_field<std::uint64_t>(8, 4), kDamaged, "float32 (2,): expected 8 bytes, found 4");
  check_refused(with_field<std::uint32_t>(32, -1), kDamaged, "outside 'names'");
  check_refused(with_field<std::uint32_t>(44, 1000), kDamaged, "outside 'names'");
  check_refused(with_field<std::uint32_t>(48, 2), kDamaged, "outside 'dimensions'");
  check_refused(with_tensor({"t", DType::f32, {-1}, ""}), kDamaged, "negative length");
  check_refused(with_tensor({"t", DType::f32, {1LL << 31, 1LL << 31}, ""}), kDamaged, "too many elements");
  check_refused(with_index([](auto& parts) { parts.derived = {with_range(parts.tensors[0], 1 << 20, 8)}; }), kDamaged,
                "passes the end");

  std::string bytes = sound_container().bytes();
  bytes.pop_back();
  edit_header(bytes, [](auto& header) { --header.file_size; });
  check_refused(bytes, kDamaged, "attachment 'note'");
}

TEST_CASE("a wrong order of names") {
  check_refused(with_index([](auto& parts) { parts.by_name = {0}; }), kDamaged, "1 entries for 2 tensors");
  check_refused(with_index([](auto& parts) { parts.by_name = {0, 2}; }), kDamaged, "lists tensor 2 of 2");
  check_refused(with_index([](auto& parts) { parts.by_name = {1, 0}; }), kDamaged, "out of order");
  check_refused(with_index([](auto& parts) { parts.names[3] = 'a'; }), kDamaged, "two tensors are named 'a'");
  check_refused(with_field<std::uint32_t>(36, 6), kDamaged, "names of different tensors overlap");
}

TEST_CASE("past the limits") {
  const auto limit = ErrorCode::limit_exceeded;
  check_refused(with_header([](auto& header) { header.index_size = schema::kMaxIndexSize + 1; }), limit,
                "the limit is");
  check_refused(with_tensor({std::string(schema::kMaxNameLength + 1, 'n'), DType::u8, {}, "x"}), limit, "16385 bytes");
  check_refused(with_tensor({"t", DType::u8, std::vector<std::int64_t>(33, 1), "x"}), limit, "33 axes");
  CHECK_NOTHROW(model_from(with_tensor({"t", DType::u8, std::vector<std::int64_t>(32, 1), "x"})));
}

TEST_CASE("a buffer must be aligned") {
  const std::string shifted = "1234" + sound_container().bytes();
  check_fails([&] { return Model::from_buffer(std::as_bytes(std::span(shifted)).subspan(4)); },
              ErrorCode::invalid_argument, "multiple of 8");
}

TEST_CASE("an index with any byte changed and a right checksum is refused or stays within the file") {
  ContainerBuilder builder = sound_container();
  builder.graph = "graph";
  builder.metadata = {{"key", "value"}};
  const std::string sound = builder.bytes();
  std::size_t refused = 0;
  for (std::size_t position = sizeof(schema::Header); position < sound.size(); ++position) {
    for (const int change : {1, 4, 0x80, 0xFF}) {
      std::string bytes = sound;
      bytes[position] = static_cast<char>(bytes[position] ^ change);
      edit_header(bytes, [](auto&) {});
      try {
        const Model model = model_from(bytes);
        const auto inside = [&](std::span<const std::byte> part) {
          return part.empty() || (part.data() >= model.bytes().data() && &part.back() <= &model.bytes().back());
        };
        for (const Tensor tensor : model.tensors()) {
          REQUIRE(inside(tensor.bytes()));
          REQUIRE(inside(std::as_bytes(tensor.shape())));
          REQUIRE(model.find(tensor.name()));
        }
        for (const Attachment& attachment : model.attachments()) REQUIRE(inside(attachment.bytes));
        for (const MetadataEntry& entry : model.metadata()) REQUIRE(inside(std::as_bytes(std::span(entry.value))));
        model.verify();
      } catch (const Error&) {
        ++refused;
      }
    }
  }
  CHECK(refused > sound.size());
}

}  // namespace
}  // namespace weightmap::test
