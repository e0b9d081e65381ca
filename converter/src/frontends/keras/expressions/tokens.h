// Cutting the text of a definition into Python's tokens.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "converter/src/io/json/json.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter::lowering::expression {

struct Token {
  enum class Kind { word, symbol, literal, separator, end };
  Kind kind = Kind::end;
  std::size_t place = 0;  ///< In bytes.
  std::string_view text{};
  json::Value value{};  ///< Of a number or a string.
};

/// A fault of the user's definition rather than of the model.
class DefinitionError : public Error {
 public:
  /// The message gives the line and column of `place`, and quotes the text from there.
  DefinitionError(std::string_view text, std::size_t place, std::string_view cause);
};

/// Whether it starts as a docstring does.
bool has_triple_quotes(std::string_view text);

/// The last is `end`. A line break within brackets is no separator. The tokens point into `text`.
std::vector<Token> tokenize(std::string_view text);

}  // namespace weightmap::converter::lowering::expression
