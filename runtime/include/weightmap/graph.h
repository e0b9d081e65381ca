#pragma once

#include <weightmap/array.h>
#include <weightmap/dtype.h>
#include <weightmap/model.h>

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace weightmap {

/// An input or output of a model.
struct Port {
  std::string name;
  DType dtype = DType::f32;
  std::vector<std::int64_t> shape;  ///< -1 where any length will do.
  std::string alias{};              ///< Its name in the SavedModel's signature, if it has one besides `name`.
};

struct OperationInfo {
  std::string layer;
  std::string kind;  ///< "Conv", "Dense", ...; the function's name for elementwise operations.
};

struct GraphInfo {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<OperationInfo> operations;
  bool stateful = false;  ///< Whether a run depends on the runs before it.
};

/// Checks and describes a model's graph; reads no weight. Throws as `Predictor`'s constructor does.
[[nodiscard]] GraphInfo describe_graph(const Model& model);

/// The arrays in the order of `ports`, as any `run` takes them. Throws `ErrorCode::invalid_argument` for an input that
/// is unknown, missing or given twice.
[[nodiscard]] std::vector<ArrayView> in_order(std::span<const Port> ports, std::span<const NamedInput> inputs);

}  // namespace weightmap
