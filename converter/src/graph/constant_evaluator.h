// Computing values at conversion, with the runtime's own operations.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "converter/src/graph/mutable_graph.h"

namespace weightmap::converter::lowering {

/// The most elements of a value that is computed at conversion: 256 MiB.
inline constexpr std::int64_t kMaxEvaluatedElements = std::int64_t{1} << 26;

/// Evaluates values that follow from constants and known lengths alone. The graph may grow meanwhile, as long as
/// `producers`, which is as `MutableGraph::producers`, covers the values that are asked for.
class ConstantEvaluator {
 public:
  ConstantEvaluator(const MutableGraph& graph, const std::vector<std::int32_t>& producers)
      : graph_(graph), producers_(producers) {}

  /// A small value is computed now and remembered; a large one each time that it is streamed.
  /// Throws `ErrorCode::limit_exceeded` once the work on one graph has passed its limit.
  SourceTensor evaluate(std::int32_t value);

 private:
  [[nodiscard]] const SourceTensor* held(std::int32_t value) const;
  /// The positions of the operations that lead to `value` from those that are held, in order.
  std::vector<std::int32_t> operations_behind(std::int32_t value);
  MutableGraph extract(std::int32_t value);

  const MutableGraph& graph_;
  const std::vector<std::int32_t>& producers_;
  std::map<std::int32_t, SourceTensor> results_;
  std::int64_t elements_computed_ = 0;
  std::int64_t elements_kept_ = 0;
};

}  // namespace weightmap::converter::lowering
