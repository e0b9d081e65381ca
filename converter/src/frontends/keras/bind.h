// Reads a source's Keras config, and ties its tensors to the layers.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "converter/src/frontends/keras/config/architecture.h"
#include "converter/src/frontends/keras/config/definitions.h"
#include "converter/src/source/arrangement.h"
#include "converter/src/source/source.h"

namespace weightmap::converter::keras {

struct Binding {
  std::optional<Architecture> architecture;  ///< With every weight bound.
  std::string reason;                        ///< Why there is none, as a phrase without the file's name.
  /// Names of the form `layer/weight` and the order of `get_weights()`, as far as the source or its config can tell.
  /// Empty for a source that has neither a config nor a `structure`.
  TensorHints hints;
  std::string bad_definition{};  ///< Why a definition cannot apply to this config, if one cannot.

  /// Whether the config tells the order of `get_weights()`.
  [[nodiscard]] bool knows_order() const { return architecture && architecture->root().weights_known; }
  /// Follows the tensors to where `arrange_tensors` has put them.
  void renumber(const NewPositions& positions);
};

/// Moves and renames no tensor, but corrects the roles of those that Keras shows to be weights or state.
///
/// `given` replaces `source.config`. Weights that do not fit it are an error, whereas a source's own config that
/// cannot be understood or bound is only a `reason`.
Binding bind(Source& source, const std::optional<KerasConfig>& given = std::nullopt,
             const Definitions& definitions = {});

/// The one error for weights that contradict their architecture, whether binding or lowering finds it out.
[[noreturn]] void fail_weights_do_not_fit(const Source& source, std::string_view detail);

}  // namespace weightmap::converter::keras
