#include "converter/src/frontends/keras/config/complaints.h"

#include <map>
#include <string_view>
#include <utility>

#include "runtime/src/base/message.h"

namespace weightmap::converter::keras {

std::vector<std::string> summarise_complaints(const std::vector<LayerComplaint>& complaints) {
  constexpr std::size_t kMostNames = 4;  // For each class and cause.
  constexpr std::size_t kMostLines = 20;
  constexpr std::size_t kLongestClassName = 200;
  using Kind = std::pair<std::string_view, std::string_view>;
  std::map<Kind, std::vector<const LayerComplaint*>> by_kind;
  for (const LayerComplaint& each : complaints) by_kind[{each.class_name, each.cause}].push_back(&each);

  std::vector<std::string> lines;
  std::size_t unmentioned = complaints.size();
  for (const LayerComplaint& each : complaints) {
    if (lines.size() == kMostLines) break;
    const std::vector<const LayerComplaint*>& alike = by_kind[{each.class_name, each.cause}];
    const bool shares_line = alike.size() > kMostNames;
    if (shares_line && alike.front() != &each) continue;
    std::string line =
        concat("layer ", quote(each.layer), " (", printable(each.class_name.substr(0, kLongestClassName)), ")");
    if (shares_line) {
      line += ", like";
      for (std::size_t i = 1; i < kMostNames; ++i) line += concat(i == 1 ? " " : ", ", quote(alike[i]->layer));
      line += concat(" and ", alike.size() - kMostNames, " more");
    }
    lines.push_back(concat(line, ": ", each.cause));
    unmentioned -= shares_line ? alike.size() : 1;
  }
  if (unmentioned > 0) lines.push_back(concat("and ", unmentioned, " more layers"));
  return lines;
}

}  // namespace weightmap::converter::keras
