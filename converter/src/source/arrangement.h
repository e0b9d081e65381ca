// The final names and order of a source's tensors.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "converter/src/source/source.h"

namespace weightmap::converter {

/// What a front end knows about the tensors beyond what the reader found. Numbers are positions in `Source::tensors`.
struct TensorHints {
  std::vector<std::size_t> order;            ///< Tensors that are not listed follow, in the reader's order.
  std::map<std::size_t, std::string> names;  ///< Tensors that are not listed keep the reader's name.
};

/// What becomes of tensors with `Role::state` or `Role::training`.
enum class TrainingState { keep, drop };

/// For each old position in `Source::tensors` the new one, or nothing if the tensor was dropped.
using NewPositions = std::vector<std::optional<std::size_t>>;

struct Arrangement {
  NewPositions positions;
  std::vector<SourceTensor> dropped;
};

/// Call it once on every source, before positions go into a graph.
///
/// Sorts the tensors by role (weights, constants, state, training state) and within a role by `hints`. Tensors whose
/// names would collide get their exact source keys instead. `source.structure` is renumbered; whoever else holds
/// positions must apply the result.
Arrangement arrange_tensors(Source& source, const TensorHints& hints, TrainingState training_state);

}  // namespace weightmap::converter
