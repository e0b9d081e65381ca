#pragma once

#include <weightmap/error.h>

#include <string>

#include "tests/support/catch.h"

namespace weightmap::test {

/// Checks that `action` throws an `Error` of that code whose message holds `text`.
template <typename Action>
void check_fails(const Action& action, ErrorCode code, const std::string& text) {
  INFO("expected an error that mentions: " << text);
  try {
    static_cast<void>(action());
    FAIL_CHECK("nothing was thrown");
  } catch (const Error& error) {
    CHECK_THAT(error.what(), mentions(text));
    CHECK(error.code() == code);
  }
}

}  // namespace weightmap::test
