#include <cmath>

#include "tests/support/catch.h"
#include "tools/cli/common/json_writer.h"
#include "tools/cli/common/text.h"

namespace weightmap::test {
namespace {

TEST_CASE("JSON is strict and safe on a terminal") {
  cli::JsonWriter json;
  json.begin_object().field("\"\\\x1b", "ü\xc2\x9b\xff\xe2\x80");
  json.field("numbers", std::vector{0.1F, NAN}).field("none", std::optional<int>()).end_object();
  CHECK(json.text() == R"({"\"\\\u001b": "ü\u009b\udcff\udce2\udc80", "numbers": [0.1, null], "none": null})");
}

TEST_CASE("sizes, counts and durations read well") {
  CHECK(cli::size_text(1023) == "1023 B");
  CHECK(cli::size_text(1536) == "1.50 KiB");
  CHECK(cli::size_text(UINT64_MAX) == "16.0 EiB");
  CHECK(cli::count_text(1'234'567, "tensor") == "1,234,567 tensors");
  CHECK(cli::duration_text(0.0123) == "12.3 ms");
}

}  // namespace
}  // namespace weightmap::test
