// Naming the layers that stand in the way of a graph.
#pragma once

#include <string>
#include <vector>

namespace weightmap::converter::keras {

struct LayerComplaint {
  std::string layer;
  std::string class_name;
  std::string cause;
};

/// Lines such as "layer 'scale' (Lambda): it holds Python code", in the order of the first of each kind. Many layers of
/// one class and cause share a line, and a last line counts those that a reader would not get to.
std::vector<std::string> summarise_complaints(const std::vector<LayerComplaint>& complaints);

}  // namespace weightmap::converter::keras
