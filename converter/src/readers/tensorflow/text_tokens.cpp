#include "converter/src/readers/tensorflow/text_tokens.h"

#include <algorithm>
#include <charconv>

#include "converter/src/readers/tensorflow/parse_error.h"

namespace weightmap::converter::tensorflow {
namespace {

bool is_word_letter(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || (letter >= '0' && letter <= '9') ||
         letter == '_' || letter == '.' || letter == '-' || letter == '+';
}

}  // namespace

TextTokens::TextTokens(std::string_view text) : text_(text), rest_(text) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (rest_.starts_with(kByteOrderMark)) rest_.remove_prefix(kByteOrderMark.size());
}

void TextTokens::skip_space() {
  while (!rest_.empty()) {
    const char letter = rest_.front();
    if (letter == '#') {
      rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
    } else if (letter == ' ' || (letter >= '\t' && letter <= '\r')) {
      rest_.remove_prefix(1);
    } else {
      return;
    }
  }
}

bool TextTokens::at_end() {
  skip_space();
  return rest_.empty();
}

char TextTokens::peek() { return at_end() ? '\0' : rest_.front(); }

bool TextTokens::accept(char punctuation) {
  if (peek() != punctuation) return false;
  rest_.remove_prefix(1);
  return true;
}

std::string_view TextTokens::word() {
  skip_space();
  const std::string_view word =
      rest_.substr(0, std::find_if_not(rest_.begin(), rest_.end(), is_word_letter) - rest_.begin());
  rest_.remove_prefix(word.size());
  return word;
}

char TextTokens::take() {
  if (rest_.empty()) unexpected("the rest of a string");
  const char letter = rest_.front();
  rest_.remove_prefix(1);
  return letter;
}

unsigned TextTokens::take_digits(int base, std::size_t most) {
  unsigned value = 0;
  const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + std::min(most, rest_.size()), value, base);
  if (error != std::errc()) unexpected("an escape sequence");
  rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
  return value;
}

void TextTokens::append_escape(std::string& value) {
  constexpr std::string_view kEscapes = "abfnrtv\\'\"?";
  constexpr std::string_view kMeanings = "\a\b\f\n\r\t\v\\'\"?";
  const std::size_t simple = rest_.empty() ? std::string_view::npos : kEscapes.find(rest_.front());
  if (simple != std::string_view::npos) {
    take();
    value += kMeanings[simple];
  } else if (rest_.starts_with('x')) {
    take();
    value += static_cast<char>(take_digits(16, 2));
  } else {
    value += static_cast<char>(take_digits(8, 3));
  }
}

std::string TextTokens::string() {
  if (peek() != '"' && peek() != '\'') unexpected("a string");
  std::string value;
  while (peek() == '"' || peek() == '\'') {
    const char closing = take();
    for (char letter = take(); letter != closing; letter = take()) {
      if (letter == '\\') {
        append_escape(value);
      } else {
        value += letter;
      }
    }
  }
  return value;
}

void TextTokens::unexpected(std::string_view expected) const {
  constexpr std::size_t kExcerptSize = 20;
  const auto line = std::count(text_.begin(), text_.end() - static_cast<std::ptrdiff_t>(rest_.size()), '\n') + 1;
  malformed("line ", line, ": expected ", expected, ", found ",
            rest_.empty() ? "the end of the file" : quote(rest_.substr(0, std::min(rest_.find('\n'), kExcerptSize))));
}

}  // namespace weightmap::converter::tensorflow
