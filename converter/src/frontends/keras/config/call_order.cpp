#include "converter/src/frontends/keras/config/call_order.h"

#include <algorithm>
#include <unordered_map>

namespace weightmap::converter::keras {

void order_as_keras(const std::vector<CallLinks>& calls, std::vector<std::size_t>& depth_first) {
  struct Place {
    std::size_t depth = 0;
    std::size_t arrival = 0;  ///< When the walk from the outputs first met it, counted from 1. Breaks ties.
  };
  std::vector<Place> places(calls.size());
  std::size_t arrivals = 0;
  const auto deepen = [&](std::size_t call, std::size_t depth) {
    if (places[call].arrival == 0) places[call].arrival = ++arrivals;
    places[call].depth = std::max(places[call].depth, depth);
    return places[call].depth;
  };
  std::unordered_map<LayerId, std::size_t> layer_depths;  // A shared layer's call is no shallower than its later ones.
  for (auto call = depth_first.rbegin(); call != depth_first.rend(); ++call) {
    std::size_t& depth = layer_depths[calls[*call].layer];
    depth = deepen(*call, depth);
    for (const std::size_t producer : calls[*call].producers) deepen(producer, depth + 1);
  }
  std::ranges::sort(depth_first, [&](std::size_t a, std::size_t b) {
    return places[a].depth != places[b].depth ? places[a].depth > places[b].depth
                                              : places[a].arrival < places[b].arrival;
  });
}

}  // namespace weightmap::converter::keras
