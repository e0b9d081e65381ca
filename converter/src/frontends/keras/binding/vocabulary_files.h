// Vocabularies that a source keeps as text files.
#pragma once

#include <memory>

#include "converter/src/frontends/keras/config/stored_vocabulary.h"
#include "converter/src/source/source.h"

namespace weightmap::converter::keras {

std::shared_ptr<const StoredVocabulary> vocabulary_in(const Attachment& attachment, StoredVocabulary::Form form);

/// For each layer that has nothing but the path of its vocabulary, looks for that file inside the source's folder.
void bind_vocabulary_paths(Source& source, Architecture& architecture);

}  // namespace weightmap::converter::keras
