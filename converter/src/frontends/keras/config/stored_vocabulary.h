// Where a source keeps a layer's vocabulary, outside the config. Binding finds it, and only lowering reads it.
#pragma once

#include <string>

#include "converter/src/frontends/keras/config/architecture.h"
#include "converter/src/frontends/keras/config/words.h"
#include "converter/src/io/byte_stream.h"
#include "converter/src/source/stored_table.h"

namespace weightmap::converter::keras {

struct StoredVocabulary {
  enum class Form {
    saved_list,  ///< `text`, which Keras wrote into a `.keras` file: the special tokens and then the others.
    users_file,  ///< `text`, which the layer was given by its path.
    table,       ///< `entries`, from a checkpoint or a graph.
  };
  Form form = Form::table;
  std::string name{};  ///< Of the file, for messages.
  ByteStream text{};
  std::function<TableEntries()> entries{};
};

inline bool has_vocabulary(const Layer& layer) {
  return layer.kind == Layer::Kind::builtin &&
         is_one_of(layer.class_name, {"TextVectorization", "StringLookup", "IntegerLookup"});
}

}  // namespace weightmap::converter::keras
