// Which calls of a model lie between the chosen inputs and outputs.
#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "converter/src/frontends/keras/inner_layers/selection.h"

namespace weightmap::converter::keras {

/// What to do with the calls of one graph, for one call of its model.
struct Cut {
  struct Step {
    bool needed = false;                       ///< Whether to compute it.
    std::map<std::size_t, std::size_t> fed{};  ///< From a result to its position in `Selection::inputs`.
    std::vector<std::size_t> fetched{};        ///< Positions in `Selection::outputs`.
    std::vector<Cut> inner{};                  ///< Has one entry if a nested model is needed.
  };
  std::vector<Step> steps;  ///< One for each of `Graph::calls`.
};

/// For the model itself.
Cut cut_model(const Architecture& architecture, const Selection& selection);

}  // namespace weightmap::converter::keras
