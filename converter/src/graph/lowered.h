// What a front end hands to the writer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "converter/src/graph/tensor_use.h"
#include "converter/src/source/source.h"

namespace weightmap::converter::lowering {

struct Lowered {
  /// A serialised `schema::Graph`. Empty if there are `reasons`, as are the next three.
  std::vector<std::uint8_t> graph;
  /// The graph numbers these after the source's tensors. Their streams copy what they need of the source's.
  std::vector<SourceTensor> derived;
  /// The numbers of the tensors that the graph reads, in the order in which it reads them.
  std::vector<std::size_t> first_use;
  /// For each of the source's tensors and then each derived one.
  std::vector<TensorUse> uses;

  /// One line for each layer or node that is not understood, such as "layer 'scale' (Lambda): holds Python code".
  std::vector<std::string> reasons;
  /// Names the first tensor whose shape does not fit the input that its layer gets, if that is among the reasons.
  std::string misfit;
  /// The first of the reasons that is a fault in a `--define`, if there is one.
  std::string bad_definition{};
  /// Options that would get round the reasons or, beside a graph, what the user should check.
  std::vector<std::string> advice{};
};

}  // namespace weightmap::converter::lowering
