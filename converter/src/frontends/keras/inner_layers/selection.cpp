#include "converter/src/frontends/keras/inner_layers/selection.h"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <map>
#include <numeric>
#include <set>

#include "converter/src/graph/option_text.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter::keras {
namespace {

using lowering::list_text;

/// Takes a suffix such as ":2" off `name`.
std::optional<std::size_t> take_number(std::string_view& name, char sign) {
  const std::size_t start = name.rfind(sign);
  if (start == std::string_view::npos) return std::nullopt;
  std::uint32_t number = 0;
  const auto [end, error] = std::from_chars(name.data() + start + 1, name.data() + name.size(), number);
  if (error != std::errc() || end != name.data() + name.size()) return std::nullopt;
  name = name.substr(0, start);
  return number;
}

/// Every call of the unfolded model, by its layer's path.
class CallIndex {
 public:
  explicit CallIndex(const Architecture& architecture) : architecture_(architecture) {
    std::vector<std::size_t> route;
    add_calls(architecture.root().graph.value(), "", route);
  }

  [[nodiscard]] ChosenCall choose(std::string_view option, std::string_view given) const {
    const auto reject = [&](const auto&... parts) {
      fail(ErrorCode::invalid_argument, option, " ", quote(given), ": ", parts...);
    };
    std::string_view name = given;
    ChosenCall chosen{.name = std::string(given), .route = {}};
    if (paths_of(name).empty()) chosen.result = take_number(name, ':');
    std::optional<std::size_t> call;
    if (paths_of(name).empty()) call = take_number(name, '@');
    const std::vector<std::string> paths = paths_of(name);
    if (paths.empty()) reject(why_absent(name));
    if (paths.size() > 1) reject("several layers have this name: ", list_text(paths));
    const std::vector<std::vector<std::size_t>>& routes = by_path_.at(paths.front()).routes;
    const std::size_t position = call.value_or(routes.size() == 1 ? 0 : routes.size());
    if (position >= routes.size()) {
      reject("the layer has ", routes.size(), routes.size() == 1 ? " call" : " calls", "; choose from ",
             quote(concat(name, "@0")), " to ", quote(concat(name, '@', routes.size() - 1)));
    }
    chosen.route = routes[position];
    return chosen;
  }

 private:
  struct Entry {
    std::string_view name;
    std::vector<std::vector<std::size_t>> routes;
  };

  void add_calls(const Graph& graph, const std::string& prefix, std::vector<std::size_t>& route) {
    constexpr std::size_t kMostBytes = std::size_t{1} << 28;
    std::vector<std::size_t> order(graph.calls.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::size_t call) { return graph.calls[call].number; });
    for (const std::size_t call : order) {
      const Layer& layer = architecture_.layers[graph.calls[call].layer];
      const std::string path = prefix + layer.name;
      route.push_back(call);
      bytes_ += sizeof(Entry) + path.size() + route.size() * sizeof(call);
      if (bytes_ > kMostBytes) fail(ErrorCode::limit_exceeded, "the model unfolds to too many calls to name one");
      Entry& entry = by_path_[path];
      entry.name = layer.name;
      entry.routes.push_back(route);
      if (layer.graph && !layer.definition) add_calls(*layer.graph, path + "/", route);
      route.pop_back();
    }
  }

  /// A whole path comes before the names of nested layers.
  [[nodiscard]] std::vector<std::string> paths_of(std::string_view name) const {
    if (by_path_.contains(name)) return {std::string(name)};
    std::vector<std::string> paths;
    for (const auto& [path, entry] : by_path_) {
      if (entry.name == name) paths.push_back(path);
    }
    return paths;
  }

  [[nodiscard]] std::string why_absent(std::string_view name) const {
    const std::vector<Layer>& layers = architecture_.layers;
    if (std::any_of(layers.begin() + 1, layers.end(), [&](const Layer& layer) { return layer.name == name; })) {
      return "this layer lies inside a wrapper such as TimeDistributed, or leads to none of the model's outputs";
    }
    std::set<std::string> names;
    const bool is_path = name.find('/') != std::string_view::npos;
    for (const auto& [path, entry] : by_path_) names.emplace(is_path ? path : entry.name);
    return "the model has no such layer; the nearest names are " +
           list_text(lowering::nearest_names(name, {names.begin(), names.end()}, 4));
  }

  const Architecture& architecture_;
  std::map<std::string, Entry, std::less<>> by_path_;
  std::size_t bytes_ = 0;
};

}  // namespace

Selection select_layers(const Architecture& architecture, const std::vector<std::string>& input_nodes,
                        const std::vector<std::string>& output_nodes) {
  Selection selection;
  // A model that cannot be understood is refused with its own reason.
  if ((input_nodes.empty() && output_nodes.empty()) || !architecture.root().problem.empty()) return selection;
  const CallIndex index(architecture);
  for (const std::string& given : input_nodes) {
    const auto [name, shape] = lowering::split_input_node(given);
    ChosenCall chosen = index.choose("--input-node", name);
    chosen.result = chosen.result.value_or(0);
    chosen.shape = shape;
    const auto is_same = [&](const ChosenCall& other) {
      return other.route == chosen.route && other.result == chosen.result;
    };
    if (std::ranges::any_of(selection.inputs, is_same)) {
      fail(ErrorCode::invalid_argument, "--input-node ", quote(name), ": this layer is fed twice");
    }
    selection.inputs.push_back(std::move(chosen));
  }
  for (const std::string& name : output_nodes) {
    if (std::ranges::count(selection.outputs, name, &ChosenCall::name) > 0) continue;
    selection.outputs.push_back(index.choose("--output-node", name));
  }
  return selection;
}

}  // namespace weightmap::converter::keras
