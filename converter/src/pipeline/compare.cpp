#include <weightmap/convert.h>
#include <weightmap/model.h>

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "converter/src/frontends/keras/bind.h"
#include "converter/src/pipeline/conversion_plan.h"
#include "converter/src/readers/detect.h"
#include "converter/src/source/element_streams.h"
#include "converter/src/writer/rounding.h"
#include "runtime/src/base/hash.h"

namespace weightmap {
namespace converter {
namespace {

// The architecture that was joined to the source, which has a say in what is a weight.
std::optional<KerasConfig> given_architecture(const Model& model) {
  const auto keras_version = model.metadata(kGivenArchitectureKey);
  for (const auto& [name, bytes] : model.attachments()) {
    if (keras_version && name == kConfigAttachment) {
      return KerasConfig{{reinterpret_cast<const char*>(bytes.data()), bytes.size()}, std::string(*keras_version)};
    }
  }
  return std::nullopt;
}

bool can_be_rounding(DType from, DType to) {
  return (from == DType::f32 || from == DType::f64) && (to == DType::f16 || to == DType::bf16);
}

// How `stored` differs from `original`, or "" if it does not.
std::string difference(const Tensor& stored, const SourceTensor& original, const std::string& label,
                       const std::function<void(std::uint64_t)>& advance) {
  const bool rounded = stored.dtype() != stored.source_dtype();
  if (stored.source_dtype() != original.dtype || (rounded && !can_be_rounding(original.dtype, stored.dtype()))) {
    return concat("was ", stored.source_dtype(), ", but is ", original.dtype, " in the source");
  }
  if (!std::ranges::equal(stored.shape(), original.shape)) {
    return concat("has the shape ", shape_text(stored.shape()), ", but ", shape_text(original.shape), " in the source");
  }
  Rounder rounder(original, stored.dtype(), label);
  Hasher hasher;
  const std::span<const std::byte> bytes = stored.bytes();
  std::uint64_t position = 0;
  std::optional<std::uint64_t> first_unequal;
  in_whole_elements(original.stream, dtype_size(original.dtype))([&](std::span<const std::byte> piece) {
    hasher.update(piece);
    if (rounded) piece = rounder.round(piece);
    const auto rest = bytes.subspan(std::min<std::uint64_t>(position, bytes.size()));
    if (!first_unequal && (piece.size() > rest.size() || std::memcmp(piece.data(), rest.data(), piece.size()) != 0)) {
      const auto unequal = std::mismatch(piece.begin(), piece.end(), rest.begin(), rest.end()).first;
      first_unequal = position + static_cast<std::uint64_t>(unequal - piece.begin());
    }
    position += piece.size();
    advance(piece.size());
  });
  if (first_unequal)
    return concat("differs from the source, first at element ", *first_unequal / dtype_size(stored.dtype()));
  if (position != bytes.size() || hasher.digest() != stored.source_hash()) {
    return "was made from other values than the source has";
  }
  return "";
}

std::vector<std::string> compare(const Model& model, const Source& source, Progress& progress) {
  std::unordered_map<std::string_view, const SourceTensor*> unmatched;
  for (const SourceTensor& tensor : source.tensors) unmatched.emplace(tensor.source_name, &tensor);
  std::uint64_t done = 0;
  std::uint64_t total = 0;
  for (const Tensor tensor : model.tensors()) total += tensor.bytes().size();

  std::vector<std::string> differences;
  const std::string label = printable(source.path.native());
  for (const Tensor tensor : model.tensors()) {
    const auto original = unmatched.extract(tensor.source_name());
    const std::string how = original.empty() ? concat("is not in the source, as ", quote(tensor.source_name()))
                                             : difference(tensor, *original.mapped(), label, [&](std::uint64_t count) {
                                                 progress.report(done += count, total);
                                               });
    if (!how.empty()) differences.push_back(concat("tensor ", quote(tensor.name()), " ", how));
  }
  for (const SourceTensor& tensor : source.tensors) {
    if (tensor.role == Role::weight && unmatched.contains(tensor.source_name)) {
      differences.push_back(concat("the source's weight ", quote(tensor.source_name), " is not in the container"));
    }
  }
  return differences;
}

}  // namespace
}  // namespace converter

std::vector<std::string> compare_with_source(const std::filesystem::path& container,
                                             const std::filesystem::path& source, const ConvertProgress& progress) {
  const Model model = Model::open(container);
  converter::Progress reporter(progress, source);
  converter::Source opened = converter::open_source(source, reporter.keep_alive());
  const auto binding = converter::keras::bind(opened, converter::given_architecture(model));
  arrange_tensors(opened, binding.hints, converter::TrainingState::keep);
  auto differences = converter::compare(model, opened, reporter);
  opened.check_whole();
  return differences;
}

}  // namespace weightmap
