#include "converter/src/pipeline/tensor_pairing.h"

#include <unordered_map>
#include <unordered_set>

#include "runtime/src/base/hash.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter {
namespace {

using Partners = std::vector<const SourceTensor*>;

// Pairs those tensors that have no partner yet and get the same label.
void pair_by(Partners& partners, const TensorList& tensors, const Source& source,
             const std::function<std::string(const Tensor&)>& stored_label,
             const std::function<std::string(const SourceTensor&)>& source_label) {
  const std::unordered_set<const SourceTensor*> taken(partners.begin(), partners.end());
  if (!taken.contains(nullptr)) return;
  std::unordered_multimap<std::string, const SourceTensor*> unpaired;
  for (const SourceTensor& tensor : source.tensors) {
    if (!taken.contains(&tensor)) unpaired.emplace(source_label(tensor), &tensor);
  }
  for (std::size_t i = 0; i < partners.size(); ++i) {
    if (partners[i] != nullptr) continue;
    if (const auto found = unpaired.extract(stored_label(tensors[i]))) partners[i] = found.mapped();
  }
}

}  // namespace

std::vector<const SourceTensor*> pair_tensors(const Model& model, const Source& source, bool same_format,
                                              const std::function<void()>& keep_alive) {
  const TensorList tensors = model.tensors();
  Partners partners(tensors.size());
  // Each format has keys of its own, but names are the same in all. So keys come first only within a format.
  for (const bool by_key : {same_format, !same_format}) {
    pair_by(
        partners, tensors, source,
        [&](const Tensor& tensor) { return std::string(by_key ? tensor.source_name() : tensor.name()); },
        [&](const SourceTensor& tensor) { return by_key ? tensor.source_name : tensor.name; });
  }
  // Some of Keras's formats do not name a custom layer's weights, or without a config any. Only their values are left.
  if (!same_format && !std::holds_alternative<std::monostate>(source.structure)) {
    pair_by(
        partners, tensors, source,
        [](const Tensor& tensor) { return concat(shape_text(tensor.shape()), tensor.source_hash()); },
        [&](const SourceTensor& tensor) {
          return tensor.role == Role::weight ? concat(shape_text(tensor.shape), hash_of(tensor, keep_alive)) : "";
        });
  }
  return partners;
}

std::uint64_t hash_of(const SourceTensor& tensor, const std::function<void()>& keep_alive) {
  Hasher hasher;
  tensor.stream([&](std::span<const std::byte> piece) {
    keep_alive();
    hasher.update(piece);
  });
  return hasher.digest();
}

}  // namespace weightmap::converter
