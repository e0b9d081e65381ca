// Choosing where a container's graph comes from: the Keras config, or TensorFlow's own graph.
#pragma once

#include <weightmap/convert.h>

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "converter/src/frontends/keras/bind.h"
#include "converter/src/graph/lowered.h"

namespace weightmap::converter {

/// Followed by a name, the key of the metadata that holds its definition.
inline constexpr std::string_view kDefinitionKey = "define:";

struct FrontEndResult {
  lowering::Lowered lowered;
  std::string signature;
  std::vector<std::pair<std::string, std::string>> metadata;
  std::vector<std::string> notes;
  /// Where there is no graph: options, quoted for a shell, with which there would be one.
  std::string working_options;
};

/// The Keras config is the default where it can be run. `source` holds the tensors that the container will list, and
/// `dropped` the others.
FrontEndResult lower_source(const Source& source, keras::Binding& binding, std::span<const SourceTensor> dropped,
                            const ConvertOptions& options, const std::function<void()>& keep_alive);

/// Adds to the summary what a TensorFlow graph offers to run, as far as it can be read.
void outline_source(const Source& source, ConvertSummary& summary);

}  // namespace weightmap::converter
