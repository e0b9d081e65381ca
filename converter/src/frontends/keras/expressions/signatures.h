// An adapter reads a call as a config saves it, with options by keyword and defaults written out. People write neither.
#pragma once

#include <cstddef>
#include <string_view>

#include "converter/src/frontends/keras/expressions/functions.h"

namespace weightmap::converter::lowering::expression {

/// Only for a function whose adapter would not understand every way to call it.
struct Signature {
  std::string_view name;
  /// The parameters in order, between spaces. "_" stays positional, "axis=-1" has a default, and "*" is any number of
  /// positional ones.
  std::string_view parameters;
  std::string_view row{};  ///< Of the adapter, if that has another name.
};

/// These take a name without its module, and give null if it needs no signature.
const Signature* find_operation_signature(std::string_view name);
const Signature* find_tensorflow_signature(std::string_view name);

/// `signature` may be null.
CallArguments as_saved(Objects& objects, const Signature* signature, const Arguments& arguments);

}  // namespace weightmap::converter::lowering::expression
