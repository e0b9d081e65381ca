#include "converter/src/io/json/json.h"
#include "converter/src/io/decimal.h"

#include <weightmap/error.h>

#include <cmath>
#include <limits>

#include "tests/support/catch.h"

namespace weightmap::converter {
namespace {

using namespace std::string_literals;
using test::mentions;

json::Value parsed(std::string_view text) { return json::parse(text, "file.json"); }

TEST_CASE("JSON numbers are exact, and may be Python's non-finite ones") {
  const json::Value numbers = parsed(
      "[9007199254740993, -9223372036854775808, 0.1, 9.999999747378752e-06, NaN, Infinity, -Infinity, 3.0, 1e-999]");
  const json::Array& items = numbers.as_array();
  CHECK(items[0].as_integer() == 9007199254740993);
  CHECK(items[1].as_integer() == std::numeric_limits<std::int64_t>::min());
  CHECK(items[2].as_number() == 0.1);
  CHECK(items[3].as_number() == 9.999999747378752e-06);
  CHECK(std::isnan(items[4].as_number()));
  CHECK(items[5].as_number() == std::numeric_limits<double>::infinity());
  CHECK(items[6].as_number() == -std::numeric_limits<double>::infinity());
  CHECK_FALSE(items[7].is_integer());
  CHECK(items[7].as_integer() == 3);
  CHECK(items[8].as_number() == 0);
  CHECK_THROWS_WITH(items[2].as_integer(), "expected an integer, found 0.1");
  CHECK_THROWS_AS(items[5].as_integer(), Error);
  CHECK(json::write(parsed("[NaN, -Infinity]")) == "[NaN,-Infinity]");
}

TEST_CASE("a decimal is read whole, or not at all") {
  CHECK(parse_double("-1.5e3") == -1500);
  CHECK(parse_double("4.9406564584124654e-324") == std::numeric_limits<double>::denorm_min());
  CHECK(parse_double("1e999") == std::numeric_limits<double>::infinity());
  for (const char* text : {"", " 1", "1,5", "1.5f", "0x10"}) CHECK_FALSE(parse_double(text));
}

TEST_CASE("JSON objects keep their order, and the last of two equal keys counts") {
  json::Value object = parsed(R"({"z": 1, "a": {"b": "x\u0000\n"}, "z": 2})");
  CHECK(object["z"].as_integer() == 2);
  CHECK(object["a"]["b"].as_string() == "x\0\n"s);
  CHECK(object["absent"]["deeper"].is_null());
  CHECK(json::write(object) == R"({"z":1,"a":{"b":"x\u0000\n"},"z":2})");
  object.take("z");
  CHECK_FALSE(object.contains("z"));
  object = object["a"];
  CHECK(object.contains("b"));
}

TEST_CASE("JSON is read in every encoding that editors write") {
  const auto widened = [](std::size_t width, bool big_endian, bool marked) {
    std::string bytes;
    const auto append = [&](auto text) {
      for (const char32_t unit : text.substr(marked ? 0 : 1)) {
        for (std::size_t i = 0; i < width; ++i)
          bytes += static_cast<char>(unit >> 8 * (big_endian ? width - 1 - i : i));
      }
    };
    width == 2 ? append(u"\uFEFF[\r\n\"\u00E9\u20AC\U0001F600\"]"s)
               : append(U"\uFEFF[\r\n\"\u00E9\u20AC\U0001F600\"]"s);
    return bytes;
  };
  const std::string expected = "[\"\xC3\xA9\xE2\x82\xAC\xF0\x9F\x98\x80\"]";
  CHECK(json::write(parsed("\xEF\xBB\xBF" + expected)) == expected);
  CHECK(json::write(parsed(widened(GENERATE(2, 4), GENERATE(false, true), GENERATE(false, true)))) == expected);
}

TEST_CASE("Broken JSON is refused with its origin and position") {
  CHECK_THROWS_WITH(parsed(R"({"a": [1, 2)"), mentions("file.json: invalid JSON at byte 11"));
  CHECK_THROWS_WITH(parsed(""), mentions("invalid JSON"));
  CHECK_THROWS_WITH(parsed("[1, 2]\0 junk"s), mentions("zero byte"));
  CHECK_THROWS_WITH(parsed(std::string(1'000'000, '[')), mentions("nested more than 256"));
  CHECK(parsed(std::string(json::kMaxDepth, '[') + std::string(json::kMaxDepth, ']')).is_array());
}

}  // namespace
}  // namespace weightmap::converter
