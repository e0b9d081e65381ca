#include "converter/src/frontends/keras/layers/vocabulary.h"

#include <algorithm>

#include "converter/src/frontends/keras/config/stored_vocabulary.h"
#include "converter/src/readers/tensorflow/parse_error.h"
#include "converter/src/readers/tensorflow/table_file.h"

namespace weightmap::converter::lowering {
namespace {

using keras::StoredVocabulary;
using Lines = std::vector<std::string_view>;

constexpr std::size_t kMaxVocabularyBytes = std::size_t{1} << 30;

std::int64_t token_count(const TableColumn& tokens) {
  return std::visit([](const auto& each) { return std::ssize(each); }, tokens);
}

Vocabulary numbered_in_order(TableColumn tokens, const VocabularyLayout& layout) {
  const std::int64_t size = layout.first_token_id() + token_count(tokens);
  return {std::move(tokens), count_from(layout.first_token_id(), size), size};
}

Vocabulary from_lines(const Lines& lines, const VocabularyLayout& layout) {
  if (layout.of_strings) return numbered_in_order(std::vector<std::string>(lines.begin(), lines.end()), layout);
  return numbered_in_order(tensorflow::table_integers(lines), layout);
}

/// The list may start with the special tokens, as `get_vocabulary()` gives them.
Vocabulary from_config_list(const json::Array& list, const VocabularyLayout& layout) {
  const auto same = [&](const json::Value& token, const json::Value& special) {
    return layout.of_strings && !special.is_null() ? token_text(token) == token_text(special) : token == special;
  };
  bool has_special = std::ssize(list) >= layout.first_token_id();
  for (std::int64_t id = 0; has_special && id < layout.first_token_id(); ++id) {
    has_special = same(list[id], id < layout.first_unknown_id ? layout.mask_token : layout.unknown_token);
  }
  const auto tokens = std::span(list).subspan(has_special ? layout.first_token_id() : 0);
  if (layout.of_strings) {
    std::vector<std::string> strings(tokens.size());
    std::ranges::transform(tokens, strings.begin(), token_text);
    return numbered_in_order(std::move(strings), layout);
  }
  Integers integers(tokens.size());
  std::ranges::transform(tokens, integers.begin(), &json::Value::as_integer);
  return numbered_in_order(std::move(integers), layout);
}

std::string text_of(const StoredVocabulary& stored) {
  std::string text;
  stored.text([&](std::span<const std::byte> piece) {
    if (text.size() + piece.size() > kMaxVocabularyBytes) {
      refuse("its vocabulary ", quote(stored.name), " is past the limit of ", kMaxVocabularyBytes, " bytes");
    }
    text.append(reinterpret_cast<const char*>(piece.data()), piece.size());
  });
  return text;
}

/// Keras joins the tokens with the system's line ending, and escapes nothing. `size` tells an empty last token from
/// a final line ending.
Lines saved_lines(std::string_view text, const VocabularyLayout& layout, std::optional<std::int64_t> size) {
  Lines lines = keras::split(text, '\n');
  const auto ended = std::span(lines).first(lines.size() - 1);
  if (std::ranges::all_of(ended, [](std::string_view line) { return line.ends_with('\r'); })) {
    for (std::string_view& line : ended) line.remove_suffix(1);
  }
  if (layout.of_characters && size && std::ssize(lines) > std::max(*size, layout.first_token_id())) {
    const auto both_empty = [](std::string_view left, std::string_view right) { return left.empty() && right.empty(); };
    const auto newline = std::adjacent_find(lines.begin() + layout.first_token_id(), lines.end(), both_empty);
    if (newline != lines.end()) *lines.erase(newline) = "\n";
  }
  while (size && std::ssize(lines) > *size && lines.back().empty()) lines.pop_back();
  return lines;
}

Vocabulary from_saved_list(const StoredVocabulary& stored, const VocabularyLayout& layout,
                           std::optional<std::int64_t> size, std::string_view encoding) {
  const std::string text = text_of(stored);
  if (!json::is_utf8(text)) {
    refuse("its vocabulary ", quote(stored.name), " is not UTF-8, as happens on Windows; save the model again with ",
           "the environment variable PYTHONUTF8=1");
  }
  // Keras writes such tokens decoded, and does not encode them again when it reads them.
  const auto is_ascii = [](char letter) { return static_cast<unsigned char>(letter) < 0x80; };
  if (!keras::is_one_of(encoding, {"utf-8", "utf8", "utf_8"}) && !std::ranges::all_of(text, is_ascii)) {
    refuse("its vocabulary was in the encoding ", quote(encoding), ", which a .keras file does not preserve; ",
           "convert a SavedModel of it");
  }
  Lines lines = saved_lines(text, layout, size);
  if (size && std::ssize(lines) > *size) {
    refuse("its vocabulary ", quote(stored.name), " has ", lines.size(), " lines for ", *size, " tokens, since a ",
           ".keras file cannot hold a token with a line break; convert a SavedModel of it");
  }
  lines.erase(lines.begin(), lines.begin() + std::min(layout.first_token_id(), std::ssize(lines)));
  return from_lines(lines, layout);
}

Vocabulary from_users_file(const StoredVocabulary& stored, const VocabularyLayout& layout) {
  const std::string text = text_of(stored);
  return from_lines(tensorflow::table_lines(text, -1), layout);
}

Vocabulary from_table(LayerCall& call, TableEntries entries, const VocabularyLayout& layout,
                      std::optional<std::int64_t> size) {
  TableColumn& tokens = layout.inverted ? entries.values : entries.keys;
  auto* ids = std::get_if<Integers>(layout.inverted ? &entries.keys : &entries.values);
  if (ids == nullptr || std::holds_alternative<Integers>(tokens) == layout.of_strings ||
      token_count(tokens) != std::ssize(*ids)) {
    refuse("its lookup table is not the one that its options describe");
  }
  const std::int64_t unlisted = call.has(quirk::table_holds_special_tokens) ? 0 : layout.first_token_id();
  const std::int64_t counted = unlisted + std::ssize(*ids);
  return {std::move(tokens), std::move(*ids), size.value_or(counted)};
}

[[noreturn]] void refuse_absent_vocabulary(const json::Value& listed) {
  if (listed.is_string()) {
    refuse("its vocabulary is the file ", quote(listed.text()), "; put that in the folder that holds the model");
  }
  refuse("its vocabulary is not in this source; convert the adapted model's .keras file or SavedModel");
}

}  // namespace

const std::string& token_text(const json::Value& token) {
  if (token["class_name"].text() != "__bytes__") return token.as_string();
  return (token.contains("config") ? token["config"] : token).at("value").as_string();
}

Vocabulary read_vocabulary(LayerCall& call, const VocabularyLayout& layout) {
  const json::Value& listed = call.options.take("vocabulary");
  const std::string encoding = call.options.lowercase_text("encoding", "utf-8");
  std::optional<std::int64_t> size;
  if (const std::int64_t stated = call.options.integer("vocabulary_size", 0); stated > 0) size = stated;
  call.options.ignore({"has_input_vocabulary", "has_static_table"});

  const StoredVocabulary* stored = call.layer.vocabulary.get();
  if (stored == nullptr && !listed.is_array()) refuse_absent_vocabulary(listed);
  Vocabulary vocabulary;
  try {
    if (stored == nullptr) {
      vocabulary = from_config_list(listed.as_array(), layout);
    } else if (stored->form == StoredVocabulary::Form::table) {
      vocabulary = from_table(call, stored->entries(), layout, size);
    } else if (stored->form == StoredVocabulary::Form::saved_list) {
      vocabulary = from_saved_list(*stored, layout, size, encoding);
    } else {
      vocabulary = from_users_file(*stored, layout);
    }
  } catch (const tensorflow::ParseError& error) {
    refuse("its vocabulary ", quote(stored->name), " cannot be read: ", error.what());
  }
  if (vocabulary.ids.empty()) refuse("its vocabulary is empty; adapt the layer before the model is saved");
  if (size && *size != vocabulary.size) {
    refuse("the model was saved with ", *size, " tokens, but ",
           stored == nullptr ? "its config lists " : concat(quote(stored->name), " has "), vocabulary.size,
           ", counting the special ones");
  }
  return vocabulary;
}

}  // namespace weightmap::converter::lowering
