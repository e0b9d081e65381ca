#include "converter/src/frontends/keras/binding/shared_copies.h"

#include <algorithm>
#include <map>
#include <set>

#include "converter/src/frontends/keras/binding/weight_order.h"
#include "runtime/src/base/hash.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter::keras {
namespace {

/// Equal for layers whose weights have equal types, shapes and bytes.
std::string fingerprint(const Source& source, const Architecture& architecture, const std::vector<Slot>& slots) {
  std::string print;
  for (const Slot slot : slots) {
    const SourceTensor& tensor =
        source.tensors[architecture.layers[slot.layer].weights[slot.weight].tensor.value_or(0)];
    Hasher hasher;
    tensor.stream([&](std::span<const std::byte> piece) { hasher.update(piece); });
    print += concat(tensor.dtype, shape_text(tensor.shape), hasher.digest(), ";");
  }
  return print;
}

void merge(Source& source, Architecture& architecture, const std::vector<LayerId>& namesakes) {
  const auto tensor_at = [&](Slot slot) -> auto& {
    return architecture.layers[slot.layer].weights[slot.weight].tensor;
  };
  std::map<std::string, std::vector<Slot>> originals;
  for (const LayerId id : namesakes) {
    const std::vector<Slot> slots = weights_order(architecture, id);
    const std::vector<Slot>& original =
        originals.emplace(fingerprint(source, architecture, slots), slots).first->second;
    for (std::size_t i = 0; i < slots.size(); ++i) tensor_at(slots[i]) = tensor_at(original[i]);
  }
}

/// Two instances of one pretrained model, side by side, agree in every name and byte without being shared. But a layer
/// that agrees so with one of an enclosing model is taken to be shared.
bool encloses_a_namesake(const std::vector<LayerId>& namesakes, const std::vector<LayerId>& parents) {
  std::set<LayerId> owners;
  for (const LayerId id : namesakes) owners.insert(parents[id]);
  return std::ranges::any_of(owners, [&](LayerId owner) {
    while (owner != 0) {
      owner = parents[owner];
      if (owners.contains(owner)) return true;
    }
    return false;
  });
}

}  // namespace

void merge_shared_copies(Source& source, Architecture& architecture) {
  if (architecture.release.generation <= Generation::keras2) return;  // Their `get_weights()` repeats it too.
  std::vector<LayerId> parents(architecture.layers.size());
  const auto bound_tensors = [&] {
    std::vector<bool> bound(source.tensors.size());
    for (const Slot slot : weights_order(architecture, 0)) {
      bound[architecture.layers[slot.layer].weights[slot.weight].tensor.value_or(0)] = true;
    }
    return bound;
  };
  std::map<std::pair<std::string_view, std::string_view>, std::vector<LayerId>> by_name;
  for (const LayerId id : subtree_of(architecture, 0)) {
    const Layer& layer = architecture.layers[id];
    for (const LayerId child : children_of(layer)) parents[child] = id;
    if (id != 0) by_name[{layer.class_name, layer.name}].push_back(id);
  }
  const std::vector<bool> before = bound_tensors();
  for (const auto& [name, namesakes] : by_name) {
    const auto is_marked = [&](LayerId id) { return architecture.layers[id].marked_shared; };
    if (namesakes.size() > 1 &&
        (std::ranges::any_of(namesakes, is_marked) || encloses_a_namesake(namesakes, parents))) {
      merge(source, architecture, namesakes);
    }
  }
  const std::vector<bool> after = bound_tensors();
  for (std::size_t i = 0; i < before.size(); ++i) {
    if (before[i] && !after[i]) source.tensors[i].role = Role::state;
  }
}

}  // namespace weightmap::converter::keras
