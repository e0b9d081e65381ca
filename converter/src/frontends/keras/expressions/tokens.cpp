#include "converter/src/frontends/keras/expressions/tokens.h"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <span>

#include "converter/src/io/decimal.h"

namespace weightmap::converter::lowering::expression {
namespace {

// Of two that start alike, the longer comes first.
constexpr std::string_view kSymbols[] = {
    "...", "**=", "//=", "**", "//", "==", "!=", "<=", ">=", "+=", "-=", "*=", "/=", "%=", "@=", "&=", "|=", "+", "-",
    "*",   "/",   "%",   "@",  "&",  "|",  "^",  "~",  "<",  ">",  "=",  "(",  ")",  "[",  "]",  ",",  ":",  "."};
// Text that is copied from a web page has no-break spaces, and a word processor turns quotes either way.
constexpr std::string_view kBlanks[] = {" ", "\t", "\f", "\\\r\n", "\\\n", "\u00a0", "\u200b", "\ufeff"};
constexpr std::string_view kSingleQuotes[] = {"'", "\u2018", "\u2019"};
constexpr std::string_view kDoubleQuotes[] = {"\"", "\u201c", "\u201d"};

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_word_letter(char c) { return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool continues_character(char c) { return (static_cast<unsigned char>(c) & 0xC0U) == 0x80U; }

/// The first `count` bytes, and the rest of the character that they end in.
std::string_view whole_characters(std::string_view text, std::size_t count) {
  while (count < text.size() && continues_character(text[count])) ++count;
  return text.substr(0, count);
}

std::string place_text(std::string_view text, std::size_t place) {
  constexpr std::size_t kLongestExcerpt = 32;
  if (place >= text.size()) return "at the end";
  const std::string_view before = text.substr(0, place);
  const std::string_view own_line = before.substr(before.rfind('\n') + 1);
  const auto column = std::ssize(own_line) - std::ranges::count_if(own_line, continues_character) + 1;
  const std::string_view rest = text.substr(place, text.find_first_of("\r\n", place) - place);
  const std::string_view excerpt = whole_characters(rest, kLongestExcerpt);
  const bool has_lines = text.find('\n') != std::string_view::npos;
  return concat("at ", has_lines ? concat("line ", std::ranges::count(before, '\n') + 1, ", ") : "", "column ", column,
                rest.empty() ? "" : concat(" (", printable(excerpt), excerpt == rest ? ")" : " ...)"));
}

class Tokenizer {
 public:
  explicit Tokenizer(std::string_view text) : text_(text) {}

  std::vector<Token> run() {
    std::vector<Token> tokens;
    while (at_ < text_.size()) {
      const bool breaks_line = peek() == '\n' || peek() == '\r';
      if (peek() == '#') {
        at_ = std::min(text_.find_first_of("\r\n", at_), text_.size());
      } else if (breaks_line && open_brackets_ > 0) {
        ++at_;
      } else if (!skip(kBlanks)) {
        Token& token = tokens.emplace_back(Token{.place = at_});
        read(token);
        token.text = text_.substr(token.place, at_ - token.place);
      }
    }
    tokens.push_back({.place = at_});
    return tokens;
  }

 private:
  [[nodiscard]] char peek(std::size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0';
  }

  bool skip(std::span<const std::string_view> choices) {
    const auto found =
        std::ranges::find_if(choices, [&](std::string_view each) { return text_.substr(at_).starts_with(each); });
    if (found != choices.end()) at_ += found->size();
    return found != choices.end();
  }

  void read(Token& token) {
    const char first = peek();
    token.kind = Token::Kind::literal;
    if (is_digit(first) || (first == '.' && is_digit(peek(1)))) {
      token.value = read_number();
    } else if (has_triple_quotes(text_.substr(at_))) {
      token.value = read_long_string();
    } else if (skip(kSingleQuotes)) {
      token.value = read_string(token.place, kSingleQuotes);
    } else if (skip(kDoubleQuotes)) {
      token.value = read_string(token.place, kDoubleQuotes);
    } else if (is_word_letter(first)) {
      token.kind = Token::Kind::word;
      while (is_word_letter(peek())) ++at_;
    } else if (first == ';' || first == '\n' || first == '\r') {
      token.kind = Token::Kind::separator;
      ++at_;
    } else if (skip(kSymbols)) {
      token.kind = Token::Kind::symbol;
      open_brackets_ += first == '(' || first == '[' ? 1 : first == ')' || first == ']' ? -1 : 0;
    } else {
      const bool is_ascii = static_cast<unsigned char>(first) < 0x80U;
      throw DefinitionError(text_, at_,
                            concat("the character ", quote(whole_characters(text_.substr(at_), 1)),
                                   is_ascii ? " has no meaning here" : " is not ASCII; type it again on the keyboard"));
    }
  }

  json::Value read_number() {
    const std::size_t start = at_;
    std::string digits;
    const auto is_exponent_sign = [&] {
      return (peek() == '+' || peek() == '-') && (digits.ends_with('e') || digits.ends_with('E'));
    };
    for (; is_word_letter(peek()) || peek() == '.' || is_exponent_sign(); ++at_) {
      if (peek() != '_') digits += peek();
    }
    if (std::ranges::all_of(digits, is_digit)) {
      std::int64_t whole = 0;
      if (std::from_chars(digits.data(), digits.data() + digits.size(), whole).ec == std::errc()) return whole;
    }
    const std::optional<double> number = parse_double(digits);
    if (!number) throw DefinitionError(text_, start, "this is no decimal number");
    return *number;
  }

  json::Value read_string(std::size_t opening, std::span<const std::string_view> quotes) {
    for (const std::size_t start = at_; at_ < text_.size() && peek() != '\n'; ++at_) {
      if (peek() == '\\') throw DefinitionError(text_, at_, "a string cannot hold a backslash");
      if (const std::size_t end = at_; skip(quotes)) return text_.substr(start, end - start);
    }
    throw DefinitionError(text_, opening, "this quote is never closed");
  }

  json::Value read_long_string() {
    const std::size_t opening = at_;
    const std::string_view quotes = text_.substr(opening, 3);
    const std::size_t start = opening + quotes.size();
    for (at_ = start; at_ < text_.size(); at_ += peek() == '\\' ? 2 : 1) {
      if (const std::size_t end = at_; skip({&quotes, 1})) return text_.substr(start, end - start);
    }
    throw DefinitionError(text_, opening, "this quote is never closed");
  }

  std::string_view text_;
  std::size_t at_ = 0;
  int open_brackets_ = 0;
};

}  // namespace

DefinitionError::DefinitionError(std::string_view text, std::size_t place, std::string_view cause)
    : Error(ErrorCode::invalid_argument, concat("in the definition, ", place_text(text, place), ": ", cause)) {}

bool has_triple_quotes(std::string_view text) { return text.starts_with(R"(""")") || text.starts_with("'''"); }

std::vector<Token> tokenize(std::string_view text) { return Tokenizer(text).run(); }

}  // namespace weightmap::converter::lowering::expression
