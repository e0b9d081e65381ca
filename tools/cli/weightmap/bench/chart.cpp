#include "tools/cli/weightmap/bench/chart.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/src/base/message.h"
#include "tools/cli/common/text.h"

namespace weightmap::cli {
namespace {

// Distinct also in grey and to the colour-blind.
constexpr std::array<std::string_view, 3> kColours = {"#e69f00", "#56b4e9", "#004c80"};
constexpr double kMargin = 20;
constexpr double kPanelWidth = 500;
constexpr double kLabelWidth = 100;
constexpr double kPlotWidth = 320;  // Leaves room for the figure after the longest bar.
constexpr double kHeadHeight = 52;
constexpr double kAxisHeight = 40;
constexpr double kBarHeight = 13;
constexpr double kGroupGap = 12;

std::string escaped(std::string_view text) {
  std::string result;
  const std::string safe = printable(text);
  for (std::size_t i = 0; i < safe.size(); ++i) {
    // U+FFFE and U+FFFF are the only printable characters that XML forbids.
    if (safe.compare(i, 3, "\xEF\xBF\xBE") == 0 || safe.compare(i, 3, "\xEF\xBF\xBF") == 0) {
      result += '?';
      i += 2;
    } else if (std::string_view("<>&\"'").find(safe[i]) != std::string_view::npos) {
      result += concat("&#", int{safe[i]}, ';');
    } else {
      result += safe[i];
    }
  }
  return result;
}

std::string attribute(std::string_view name, double value) {
  return concat(' ', name, "=\"", fixed_text(value, 1), '"');
}

std::string text_at(double x, double y, std::string_view text, std::string_view style = "") {
  return concat("<text", attribute("x", x), attribute("y", y), style, '>', escaped(text), "</text>\n");
}

std::string box(double x, double y, double width, double height, std::string_view colour) {
  return concat("<rect", attribute("x", x), attribute("y", y), attribute("width", width), attribute("height", height),
                " fill=\"", colour, "\"/>\n");
}

// The axis's step: the smallest 1, 2 or 5 times a power of ten such that five steps reach `largest`.
double tick_for(double largest) {
  const double power = std::pow(10.0, std::floor(std::log10(largest / 5)));
  for (const double factor : {1.0, 2.0, 5.0}) {
    if (factor * power * 5 >= largest) return factor * power;
  }
  return 10 * power;
}

double group_height(const Panel& panel) { return static_cast<double>(panel.series.size()) * kBarHeight + kGroupGap; }

double plot_height(const Panel& panel) { return static_cast<double>(panel.groups.size()) * group_height(panel); }

// A whisker may run off the scale: one slow sample should not squeeze every bar.
std::string draw_bar(const Bar& bar, double y, double scale, std::string_view colour) {
  if (!bar.milliseconds) return "";
  double end = std::max(*bar.milliseconds * scale, 1.0);
  std::string svg = box(kLabelWidth, y, end, kBarHeight - 1, colour);
  if (const double reach = std::min(bar.whisker.value_or(0) * scale, kPlotWidth); reach > end + 1) {
    svg += box(kLabelWidth + end, y + kBarHeight / 2 - 1, reach - end, 1, "#555");
    if (reach < kPlotWidth) svg += box(kLabelWidth + reach - 1, y + 3, 1, kBarHeight - 7, "#555");
    end = reach;
  }
  return svg + text_at(kLabelWidth + end + 5, y + kBarHeight - 3, duration_text(*bar.milliseconds / 1000),
                       " font-size=\"11\"");
}

std::string draw_panel(const Panel& panel) {
  std::string svg = text_at(0, 14, panel.title, " font-size=\"14\" font-weight=\"bold\"");
  for (std::size_t series = 0; series < panel.series.size(); ++series) {
    const double x = kLabelWidth + static_cast<double>(series) * 110;
    svg += box(x, 28, 11, 11, kColours.at(series)) + text_at(x + 16, 38, panel.series[series]);
  }
  double largest = 1e-3;
  for (const BarGroup& group : panel.groups) {
    for (const Bar& bar : group.bars) largest = std::max(largest, bar.milliseconds.value_or(0));
  }
  const double tick = tick_for(largest);
  const int ticks = static_cast<int>(std::ceil(largest / tick));
  const double scale = kPlotWidth / (ticks * tick);
  for (int i = 0; i <= ticks; ++i) {
    const double x = kLabelWidth + i * tick * scale;
    svg += box(x - 1, kHeadHeight, 1, plot_height(panel), i == 0 ? "#555" : "#e8e8e8");
    svg += text_at(x, kHeadHeight + plot_height(panel) + 15, concat(i * tick, i == ticks ? " ms" : ""),
                   " text-anchor=\"middle\" fill=\"#555\"");
  }

  double top = kHeadHeight;
  for (const BarGroup& group : panel.groups) {
    const double baseline = top + group_height(panel) / 2 + 4;
    svg += text_at(kLabelWidth - 8, baseline, group.label, " text-anchor=\"end\"");
    std::string bars;
    for (std::size_t series = 0; series < group.bars.size(); ++series) {
      const double y = top + kGroupGap / 2 + static_cast<double>(series) * kBarHeight;
      bars += draw_bar(group.bars[series], y, scale, kColours.at(series));
    }
    svg += bars.empty() ? text_at(kLabelWidth + 5, baseline, "not measured", " fill=\"#777\"") : bars;
    top += group_height(panel);
  }
  return svg;
}

}  // namespace

std::string draw_chart(const std::vector<Panel>& panels, const std::string& caption) {
  std::string body;
  double top = kMargin;
  double bottom = top;
  for (std::size_t i = 0; i < panels.size(); ++i) {
    if (i % 2 == 0) top = bottom;
    body += concat("<g transform=\"translate(", kMargin + static_cast<double>(i % 2) * kPanelWidth, ' ', top, ")\">\n",
                   draw_panel(panels[i]), "</g>\n");
    bottom = std::max(bottom, top + kHeadHeight + plot_height(panels[i]) + kAxisHeight);
  }
  const double width = 2 * kMargin + (panels.size() > 1 ? 2 : 1) * kPanelWidth;
  const double height = bottom + kMargin;
  return concat("<svg xmlns=\"http://www.w3.org/2000/svg\"", attribute("width", width), attribute("height", height),
                " viewBox=\"0 0 ", width, ' ', height, "\" font-family=\"sans-serif\" font-size=\"12\">\n",
                box(0, 0, width, height, "#fff"), body, text_at(kMargin, bottom + 4, caption, " fill=\"#555\""),
                "</svg>\n");
}

}  // namespace weightmap::cli
