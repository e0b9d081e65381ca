// Keras saves many options as the user gave them, so they mean whatever Python makes of them.
#pragma once

#include "converter/src/io/json/json.h"

namespace weightmap::converter::keras {

/// What `if value:` decides. Any text but the empty one is true, "False" too.
inline bool is_truthy(const json::Value& value) {
  if (value.is_bool()) return value.as_bool();
  if (value.is_number()) return value.as_number() != 0;
  if (value.is_string()) return !value.as_string().empty();
  if (value.is_array()) return !value.as_array().empty();
  return value.is_object() && !value.as_object().empty();
}

}  // namespace weightmap::converter::keras
