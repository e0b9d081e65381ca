#include "converter/src/operators/shaping.h"
#include "tests/converter/graph/text_sketch.h"

namespace weightmap::converter::lowering {
namespace {

using test::check_fails;

constexpr std::int64_t kPast32Bits = (std::int64_t{1} << 53) + 1;  // A double does not hold it either.

Strings numbered_words(std::int64_t count) {
  Strings words;
  for (std::int64_t i = 0; i < count; ++i) words.push_back(concat(std::string(i % 9, '\0'), i));
  return words;
}

TEST_CASE("a table finds each of its keys and nothing else") {
  const std::int64_t count = GENERATE(0, 1, 2000);
  const TextSketch model([&](const Value& x) {
    return look_up(hash_table(*x.graph, numbered_words(count), count_from(0, count)), x, integer(x, -1));
  });
  Integers expected = count_from(0, count);
  expected.resize(3000, -1);
  CHECK(elements_in<std::int64_t>(model.run(numbered_words(3000))[0]) == expected);
}

TEST_CASE("keys whose hashes agree are told apart by each of their bytes") {
  const std::size_t size = GENERATE(Catch::Generators::range(1, 19));
  const std::string key(size, 'a');
  for (std::size_t changed = 0; changed < size; ++changed) {
    std::string other = key;
    other[changed] = 'b';
    const TextSketch model([&](const Value& x) {
      HashTable table = hash_table(*x.graph, Strings{key}, Integers{1});
      table.entries = hash_table(*x.graph, Strings{other}, Integers{1}).entries;
      return look_up(table, x, integer(x, -1));
    });
    CHECK(elements_in<std::int64_t>(model.run(Strings{key})[0]) == Integers{-1});
  }
}

TEST_CASE("a table is read sparsely, and equal tables are stored once") {
  const auto sum_of_lookups = [](int count) {
    return [count](const Value& x) {
      Value sum = integer(x, 0);
      for (int i = 0; i < count; ++i) {
        sum = sum + look_up(hash_table(*x.graph, numbered_words(2000), count_from(0, 2000)), x, integer(x, i));
      }
      return sum;
    };
  };
  const TextSketch one(sum_of_lookups(1));
  CHECK(TextSketch(sum_of_lookups(3)).model.bytes().size() < one.model.bytes().size() * 5 / 4);
  CHECK(std::ranges::count(one.sketch.lowered.uses, TensorAccess::sparse, &TensorUse::access) == 2);
}

TEST_CASE("a key may be listed twice only with one value") {
  test::Sketch sketch;
  CHECK(hash_table(sketch.graph, Integers{4, 4}, Integers{1, 1}).entries.shape == Shape{4});
  check_fails(
      [&] {
        return hash_table(sketch.graph, Strings{"a", "a"}, Integers{1, 2});
      },
      ErrorCode::unsupported, "the key 'a' twice");
}

TEST_CASE("ids keep all 64 bits on their way into and out of a table") {
  const Integers ids{kPast32Bits, INT64_MIN, 1, kPast32Bits + 2, -5, kPast32Bits - 1};
  const TextSketch model(
      [](const Value& x) {
        const Value moved = squeeze(concatenate({expand(x, 0), expand(x, 0)}, 1), {0});
        const Value keys = slice_axis(moved, 0, {0, Length(x, 0)});
        const HashTable table =
            hash_table(*x.graph, Integers{kPast32Bits, INT64_MIN}, Integers{INT64_MAX, -kPast32Bits});
        const Value found = look_up(table, keys, binary(BinaryFunction::modulo, keys, 7));
        return select(binary(BinaryFunction::equal, x, integer(x, kPast32Bits - 1)), integer(x, 0), found);
      },
      DType::i64);
  CHECK(elements_in<std::int64_t>(model.run(ids)[0]) ==
        Integers{INT64_MAX, -kPast32Bits, 1, (kPast32Bits + 2) % 7, 2, 0});
  CHECK(elements_in<std::int64_t>(model.run(std::vector{8, 9})[0]) == Integers{1, 2});
  check_fails([&] { return model.run(std::vector{UINT64_MAX}); }, ErrorCode::invalid_argument, "18446744073709551615");
  check_fails([&] { return model.run(std::vector{0.5}); }, ErrorCode::invalid_argument, "whole numbers");
}

TEST_CASE("an inverted table gives strings") {
  const TextSketch model(
      [](const Value& x) {
        return look_up(hash_table(*x.graph, Integers{0, kPast32Bits}, Strings{"", "été"}), x, as_string(x));
      },
      DType::i64);
  CHECK(strings_in(model.run(Integers{kPast32Bits, 0, INT64_MIN})[0]) == Strings{"été", "", "-9223372036854775808"});
}

TEST_CASE("an input that is hashed may also serve as a number") {
  const TextSketch model([](const Value& x) { return as_float(x) + as_float(hash_bucket(as_string(x), 1)); },
                         DType::i64);
  CHECK(elements_in<float>(model.run(Integers{3, std::int64_t{1} << 40})[0]) == std::vector{3.F, 0x1p40F});
}

TEST_CASE("an id that loses bits on its way is an error") {
  const TextSketch narrowed(
      [](const Value& x) {
        return join({as_string(x), as_string(cast(x, DType::i32))}, "=");
      },
      DType::i64);
  CHECK(strings_in(narrowed.run(Integers{-7})[0]) == Strings{"-7=-7"});
  check_fails([&] { return narrowed.run(Integers{kPast32Bits}); }, ErrorCode::invalid_argument,
              "does not fit in 32 bits");

  const TextSketch squared([](const Value& x) { return as_string(x * x); }, DType::i64);
  CHECK(strings_in(squared.run(Integers{100'000})[0]) == Strings{"10000000000"});
  check_fails([&] { return squared.run(Integers{kPast32Bits}); }, ErrorCode::invalid_argument,
              "does not fit in 64 bits");

  const TextSketch floats([](const Value& x) { return as_string(cast(x, DType::i64)); }, DType::f64);
  CHECK(strings_in(floats.run(std::vector{-2.5, 0x1p40})[0]) == Strings{"-2", "1099511627776"});
  check_fails([&] { return floats.run(std::vector{0x1p24 + 1}); }, ErrorCode::invalid_argument, "would be rounded");
}

TEST_CASE("a constant past 32 bits may meet an int64 input") {
  const TextSketch model([](const Value& x) { return x + integer(x, kPast32Bits); }, DType::i64);
  CHECK(elements_in<std::int64_t>(model.run(Integers{-2})[0]) == Integers{kPast32Bits - 2});
}

TEST_CASE("a graph without tables or hashes has no longs, and stays in version 1") {
  TextSketch model([](const Value& x) { return cast(as_float(cast(x, DType::i32)), DType::i64); }, DType::i64);
  CHECK(model.sketch.outline() == "Cast(x) -> %1\nCast(%1) -> y\n");
  CHECK(model.sketch.version() == 1);
}

TEST_CASE("a requirement names the item that fails it") {
  const TextSketch model([](const Value& x) {
    const Value words = split(x);
    const Value ids = look_up(hash_table(*x.graph, Strings{"a"}, Integers{1}), words, integer(x, -1));
    return count_ids(require_that(ids, binary(BinaryFunction::greater_equal, ids, 0), words, "is unknown"), 2);
  });
  CHECK(elements_in<float>(model.run(Strings{"a a", ""})[0]) == std::vector<float>{0, 2, 0, 0});
  check_fails([&] { return model.run(Strings{"a", "a b\x1B"}); }, ErrorCode::invalid_argument, "'b\\x1b' is unknown");
}

TEST_CASE("ids are counted, weighted or marked, and those out of range are ignored") {
  const auto encoded = [](const std::function<Value(const Value&)>& encode) {
    const TextSketch model([&](const Value& x) { return encode(reshape(x, {Length::rest(), 3})); }, DType::i64);
    return elements_in<float>(model.run(Integers{2, 2, 0, -1, 3, 1})[0]);
  };
  CHECK(encoded([](const Value& x) { return count_ids(x, 3); }) == std::vector<float>{1, 0, 2, 0, 1, 0});
  CHECK(encoded([](const Value& x) { return multi_hot(x, 3); }) == std::vector<float>{1, 0, 1, 0, 1, 0});
  CHECK(encoded([](const Value& x) { return count_ids(x, 3, x + 0.5); }) == std::vector<float>{0.5, 0, 5, 0, 1.5, 0});
  CHECK(encoded([](const Value& x) { return count_ids(to_ragged(x), 3); }) == std::vector<float>{1, 0, 2, 0, 1, 0});
}

TEST_CASE("counts that pass through integers are not cast") {
  TextSketch model([](const Value& x) { return as_float(cast(count_ids(x, 3), DType::i64)); }, DType::i32);
  CHECK(model.sketch.outline() == "Count(x) -> y\n");
}

TEST_CASE("a bucket starts at its boundary, and NaN lies in the last") {
  const TextSketch model([](const Value& x) { return bucketize(x, {-1, 0, 0, 2.5}); }, DType::f32);
  CHECK(elements_in<std::int32_t>(model.run(std::vector<float>{-INFINITY, -1, -0.F, 2.4F, 2.5, NAN})[0]) ==
        std::vector{0, 1, 3, 3, 4, 4});
  check_fails(
      [] {
        return TextSketch([](const Value& x) { return bucketize(x, {1, 0}); }, DType::f32);
      },
      ErrorCode::unsupported, "not sorted");
}

}  // namespace
}  // namespace weightmap::converter::lowering
