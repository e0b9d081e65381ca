#include "converter/src/frontends/keras/binding/vocabulary_files.h"

#include <algorithm>
#include <map>

#include "converter/src/frontends/keras/binding/misfit.h"
#include "converter/src/source/folder.h"
#include "converter/src/source/source_files.h"

namespace weightmap::converter::keras {

std::shared_ptr<const StoredVocabulary> vocabulary_in(const Attachment& attachment, StoredVocabulary::Form form) {
  return std::make_shared<const StoredVocabulary>(StoredVocabulary{form, attachment.name, attachment.stream});
}

void bind_vocabulary_paths(Source& source, Architecture& architecture) {
  std::error_code ignored;
  const bool is_folder = std::filesystem::is_directory(source.path, ignored);
  const std::filesystem::path folder = is_folder ? source.path : source.path.parent_path();
  std::map<std::filesystem::path, std::string_view> claimed;
  for (Layer& layer : architecture.layers) {
    if (!has_vocabulary(layer) || layer.vocabulary || !layer.options["vocabulary"].is_string()) continue;
    const std::string& recorded = layer.options["vocabulary"].as_string();
    const std::vector<std::filesystem::path> tails = tails_of_recorded_path(recorded);
    const auto tail =
        std::find_if(tails.rbegin(), tails.rend(), [&](const auto& each) { return is_file(folder / each); });
    if (tail == tails.rend()) continue;
    if (const auto first = claimed.emplace(*tail, recorded).first; first->second != recorded) {
      layer.problem = concat(quote(tail->native()), " cannot be both its vocabulary, ", quote(recorded), ", and ",
                             quote(first->second), "; put each in a folder of its original name, beside the model");
      continue;
    }
    const std::filesystem::path& path = source.files.emplace_back(folder / *tail);
    layer.vocabulary = vocabulary_in(file_attachment(path, tail->native()), StoredVocabulary::Form::users_file);
    source.notes.push_back(concat("the vocabulary of ", label(layer), " is the file ", quote(path.native())));
  }
}

}  // namespace weightmap::converter::keras
