#include "converter/src/source/arrangement.h"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <unordered_map>

namespace weightmap::converter {
namespace {

/// The old positions, in their new order.
std::vector<std::size_t> sorted_positions(const std::vector<SourceTensor>& tensors,
                                          const std::vector<std::size_t>& order) {
  std::vector<std::size_t> ranks(tensors.size(), order.size());
  for (std::size_t rank = 0; rank < order.size(); ++rank) ranks[order[rank]] = std::min(ranks[order[rank]], rank);
  std::vector<std::size_t> sorted(tensors.size());
  std::iota(sorted.begin(), sorted.end(), 0);
  std::ranges::sort(sorted, {}, [&](std::size_t i) {
    const Role role = tensors[i].role;
    return std::tuple(role == Role::training, role == Role::state, role == Role::constant, ranks[i], i);
  });
  return sorted;
}

/// A weight yields its name only to another weight, so the name never depends on whether training state is kept.
void rename_collisions(std::vector<SourceTensor>& tensors) {
  struct Uses {
    std::size_t by_weights = 0;
    std::size_t by_all = 0;
  };
  std::unordered_map<std::string, Uses> uses;
  for (const SourceTensor& tensor : tensors) {
    Uses& entry = uses[tensor.name];
    entry.by_weights += tensor.role == Role::weight ? 1 : 0;
    ++entry.by_all;
  }
  for (SourceTensor& tensor : tensors) {
    const Uses& entry = uses[tensor.name];
    if ((tensor.role == Role::weight ? entry.by_weights : entry.by_all) > 1) tensor.name = tensor.source_name;
  }
}

/// Applies new positions to each kind of `Source::structure`, and forgets the tensors that were dropped.
struct StructureRenumbering {
  const NewPositions& positions;

  void operator()(std::monostate /*none*/) const {}

  void operator()(LayerGroups& structure) const {
    for (LayerGroups::Group& group : structure.groups) renumber(group.weights);
    renumber(structure.top_level);
  }

  void operator()(VariableGroups& structure) const {
    for (VariableGroups::Group& group : structure.groups) {
      std::vector<std::size_t> kept;
      for (const std::size_t tensor : group.tensors) {
        if (const auto position = positions[tensor]) kept.push_back(*position);
      }
      group.tensors = std::move(kept);
    }
  }

  void operator()(ObjectGraph& structure) const {
    for (ObjectGraph::Node& node : structure.nodes) {
      if (node.tensor) node.tensor = positions[*node.tensor];
    }
  }

  void renumber(std::vector<LayerGroups::Weight>& weights) const {
    std::vector<LayerGroups::Weight> kept;
    for (LayerGroups::Weight& weight : weights) {
      if (const auto position = positions[weight.tensor]) kept.push_back({std::move(weight.name), *position});
    }
    weights = std::move(kept);
  }
};

}  // namespace

Arrangement arrange_tensors(Source& source, const TensorHints& hints, TrainingState training_state) {
  for (const auto& [position, name] : hints.names) source.tensors[position].name = name;
  rename_collisions(source.tensors);

  Arrangement arrangement{.positions = NewPositions(source.tensors.size())};
  std::vector<SourceTensor> kept;
  kept.reserve(source.tensors.size());
  for (const std::size_t position : sorted_positions(source.tensors, hints.order)) {
    SourceTensor& tensor = source.tensors[position];
    if (training_state == TrainingState::drop && (tensor.role == Role::state || tensor.role == Role::training)) {
      arrangement.dropped.push_back(std::move(tensor));
    } else {
      arrangement.positions[position] = kept.size();
      kept.push_back(std::move(tensor));
    }
  }
  source.tensors = std::move(kept);
  std::visit(StructureRenumbering{arrangement.positions}, source.structure);
  return arrangement;
}

}  // namespace weightmap::converter
