// `predict --expect`: comparing results with saved ones.
#pragma once

#include "tools/cli/predict/examples.h"

namespace weightmap::cli {

/// How one output compares.
struct Agreement {
  std::string output;
  double largest_error = 0;        ///< Infinite where only one side is NaN, or where strings differ.
  std::vector<std::int64_t> at{};  ///< Where that is.
  double tolerance = 0;
  std::size_t differing = 0;  ///< The values past it.
  std::size_t count = 0;
};

/// Pairs the arrays of a .npy, .npz or table with the outputs: by name if each has an output's name, or else in order.
/// Throws if they do not pair up, or differ in shape. `decoders` is needed only for a table.
std::vector<Agreement> compare_with_saved(const std::vector<NamedArray>& outputs, const PredictArguments& arguments,
                                          const Decoders* decoders, const NoteSink& note);

}  // namespace weightmap::cli
