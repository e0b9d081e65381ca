// Turns a bound Keras architecture into the framework-neutral graph of schema/graph.fbs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "converter/src/frontends/keras/config/architecture.h"
#include "converter/src/source/source.h"
#include "converter/src/writer/writer.h"

namespace weightmap::converter::lowering {

struct Lowered {
  /// Empty if there are `reasons`, as are the next three.
  std::vector<std::uint8_t> graph;
  /// Numbered by the graph from `tensors.size()` on. Their streams copy what they need of the source's.
  std::vector<SourceTensor> derived;
  /// The tensors that the graph reads, in that order and by its numbers.
  std::vector<std::size_t> first_use;
  /// For each tensor and then each derived one. The graph takes any float tensor in 16 bits as well.
  std::vector<TensorAccess> access;

  /// One line for each layer that is not understood, such as "layer 'scale' (Lambda): holds Python code".
  std::vector<std::string> reasons;
  /// Names the first tensor whose shape does not fit the input that its layer gets, if that is among the reasons.
  std::string misfit;
};

/// `tensors` are exactly those that the container will list. Reads no tensor's bytes.
Lowered lower(const keras::Architecture& architecture, std::span<const SourceTensor> tensors);

}  // namespace weightmap::converter::lowering
