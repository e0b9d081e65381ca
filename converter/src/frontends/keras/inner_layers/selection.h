// The layers that `--input-node` and `--output-node` name.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "converter/src/frontends/keras/config/architecture.h"

namespace weightmap::converter::keras {

/// One call of a layer, or one of its results.
struct ChosenCall {
  std::string name;  ///< As the user wrote it, without a shape.
  /// Positions in `Graph::calls`: in the model itself, then in the nested model that is called there, and so on.
  std::vector<std::size_t> route;
  std::optional<std::size_t> result{};
  std::optional<RecordedShape> shape{};
};

/// Without outputs, those of the model count.
struct Selection {
  std::vector<ChosenCall> inputs;  ///< Each has a `result`.
  std::vector<ChosenCall> outputs;

  [[nodiscard]] bool empty() const { return inputs.empty() && outputs.empty(); }
};

/// A name is NAME or PATH, then "@N" for one of several calls, then ":N" for one of several results.
/// Throws `ErrorCode::invalid_argument` for one that is not exactly one call.
Selection select_layers(const Architecture& architecture, const std::vector<std::string>& input_nodes,
                        const std::vector<std::string>& output_nodes);

}  // namespace weightmap::converter::keras
