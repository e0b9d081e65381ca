#pragma once

#include <map>
#include <string>
#include <vector>

namespace weightmap::converter::lowering::tf {

/// Which part of a graph to run. As in `ConvertOptions`.
struct GraphOptions {
  std::string signature;
  std::vector<std::string> input_nodes;
  std::vector<std::string> output_nodes;
  std::map<std::string, double> fix;

  bool operator==(const GraphOptions&) const = default;
};

}  // namespace weightmap::converter::lowering::tf
