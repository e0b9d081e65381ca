// Times as an SVG chart of horizontal bars.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace weightmap::cli {

struct Bar {
  std::optional<double> milliseconds;
  std::optional<double> whisker;
};

struct BarGroup {
  std::string label;
  std::vector<Bar> bars;  ///< One per series of the panel.
};

/// Has a linear scale of its own.
struct Panel {
  std::string title;
  std::vector<std::string> series;  ///< At most three.
  std::vector<BarGroup> groups;
};

/// Two panels to a row. All text is escaped here.
std::string draw_chart(const std::vector<Panel>& panels, const std::string& caption);

}  // namespace weightmap::cli
