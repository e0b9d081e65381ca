// Reading a layer's vocabulary, wherever its release of Keras keeps it.
#pragma once

#include "converter/src/frontends/keras/layers/layer_call.h"
#include "converter/src/source/stored_table.h"

namespace weightmap::converter::lowering {

/// What a layer's options say of its vocabulary.
struct VocabularyLayout {
  bool of_strings = true;
  bool inverted = false;
  bool of_characters = false;  ///< Each token is one character.
  json::Value mask_token{};    ///< Null if there is none.
  json::Value unknown_token{};
  std::int64_t first_unknown_id = 0;  ///< 1 where the mask has an id.
  std::int64_t unknown_ids = 1;

  [[nodiscard]] std::int64_t first_token_id() const { return first_unknown_id + unknown_ids; }
};

struct Vocabulary {
  TableColumn tokens;
  Integers ids;           ///< Of each token.
  std::int64_t size = 0;  ///< With the special tokens, as `vocabulary_size()`.
};

/// Reads the options that hold or describe the vocabulary. Refuses one that is missing or contradicts the config.
Vocabulary read_vocabulary(LayerCall& call, const VocabularyLayout& layout);

/// A string token as the config has it: text, or bytes.
const std::string& token_text(const json::Value& token);

}  // namespace weightmap::converter::lowering
