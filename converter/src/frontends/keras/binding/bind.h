// Ties a source's tensors to its Keras layers.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "converter/src/frontends/keras/config/architecture.h"
#include "converter/src/source/source.h"

namespace weightmap::converter::keras {

struct Binding {
  std::optional<Architecture> architecture;  ///< With every weight bound.
  std::string reason;                        ///< Why there is none, as a phrase without the file's name.
};

/// Call it once on every source. It names the tensors `layer/weight` wherever the source or its config can tell,
/// gives colliding names their source keys, and reorders `source.tensors`: the weights first, in the order of
/// `get_weights()`, then state, then training state. Positions in the result refer to that order, so they stay
/// valid when what is no weight is erased. `source.structure` is used up.
///
/// `given` replaces `source.config`. Weights that do not fit it are an error, whereas a source's own config that
/// cannot be understood or bound is only a `reason`.
Binding bind(Source& source, const std::optional<KerasConfig>& given = std::nullopt);

/// The config in the bytes of a `to_json()` file or a `config.json`, or nothing if they are not JSON at all.
/// Throws if they are JSON, but broken or no Keras model.
std::optional<KerasConfig> config_from_json(std::string_view bytes, const std::filesystem::path& path);

}  // namespace weightmap::converter::keras
