// The tokens of protobuf's text format.
#pragma once

#include <string>
#include <string_view>

namespace weightmap::converter::tensorflow {

class TextTokens {
 public:
  explicit TextTokens(std::string_view text);

  /// The first character of the next token, or NUL at the end.
  [[nodiscard]] char peek();
  [[nodiscard]] bool at_end();
  bool accept(char punctuation);
  /// A name or a number; empty if something else comes next.
  std::string_view word();
  /// One or more adjacent quoted strings, unescaped.
  std::string string();

  /// Throws a `ParseError` that gives the line.
  [[noreturn]] void unexpected(std::string_view expected) const;

 private:
  void skip_space();
  char take();
  unsigned take_digits(int base, std::size_t most);
  void append_escape(std::string& value);

  std::string_view text_;
  std::string_view rest_;
};

}  // namespace weightmap::converter::tensorflow
