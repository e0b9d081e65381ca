#include "converter/src/writer/writer.h"

#include <weightmap/model.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include "converter/src/writer/rounding.h"
#include "runtime/src/base/half.h"
#include "runtime/src/base/message.h"
#include "runtime/src/base/sizes.h"
#include "tests/support/catch.h"
#include "tests/support/files.h"

namespace weightmap::converter {
namespace {

using test::mentions;

ByteStream in_pieces(std::vector<std::byte> bytes, std::size_t piece_size) {
  return [bytes = std::move(bytes), piece_size](const ByteSink& sink) {
    for (std::size_t at = 0; at < bytes.size(); at += piece_size) {
      sink(std::span(bytes).subspan(at, std::min(piece_size, bytes.size() - at)));
    }
  };
}

template <typename T>
StoredTensor tensor_of(const std::string& name, const std::vector<T>& values) {
  const auto bytes = std::as_bytes(std::span(values));
  return {{.name = name,
           .source_name = name,
           .dtype = dtype_of<T>(),
           .shape = {std::ssize(values)},
           .stream = in_pieces({bytes.begin(), bytes.end()}, 7)}};
}

StoredTensor random_tensor(std::mt19937& random, std::size_t number) {
  SourceTensor tensor{.name = concat(random() % 100, '/', number), .source_name = concat("key", number)};
  tensor.dtype = static_cast<DType>(random() % 14);
  tensor.shape.resize(random() % 4);
  for (std::int64_t& length : tensor.shape) length = static_cast<std::int64_t>(random() % 40);
  std::vector<std::byte> bytes(byte_size(tensor.shape, dtype_size(tensor.dtype)).value());
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(random());
  tensor.stream = in_pieces(std::move(bytes), 1 + random() % 9000);
  return {tensor};
}

std::ptrdiff_t offset_of(const Model& model, const Tensor& tensor) {
  return tensor.bytes().data() - model.bytes().data();
}

TEST_CASE("random sets of tensors come back, aligned, and equal contents give equal files") {
  std::mt19937 random(GENERATE(range(0U, 12U)));
  ContainerContents contents{.no_graph_reason = "none"};
  for (std::size_t count = random() % 90; count > 0; --count) {
    if (random() % 2 == 0) contents.first_use.insert(contents.first_use.begin(), contents.tensors.size());
    contents.tensors.push_back(random_tensor(random, count));
  }
  const test::ScratchFolder folder;
  const WriteResult result = write_container(contents, folder / "a");
  write_container(contents, folder / "b");
  CHECK((test::read_file(folder / "a") == test::read_file(folder / "b")));

  const Model model = Model::open(folder / "a");
  model.verify();
  CHECK(result.file_size == model.bytes().size());
  REQUIRE(model.tensors().size() == contents.tensors.size());
  for (std::size_t i = 0; i < contents.tensors.size(); ++i) {
    const SourceTensor& written = contents.tensors[i].source;
    const Tensor found = model.tensor(written.name);
    CHECK(model.tensors()[i].source_name() == written.source_name);
    CHECK(found.dtype() == written.dtype);
    CHECK(std::ranges::equal(found.shape(), written.shape));
    CHECK(std::ranges::equal(found.bytes(), read_all(written.stream)));
    CHECK(offset_of(model, found) % (found.bytes().size() >= 65536 ? 16384 : 64) == 0);
  }
  CHECK(std::is_sorted(contents.first_use.begin(), contents.first_use.end(), [&](std::size_t left, std::size_t right) {
    return offset_of(model, model.tensors()[left]) < offset_of(model, model.tensors()[right]);
  }));
}

TEST_CASE("tensors share a range only if their bytes are equal, whatever their checksums claim") {
  ContainerContents contents{.tensors = {tensor_of<float>("a", {1, 2}), tensor_of<float>("impostor", {1, 3}),
                                         tensor_of<float>("twin", {1, 2})}};
  for (StoredTensor& tensor : contents.tensors) tensor.source.checksum = 7;
  const test::ScratchFolder folder;
  CHECK(write_container(contents, folder / "a").shared_bytes == 8);
  const Model model = Model::open(folder / "a");
  model.verify();
  CHECK(model.tensor("twin").bytes().data() == model.tensor("a").bytes().data());
  CHECK(model.tensor("impostor").values<float>()[1] == 3);
}

TEST_CASE("contents that contradict themselves leave no file") {
  const test::ScratchFolder folder;
  StoredTensor tensor = tensor_of<float>("a", {1, 2});
  CHECK_THROWS_WITH(write_container({.tensors = {tensor, tensor}}, folder / "a"),
                    mentions("two tensors are named 'a'"));
  for (const std::int64_t length : {1, 3}) {
    tensor.source.shape = {length};
    CHECK_THROWS_WITH(write_container({.tensors = {tensor}}, folder / "a"), mentions(concat("expected ", 4 * length)));
  }
  CHECK_THROWS_WITH(write_container({.tensors = {tensor_of<float>(std::string(20000, 'n'), {})}}, folder / "a"),
                    mentions("the limit is 16384"));
  CHECK(std::filesystem::is_empty(folder.path()));
}

// Tries each finite value, the midpoint to the next one, and the floats on either side of that midpoint.
template <typename Narrow>
int count_wrong_roundings(Narrow (*round)(float), unsigned infinity) {
  int wrong = 0;
  const auto expect = [&](float value, unsigned bits) {
    wrong += round(value) == static_cast<Narrow>(bits) && round(-value) == static_cast<Narrow>(bits | 0x8000) ? 0 : 1;
  };
  const auto value_of = [](unsigned bits) { return to_float(static_cast<Narrow>(bits)); };
  for (unsigned bits = 0; bits < infinity; ++bits) {
    const unsigned step_from = bits + 1 < infinity ? bits : bits - 1;
    const float midpoint = value_of(bits) + (value_of(step_from + 1) - value_of(step_from)) / 2;
    expect(value_of(bits), bits);
    expect(std::nextafter(midpoint, 0.0F), bits);
    expect(midpoint, bits + bits % 2);
    expect(std::nextafter(midpoint, INFINITY), bits + 1);
  }
  expect(INFINITY, infinity);
  expect(std::numeric_limits<float>::max(), infinity);
  for (const std::uint32_t nan : {0x7F800001U, 0x7FC00000U, 0xFFFFFFFFU}) {
    wrong += std::isnan(to_float(round(std::bit_cast<float>(nan)))) ? 0 : 1;
  }
  return wrong;
}

TEST_CASE("rounding goes to the nearest 16-bit value, and on a tie to the even one") {
  CHECK(count_wrong_roundings(to_float16, 0x7C00) == 0);
  CHECK(count_wrong_roundings(to_bfloat16, 0x7F80) == 0);
}

TEST_CASE("doubles are rounded once, and only a finite value can overflow") {
  const test::ScratchFolder folder;
  const auto write = [&](const std::vector<double>& values, DType dtype) {
    StoredTensor tensor = tensor_of("a", values);
    tensor.narrow_to = dtype;
    return write_container({.tensors = {tensor}}, folder / "a");
  };
  // As floats, the first two would both be ties.
  const WriteResult result = write({1 + 0x1p-11 + 0x1p-40, 1 + 0x3p-11 - 0x1p-39, 1e-300, -INFINITY, NAN}, DType::f16);
  CHECK(result.largest_error == 0x1p-11 - 0x1p-40);
  CHECK(result.largest_error_tensor == "a");
  const Model model = Model::open(folder / "a");
  model.verify();
  const auto values = model.tensor("a").values<Float16>();
  CHECK(to_float(values[0]) == 1 + 0x1p-10F);
  CHECK(to_float(values[1]) == 1 + 0x1p-10F);
  CHECK(to_float(values[2]) == 0);
  CHECK(to_float(values[3]) == -INFINITY);
  CHECK(std::isnan(to_float(values[4])));

  CHECK(write({65519}, DType::f16).largest_error == 15);
  CHECK_THROWS_WITH(write({NAN, 65520}, DType::f16), mentions("holds 65520, which overflows float16"));
  CHECK_THROWS_WITH(write({-1e300}, DType::bf16), mentions("overflows bfloat16"));
}

}  // namespace
}  // namespace weightmap::converter
