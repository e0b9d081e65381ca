// Running a command on containers that can be made cold, and reading its JSON.
#pragma once

#include <rapidjson/document.h>

#include "tests/support/catch.h"
#include "tests/support/dense_model.h"
#include "tests/support/page_cache.h"
#include "tests/support/program.h"

namespace weightmap::test {

using Json = rapidjson::Value;

struct ModelFolder : ScratchFolder {
  [[nodiscard]] std::string add(const std::string& name, const std::string& bytes = dense_model(1, 50'000)) const {
    write_synced(*this / name, bytes);
    return *this / name;
  }
};

inline rapidjson::Document parse(const std::string& text) {
  INFO(text);
  rapidjson::Document json;
  REQUIRE_FALSE(json.Parse(text.c_str()).HasParseError());
  return json;
}

inline rapidjson::Document run_json(std::vector<std::string> arguments, int status = 0) {
  arguments.emplace_back("--json");
  const ProgramResult result = run_weightmap(arguments);
  INFO(result.errors);
  REQUIRE(result.status == status);
  return parse(result.output);
}

inline std::string text(const Json& value) { return value.GetString(); }

}  // namespace weightmap::test
