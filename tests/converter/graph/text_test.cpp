#include "converter/src/io/json/json.h"
#include "converter/src/operators/shaping.h"
#include "tests/converter/graph/text_sketch.h"

namespace weightmap::converter::lowering {
namespace {

using test::check_fails;

std::string percent_decoded(const json::Value& value) {
  const std::string& text = value.as_string();
  std::string bytes;
  for (std::size_t i = 0; i < text.size(); i += text[i] == '%' ? 3 : 1) {
    bytes += text[i] == '%' ? static_cast<char>(std::stoi(text.substr(i + 1, 2), nullptr, 16)) : text[i];
  }
  return bytes;
}

Strings decoded_strings(const json::Value& list) {
  Strings strings;
  for (const json::Value& each : list.as_array()) strings.push_back(percent_decoded(each));
  return strings;
}

/// The operation that make_strings.py means by `call`.
Value recorded_operation(const json::Array& call, const Value& x) {
  const std::string& name = call[0].as_string();
  const auto text = [&](std::size_t position) { return percent_decoded(call[position]); };
  const auto number = [&](std::size_t position) { return call[position].as_integer(); };
  if (name == "lower") return lower_case(x);
  if (name == "upper") return upper_case(x);
  if (name == "strip") return strip_whitespace(x);
  if (name == "replace") return regex_replace(x, text(1), text(2));
  if (name == "split") return split(x, text(1), number(2));
  if (name == "split_at_any") return split_at_any(x, text(1), call[2].as_bool());
  if (name == "characters") return split_characters(x);
  if (name == "ngrams") return ngrams(split(x), {3, 1}, text(1));
  if (name == "join_rows") return join_rows(split(x), text(1));
  if (name == "join") return join({x, string_scalar(*x.graph, "b"), x}, text(1));
  if (name == "hash") return as_string(hash_bucket(x, number(1)));
  if (name == "cross") return as_string(hashed_cross({x, integer(x, number(2)), upper_case(x)}, number(1)));
  REQUIRE(name == "strong_hash");
  const std::array key{static_cast<std::uint64_t>(number(2)), static_cast<std::uint64_t>(number(3))};
  return as_string(hash_bucket(x, number(1), key));
}

TEST_CASE("string operations and hashes give what TensorFlow's do, byte for byte") {
  const json::Value recorded = json::parse(test::read_file(test::fixture("strings/strings.json")), "strings.json");
  const Strings texts = decoded_strings(recorded.as_array().front());
  const std::string filler = "no token";
  for (const json::Value& each : std::span(recorded.as_array()).subspan(1)) {
    const json::Array& call = each.as_array()[0].as_array();
    const TextSketch model([&](const Value& x) {
      const Value y = recorded_operation(call, x);
      return y.ragged ? to_dense(y, string_scalar(*x.graph, filler), {}) : y;
    });
    const Strings found = strings_in(model.run(texts, {.batch_size = 5})[0]);
    const std::size_t width = found.size() / texts.size();
    for (std::size_t i = 0; i < texts.size(); ++i) {
      INFO(model.sketch.text() << quote(texts[i]));
      Strings row(&found[i * width], &found[i * width] + width);
      std::erase(row, filler);
      REQUIRE(row == decoded_strings(each.as_array()[1].as_array()[i]));
    }
  }
}

TEST_CASE("the words of a long text are found wherever they start and end") {
  const TextSketch model([](const Value& x) { return join_rows(split(x), "+"); });
  Strings texts;
  Strings expected;
  for (const std::size_t length : {1, 2, 3, 255, 256, 257, 600}) {
    for (const std::size_t gap : {0, 1, 255, 256}) {
      const std::string word(length, 'w');
      texts.emplace_back(gap, ' ');
      expected.emplace_back();
      for (std::size_t i = 0; i < 2 + 300 / length; ++i) {
        texts.back() += (i == 0 ? "" : "\n") + word;
        expected.back() += (i == 0 ? "" : "+") + word;
      }
      texts.back().append(gap, ' ');
    }
  }
  CHECK(strings_in(model.run(texts)[0]) == expected);
}

TEST_CASE("a regular expression that needs an engine is refused, and quoted") {
  const std::string pattern =
      GENERATE("", "a|b", "a*", "^a", "a$", "ab+", "[ab][cd]", "a.", "(?i)a", "(a)+", "(a", "a)", "a+?", "a{2}", "[a",
               "[z-a]", "[[:d:]]", "\\pL", "\\b", "\\x4", "\\", "+", "\xFF");
  check_fails([&] { return TextSketch([&](const Value& x) { return regex_replace(x, pattern, ""); }); },
              ErrorCode::unsupported, "regular expression " + quote(pattern));
}

TEST_CASE("a replacement may name only the whole match, once") {
  const std::string rewrite = GENERATE("\\1", "\\0\\0", "\\n", "\\");
  check_fails([&] { return TextSketch([&](const Value& x) { return regex_replace(x, "a", rewrite); }); },
              ErrorCode::unsupported, "replacement " + quote(rewrite));
}

TEST_CASE("strings are moved, chosen and compared, and outputs own their text") {
  const TextSketch model([](const Value& x) {
    const Value names = strings(*x.graph, Strings{"", "one"}, {2});
    const Value empty = binary(BinaryFunction::equal, x, string_scalar(*x.graph, ""));
    const Value named = gather(names, cast(empty, DType::i32), 0, false);
    const Value both = stack({x, select(empty, named, upper_case(x))}, 0);
    return reverse(tile(transpose(both, {1, 0}), {1, 2}), 1);
  });
  const std::string odd("a\0\xFF", 3);
  const std::string raised("A\0\xFF", 3);
  const Outputs outputs = model.run(Strings{odd, ""});  // The inputs and the predictor are gone by now.
  CHECK(strings_in(outputs[0]) == Strings{raised, odd, raised, odd, "one", "", "one", ""});
  CHECK(describe_graph(model.model).inputs[0].dtype == DType::string);
  CHECK(describe_graph(model.model).outputs[0].dtype == DType::string);
  check_fails([&] { return model.run(std::vector{1.F}); }, ErrorCode::invalid_argument,
              "expected strings, found float32");
}

TEST_CASE("a string port alone needs graph version 2, and a port of numbers takes no strings") {
  CHECK(TextSketch([](const Value& x) { return x; }).sketch.version() == 2);
  const TextSketch numbers([](const Value& x) { return x; }, DType::f32);
  check_fails([&] { return numbers.run(Strings{"1"}); }, ErrorCode::invalid_argument, "found string");
}

TEST_CASE("what computes with numbers refuses strings and rows") {
  const auto check_refused = [](const std::function<Value(const Value&)>& formula, const std::string& reason) {
    check_fails([&] { return TextSketch(formula); }, ErrorCode::unsupported, reason);
  };
  check_refused([](const Value& x) { return x + x; }, "applies add to strings");
  check_refused([](const Value& x) { return x + 1; }, "mixes strings and numbers");
  check_refused([](const Value& x) { return as_float(x); }, "needs float32, but gets string");
  check_refused([](const Value& x) { return pad(x, {1}, {1}); }, "gets strings");
  check_refused([](const Value& x) { return gather(x, x, 0, false); }, "gets strings");
  check_refused([](const Value& x) { return expand(split(x), 0); }, "rows of different lengths");
  check_refused([](const Value& x) { return hash_bucket(split(x), 3) * 0.5; }, "floats in rows");
  check_refused([](const Value& x) { return split(split(x)); }, "second ragged axis");
  check_refused([](const Value& x) { return split(x); }, "is ragged");
}

Value word_ids(const Value& x, std::optional<std::int64_t> length) {
  const HashTable table = hash_table(*x.graph, Strings{"a", "b", "c"}, Integers{2, 3, 4});
  const Value ids = look_up(table, split(x), integer(x, 1));
  return to_dense(ids, integer(x, 0), length);
}

TEST_CASE("rows are padded to the longest of the whole batch, however that is split") {
  const TextSketch model([](const Value& x) {
    const Value ids = word_ids(x, {});
    return concatenate({ids, broadcast_to(slice_axis(shape_of(ids), 0, {1, 2}), {Length(x, 0), 1})}, 1);
  });
  const std::size_t batch_size = GENERATE(0, 1, 2);
  Predictor predictor(model.model, {.batch_size = batch_size, .profile = true});
  const auto run = [&](const Strings& texts) {
    return elements_in<std::int64_t>(predictor.run({ArrayView(string_views(texts), {std::ssize(texts)})})[0]);
  };
  CHECK(run({"a", "", "c z b"}) == Integers{2, 0, 0, 3, 0, 0, 0, 3, 4, 1, 3, 3});
  CHECK(run({"b", "a a", "c"}) == Integers{3, 0, 2, 2, 2, 2, 4, 0, 2});
  CHECK(std::ranges::count(predictor.profile(), "Split", &OperationTime::kind) == 1);
  CHECK(run({}).empty());
  check_fails([&] { return run({"", " "}); }, ErrorCode::invalid_argument, "no text of this batch has a token");
  CHECK(run({"c"}) == Integers{4, 1});
}

TEST_CASE("a batch that is padded to its longest row still runs in pieces") {
  const TextSketch model([](const Value& x) { return word_ids(x, {}); });
  int stops = 0;
  static_cast<void>(model.run(Strings{"a", "b b", "c"}, {.batch_size = 1, .should_stop = [&] { return ++stops < 0; }}));
  CHECK(stops >= 2);
}

TEST_CASE("one measured length may depend on another") {
  const TextSketch model([](const Value& x) {
    const Value fill = string_scalar(*x.graph, "-");
    return to_dense(split_characters(to_dense(split(x), fill, {})), fill, {});
  });
  const Outputs outputs = model.run(Strings{"ab c", "d"}, {.batch_size = 1});
  CHECK(shape_text(outputs[0].shape()) == "(2, 2, 2)");
  CHECK(strings_in(outputs[0]) == Strings{"a", "b", "c", "-", "d", "-", "-", "-"});
}

TEST_CASE("rows are cut or filled to a fixed length, even if all are empty") {
  const TextSketch model([](const Value& x) { return word_ids(x, 2); });
  CHECK(elements_in<std::int64_t>(model.run(Strings{"c b a", "z"})[0]) == Integers{4, 3, 1, 0});
  CHECK(elements_in<std::int64_t>(model.run(Strings{""})[0]) == Integers{0, 0});
}

TEST_CASE("arithmetic, logic and choices apply to each item of a row") {
  const TextSketch model([](const Value& x) {
    const Value words = split(x);
    const Value ids = look_up(hash_table(*x.graph, Strings{"a", "b"}, Integers{5, 7}), words, integer(x, -1));
    const Value known = logical_not(binary(BinaryFunction::equal, ids, -1));
    const Value no_b = binary(BinaryFunction::not_equal, words, string_scalar(*x.graph, "b"));
    const Value chosen = select(logical_and(known, no_b), ids * ids + row_lengths(words), cast(known, DType::i64));
    return to_dense(cast(chosen, DType::i32), integer(x, 9), 3);
  });
  CHECK(elements_in<std::int32_t>(model.run(Strings{"a b z", "a"})[0]) == std::vector{28, 1, 0, 26, 9, 9});
  const TextSketch misfit([](const Value& x) { return join_rows(join({split(x), split(x, ",")}, ""), ""); });
  check_fails([&] { return misfit.run(Strings{"a b"}); }, ErrorCode::invalid_argument,
              "a row of 2 items meets one of 1");
}

TEST_CASE("strings count toward the limit on scratch memory") {
  const PredictOptions options{.max_scratch_bytes = 100'000};
  const Strings text{std::string(10'000, 'a')};
  const auto check_limited = [&](const std::function<Value(const Value&)>& formula) {
    const TextSketch model(formula);
    CHECK(model.run(text).size() == 1);
    check_fails([&] { return model.run(text, options); }, ErrorCode::limit_exceeded, "limit of 100000 bytes");
  };
  check_limited([](const Value& x) { return row_lengths(split_characters(x)); });
  check_limited([](const Value& x) { return hash_bucket(regex_replace(x, "a", "twenty bytes instead"), 2); });
  check_limited([](const Value& x) { return tile(x, {20}); });
}

}  // namespace
}  // namespace weightmap::converter::lowering
