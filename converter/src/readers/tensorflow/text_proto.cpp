#include "converter/src/readers/tensorflow/text_proto.h"

#include <charconv>
#include <protozero/pbf_writer.hpp>

#include "converter/src/io/decimal.h"
#include "converter/src/readers/tensorflow/data_type.h"
#include "converter/src/readers/tensorflow/parse_error.h"
#include "converter/src/readers/tensorflow/text_tokens.h"

namespace weightmap::converter::tensorflow {
namespace {

constexpr int kMaxDepth = 100;  // As in protobuf itself.

bool parse_integer(std::string_view word, std::uint64_t& number, int base) {
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number, base);
  return error == std::errc() && end == word.data() + word.size();
}

class Translator {
 public:
  Translator(std::string_view text, const std::function<void()>& keep_alive) : tokens_(text), keep_alive_(keep_alive) {}

  // Reads fields up to `closing`, or to the end of the text if that is NUL.
  std::string message(Proto type, char closing, int depth) {
    if (depth > kMaxDepth) refuse(ErrorCode::limit_exceeded, "messages are nested more than ", kMaxDepth, " deep");
    std::string binary;
    protozero::pbf_writer writer(binary);
    while (closing == '\0' ? !tokens_.at_end() : !tokens_.accept(closing)) {
      const ProtoField* field = find_field(type, field_name());
      tokens_.accept(':');
      if (!tokens_.accept('[')) {
        value(field, writer, depth);
      } else if (!tokens_.accept(']')) {
        do {
          value(field, writer, depth);
        } while (tokens_.accept(','));
        if (!tokens_.accept(']')) tokens_.unexpected("']'");
      }
      if (!tokens_.accept(',')) tokens_.accept(';');
    }
    return binary;
  }

 private:
  std::string_view field_name() {
    if (tokens_.accept('[')) {  // An extension, or the type of an Any.
      while (!tokens_.word().empty() || tokens_.accept('/')) {
      }
      if (!tokens_.accept(']')) tokens_.unexpected("']'");
      return {};
    }
    const std::string_view name = tokens_.word();
    if (name.empty()) tokens_.unexpected("a field's name");
    return name;
  }

  void value(const ProtoField* field, protozero::pbf_writer& writer, int depth) {
    constexpr std::size_t kValuesBetweenCalls = 256;
    if (++values_ % kValuesBetweenCalls == 0) keep_alive_();
    const char closing = tokens_.accept('{') ? '}' : tokens_.accept('<') ? '>' : '\0';
    if (field == nullptr) {
      skip_value(closing, depth);
    } else if ((closing != '\0') != (field->type >= Proto::ignored)) {
      tokens_.unexpected(concat(closing == '\0' ? "a message" : "a plain value", " for ", field->name));
    } else if (closing != '\0') {
      writer.add_message(field->number, message(field->type, closing, depth + 1));
    } else if (field->type == Proto::string) {
      writer.add_string(field->number, tokens_.string());
    } else {
      number(*field, writer);
    }
  }

  void skip_value(char closing, int depth) {
    if (closing != '\0') {
      message(Proto::ignored, closing, depth + 1);
    } else if (tokens_.word().empty()) {
      tokens_.string();
    }
  }

  void number(const ProtoField& field, protozero::pbf_writer& writer) {
    const std::string_view word = tokens_.word();
    if (field.type == Proto::float32) {
      writer.add_float(field.number, static_cast<float>(real(word)));
    } else if (field.type == Proto::float64) {
      writer.add_double(field.number, real(word));
    } else if (field.type == Proto::data_type && word.starts_with("DT_")) {
      writer.add_uint64(field.number, data_type_named(word));
    } else if (field.type == Proto::boolean && (word == "true" || word == "True" || word == "t")) {
      writer.add_bool(field.number, true);
    } else if (field.type == Proto::boolean && (word == "false" || word == "False" || word == "f")) {
      writer.add_bool(field.number, false);
    } else {
      writer.add_uint64(field.number, integer(word));
    }
  }

  [[nodiscard]] double real(std::string_view word) const {
    auto value = parse_double(word);
    if (!value && word.ends_with('f')) value = parse_double(word.substr(0, word.size() - 1));
    if (!value) tokens_.unexpected("a number");
    return *value;
  }

  // A negative one as its two's complement, which is how protobuf stores it.
  [[nodiscard]] std::uint64_t integer(std::string_view word) const {
    const bool negative = word.starts_with('-');
    if (negative) word.remove_prefix(1);
    const bool hexadecimal = word.starts_with("0x") || word.starts_with("0X");
    if (hexadecimal) word.remove_prefix(2);
    std::uint64_t value = 0;
    if (!parse_integer(word, value, hexadecimal ? 16 : word.starts_with('0') ? 8 : 10))
      tokens_.unexpected("an integer");
    return negative ? 0 - value : value;
  }

  TextTokens tokens_;
  const std::function<void()>& keep_alive_;
  std::size_t values_ = 0;
};

}  // namespace

std::string binary_from_text(std::string_view text, Proto message, const std::function<void()>& keep_alive) {
  constexpr std::size_t kMaxTextSize = std::size_t{1} << 31;  // A protobuf's lengths have 31 bits.
  if (text.size() >= kMaxTextSize) refuse(ErrorCode::limit_exceeded, "a text protobuf must be smaller than 2 GiB");
  return Translator(text, keep_alive).message(message, '\0', 0);
}

std::string_view first_field_name(std::string_view text) { return TextTokens(text).word(); }

}  // namespace weightmap::converter::tensorflow
