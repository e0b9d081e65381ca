#include <weightmap/convert.h>
#include <weightmap/model.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <map>
#include <unordered_set>

#include "converter/src/frontends/keras/bind.h"
#include "converter/src/frontends/keras/expressions/read_definitions.h"
#include "converter/src/pipeline/compare_architecture.h"
#include "converter/src/pipeline/conversion_plan.h"
#include "converter/src/pipeline/front_end.h"
#include "converter/src/pipeline/tensor_pairing.h"
#include "converter/src/readers/detect.h"
#include "converter/src/source/arrangement.h"
#include "converter/src/writer/encoder.h"
#include "runtime/src/base/hash.h"
#include "runtime/src/base/message.h"
#include "runtime/src/container/container.h"

namespace weightmap {
namespace converter {
namespace {

std::optional<KerasConfig> stored_config(const Model& model) {
  const auto given_version = model.metadata(kGivenArchitectureKey);
  for (const auto& [name, bytes] : model.attachments()) {
    if (name != kConfigAttachment) continue;
    return KerasConfig{{reinterpret_cast<const char*>(bytes.data()), bytes.size()},
                       std::string(given_version.value_or(model.metadata("keras_version").value_or(""))),
                       std::string(model.metadata("keras_backend").value_or(""))};
  }
  return std::nullopt;
}

// A class that is treated as a built-in one has that class's names and order of weights.
keras::Definitions stored_definitions(const Model& model) {
  std::map<std::string, std::string> texts;
  for (const auto& [key, text] : model.metadata()) {
    if (key.starts_with(kDefinitionKey)) texts.emplace(key.substr(kDefinitionKey.size()), text);
  }
  return keras::read_definitions(texts);
}

// Gives the tensors their names and roles as converting does, with `given` as the architecture if it fits.
Source with_named_tensors(const Source& source, const std::optional<KerasConfig>& given,
                          const keras::Definitions& definitions) {
  try {
    Source named = source;
    const keras::Binding binding = keras::bind(named, given, definitions);
    arrange_tensors(named, binding.hints, TrainingState::keep);
    return named;
  } catch (const Error& error) {
    if (!given || error.code() != ErrorCode::damaged) throw;
    return with_named_tensors(source, std::nullopt, definitions);
  }
}

// Constants and training state follow the weights.
std::size_t weight_count(const Model& model) {
  std::size_t count = model.tensors().size();
  if (const auto text = model.metadata("weight_count"))
    std::from_chars(text->data(), text->data() + text->size(), count);
  return count;
}

// How `stored` differs from `original`, or "" if it does not.
std::string difference(const Tensor& stored, MatrixForm form, const SourceTensor& original, const std::string& label,
                       const std::function<void(std::uint64_t)>& advance) {
  if (!std::ranges::equal(stored.shape(), original.shape)) {
    return concat("has the shape ", shape_text(stored.shape()), ", but ", shape_text(original.shape), " in the source");
  }
  // An export of a rounded container has the stored dtype, and is compared as it is.
  const bool encoded = stored.dtype() != original.dtype;
  const std::unique_ptr<Encoder> encoder = encoded ? make_encoder(original, stored.dtype(), form, label) : nullptr;
  if (encoded && (stored.source_dtype() != original.dtype || !encoder)) {
    return concat("was ", stored.source_dtype(), ", but is ", original.dtype, " in the source");
  }
  std::optional<Hasher> hasher;
  const std::span<const std::byte> bytes = stored.bytes();
  std::uint64_t position = 0;
  std::optional<std::uint64_t> first_unequal;
  const ByteStream hashed = [&](const ByteSink& sink) {
    hasher.emplace();
    original.stream([&](std::span<const std::byte> piece) {
      hasher->update(piece);
      sink(piece);
    });
  };
  const ByteSink compare_piece = [&](std::span<const std::byte> piece) {
    if (piece.empty()) return;  // Its data may be null, which memcmp does not allow.
    const auto rest = bytes.subspan(std::min<std::uint64_t>(position, bytes.size()));
    if (!first_unequal && (piece.size() > rest.size() || std::memcmp(piece.data(), rest.data(), piece.size()) != 0)) {
      const auto unequal = std::mismatch(piece.begin(), piece.end(), rest.begin(), rest.end()).first;
      first_unequal = position + static_cast<std::uint64_t>(unequal - piece.begin());
    }
    position += piece.size();
    advance(piece.size());
  };
  encoded ? encoder->encode(hashed, compare_piece) : hashed(compare_piece);
  if (first_unequal && stored.dtype() == DType::qint8) return "differs from the source";
  if (first_unequal)
    return concat("differs from the source, first at element ", *first_unequal / dtype_size(stored.dtype()));
  if (position != bytes.size() ||
      (stored.source_dtype() == original.dtype && hasher->digest() != stored.source_hash())) {
    return "was made from other values than the source has";
  }
  return "";
}

std::vector<std::string> tensor_differences(const Model& model, const Source& source, bool same_format,
                                            Progress& progress) {
  const TensorList tensors = model.tensors();
  const std::vector<const SourceTensor*> partners = pair_tensors(model, source, same_format, progress.keep_alive());
  // Formats differ in what they save besides the weights.
  const std::size_t required = same_format ? tensors.size() : weight_count(model);
  std::uint64_t done = 0;
  std::uint64_t total = 0;
  for (const Tensor tensor : tensors) total += tensor.bytes().size();
  const auto advance = [&](std::uint64_t count) { progress.report(done += count, total); };

  std::vector<std::string> differences;
  const std::string label = printable(source.path.native());
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    const Tensor tensor = tensors[i];
    if (partners[i] == nullptr && i >= required) continue;
    const schema::TensorEntry& entry = container_of(model).index().entry(i);
    const std::string how = partners[i] == nullptr
                                ? concat("is not in the source, as ", quote(tensor.source_name()))
                                : difference(tensor, {entry.layout(), entry.row_axes()}, *partners[i], label, advance);
    if (!how.empty()) differences.push_back(concat("tensor ", quote(tensor.name()), " ", how));
  }
  const std::unordered_set<const SourceTensor*> paired(partners.begin(), partners.end());
  for (const SourceTensor& tensor : source.tensors) {
    if (tensor.role == Role::weight && !paired.contains(&tensor)) {
      differences.push_back(concat("the source's weight ", quote(tensor.source_name), " is not in the container"));
    }
  }
  return differences;
}

std::vector<std::string> compare(const Model& model, const Source& source, Progress& progress) {
  const bool same_format = model.metadata("source_kind") == source.kind;
  const std::optional<KerasConfig> stored = stored_config(model);
  // --architecture replaced the config of the container's own source, and so does here.
  const bool config_replaced = same_format && model.metadata(kGivenArchitectureKey);
  const bool needs_config = !source.config && !std::holds_alternative<std::monostate>(source.structure);
  const Source named =
      with_named_tensors(source, config_replaced || needs_config ? stored : std::nullopt, stored_definitions(model));
  std::vector<std::string> differences = tensor_differences(model, named, same_format, progress);
  if (stored && source.config && !config_replaced) {
    if (const std::string how = architecture_difference(*stored, source, progress.keep_alive()); !how.empty()) {
      differences.push_back(concat("the architecture differs: ", how));
    }
  }
  return differences;
}

}  // namespace
}  // namespace converter

std::vector<std::string> compare_with_source(const std::filesystem::path& container,
                                             const std::filesystem::path& source, const ConvertProgress& progress) {
  converter::Progress reporter(progress, source);
  const Model model = Model::open(container);
  const converter::Source opened = converter::open_source(source, reporter.keep_alive());
  auto differences = converter::compare(model, opened, reporter);
  opened.check_whole();
  return differences;
}

}  // namespace weightmap
