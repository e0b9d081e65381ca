// From a path to the contents of its container: detect, bind, arrange the tensors, lower.
#pragma once

#include <weightmap/convert.h>

#include <string_view>

#include "converter/src/pipeline/progress_reporter.h"
#include "converter/src/writer/writer.h"

namespace weightmap::converter {

inline constexpr std::string_view kConfigAttachment = "keras/config.json";
/// Metadata that is present where the config came from another file, with the Keras version that wrote it.
inline constexpr std::string_view kGivenArchitectureKey = "architecture_keras_version";

struct Plan {
  ContainerContents contents;
  ConvertSummary summary;  ///< Without what only writing can tell.
  std::function<void()> check_source;
};

/// Whether the summary also says what a TensorFlow graph offers to run.
enum class Outline { none, graph };

/// Reads no weight, except for small constants that a graph computes its shapes from.
Plan plan_conversion(const std::filesystem::path& path, const ConvertOptions& options, Progress& progress,
                     Outline outline = Outline::none);

}  // namespace weightmap::converter
