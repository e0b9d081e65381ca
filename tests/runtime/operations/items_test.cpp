// Graphs and tables that no converter would write. tests/converter/graph has the results of sound ones.
#include "runtime/src/base/hash.h"
#include "schema/hash_table.h"
#include "tests/support/errors.h"
#include "tests/support/graph_builder.h"

namespace weightmap::test {
namespace {

Outputs run_on_word(GraphBuilder& builder, int output, DType dtype) {
  builder.output(output, dtype);
  const std::array<std::string_view, 1> word{"word"};
  return Predictor(builder.model()).run({ArrayView(word, {1})});
}

TEST_CASE("no number becomes a handle, and no handle a number") {
  GraphBuilder builder;
  const int word = builder.input({-1}, DType::string);
  const int ints = builder.constant<std::int32_t>({1}, {1 << 30});
  const int floats = builder.weights({1});
  const int rows = builder.add(schema::SplitT{}, {word});
  const auto check_rejected = [&](int output, DType dtype, const std::string& text) {
    check_fails([&] { return run_on_word(builder, output, dtype); }, ErrorCode::invalid_argument, text);
  };
  SECTION("output of ints") { check_rejected(ints, DType::string, "is of string, but its value is not"); }
  SECTION("output of strings") { check_rejected(word, DType::i32, "is of int32, but its value is not"); }
  SECTION("output of rows") { check_rejected(rows, DType::string, "but its value is not"); }
  SECTION("concat") {
    check_rejected(builder.add(schema::ConcatT{}, {word, ints}), DType::string, "must hold strings");
  }
  SECTION("concat of rows") { check_rejected(builder.add(schema::ConcatT{}, {word, rows}), DType::string, "rows of"); }
  SECTION("select") { check_rejected(builder.add(schema::SelectT{}, {floats, word, ints}), DType::string, "strings"); }
  SECTION("sum") { check_rejected(builder.binary(schema::BinaryFunction::add, word, word), DType::string, "strings"); }
  SECTION("cast") {
    check_rejected(builder.add(schema::CastT{.to_int = true}, {word}), DType::i32, "must hold numbers");
  }
  SECTION("pad") {
    check_rejected(builder.add(schema::PadT{.before = {1}, .after = {0}}, {word}), DType::string, "must hold numbers");
  }
  SECTION("state") { check_rejected(builder.add(schema::ReadStateT{}, {word}), DType::string, "must hold numbers"); }
  SECTION("edit") { check_rejected(builder.add(schema::EditTextT{}, {ints}), DType::string, "must hold strings"); }
  SECTION("n-grams") { check_rejected(builder.add(schema::NgramsT{.widths = {1}}, {word}), DType::string, "rows of"); }
  SECTION("measuring") { check_rejected(builder.add(schema::ToDenseT{}, {ints, ints}), DType::i32, "ragged"); }
}

TEST_CASE("a damaged table gives an error or no entry, whatever its slots say") {
  const std::uint64_t hash = hash_bytes(std::as_bytes(std::span(std::string_view("word"))));
  const auto tag = static_cast<std::int32_t>(schema::tag_of(hash));
  constexpr std::int32_t kWord = 0x64726F77;
  const auto look_up = [](const std::vector<std::int32_t>& slot, const std::vector<std::int32_t>& entries) {
    GraphBuilder builder;
    const std::vector inputs{builder.input({-1}, DType::string), builder.constant<std::int32_t>({}, {-1}),
                             builder.constant({1, 2}, slot), builder.constant({std::ssize(entries)}, entries)};
    return run_on_word(builder, builder.add(schema::LookupT{}, inputs), DType::i64)[0].values<std::int64_t>()[0];
  };
  CHECK(look_up({tag, 1}, {4, kWord, 7, 1}) == (std::int64_t{1} << 32) + 7);
  CHECK(look_up({tag, 1}, {4, kWord + 1, 7, 1}) == -1);  // No slot is empty, so only the bound ends the search.
  for (const std::int32_t entry : {5, -1}) {
    check_fails([&] { return look_up({tag, entry}, {4, kWord, 7, 1}); }, ErrorCode::damaged, "hash table");
  }
  check_fails([&] { return look_up({tag, 1}, {-1, kWord, 7, 1}); }, ErrorCode::damaged, "hash table");
  check_fails([&] { return look_up({tag, 1}, {4, kWord, 7}); }, ErrorCode::damaged, "hash table");
}

TEST_CASE("a literal's strings must lie within its bytes") {
  GraphBuilder builder;
  builder.input({-1}, DType::string);
  const auto ends = GENERATE(std::vector<std::uint32_t>{1, 3}, std::vector<std::uint32_t>{2, 1});
  const int literal = builder.add(schema::LiteralT{.shape = {2}, .bytes = {'a', 'b'}, .ends = ends}, {});
  check_fails([&] { return run_on_word(builder, literal, DType::string); }, ErrorCode::damaged, "strings are damaged");
}

TEST_CASE("a measured length may not depend on state") {
  GraphBuilder builder;
  builder.input({-1}, DType::string);
  const int state = builder.add(schema::ReadStateT{}, {builder.constant<std::int32_t>({1, 2}, {1, 2})});
  const int rows = builder.add(schema::ToRaggedT{}, {state});
  const int dense = builder.add(schema::ToDenseT{}, {rows, builder.constant<std::int32_t>({}, {0})});
  check_fails([&] { return run_on_word(builder, dense, DType::i32); }, ErrorCode::unsupported, "depends on the state");
}

TEST_CASE("a container cannot hold a tensor of strings") {
  const ContainerBuilder container{.tensors = {{"t", DType::string, {1}, std::string(sizeof(std::string_view), 'x')}}};
  check_fails([&] { return container.model(); }, ErrorCode::damaged, "only a port can be");
}

}  // namespace
}  // namespace weightmap::test
