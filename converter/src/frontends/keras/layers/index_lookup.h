// What TextVectorization, StringLookup and IntegerLookup share: from tokens to ids or counts, or from ids to tokens.
#pragma once

#include "converter/src/frontends/keras/layers/hashing.h"
#include "converter/src/frontends/keras/layers/output_modes.h"
#include "converter/src/frontends/keras/layers/vocabulary.h"

namespace weightmap::converter::lowering {

class IndexLookup {
 public:
  /// Reads the vocabulary and the options that the three layers have in common. It sets `first_unknown_id`.
  IndexLookup(LayerCall& call, VocabularyLayout layout);

  [[nodiscard]] OutputMode mode() const { return mode_; }

  /// `keys` may be ragged. Call it once: the vocabulary goes into the graph.
  Value apply(const Value& keys);

 private:
  void add_mask();
  Value ids_of(const Value& tokens);
  Value unknown_ids_of(const Value& tokens);
  Value tokens_of(const Value& ids);
  Value inverse_document_frequencies();

  LayerCall& call_;
  VocabularyLayout layout_;
  OutputMode mode_;
  Salt salt_;
  bool hashes_integers_;
  Vocabulary vocabulary_;
  std::int64_t depth_ = 0;
};

}  // namespace weightmap::converter::lowering
