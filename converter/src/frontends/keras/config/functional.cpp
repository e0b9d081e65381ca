#include "converter/src/frontends/keras/config/functional.h"

#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <span>
#include <unordered_map>

#include "converter/src/frontends/keras/config/call_order.h"
#include "converter/src/frontends/keras/config/saved_arguments.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter::keras {
namespace {

using NodeSet = std::set<std::int64_t>;
using NodeMap = std::map<std::int64_t, std::int64_t>;

/// One entry of the config's layer list.
struct Entry {
  const Layer* layer = nullptr;
  std::size_t first_call = 0;
  std::int64_t call_count = 0;
  NodeSet argument_nodes;  ///< The node numbers by which other calls refer to it.
  NodeSet port_nodes;      ///< Those by which the model's inputs and outputs do.
  NodeMap argument_calls;  ///< From such a number to the position among this layer's calls.
  NodeMap port_calls;
};

struct Reference {
  std::size_t entry = 0;
  std::int64_t node = 0;
  bool from_port = false;
};

NodeMap shifted(const NodeSet& nodes, std::int64_t shift) {
  NodeMap calls;
  for (const std::int64_t node : nodes) calls[node] = node - shift;
  return calls;
}

/// Keras 3 saves only calls that something uses, so the right reading of the numbers reaches each of them.
bool reaches_every_call(const Entry& entry, const NodeMap& argument_calls) {
  NodeSet calls;
  for (const auto& [node, call] : argument_calls) calls.insert(call);
  for (const auto& [node, call] : entry.port_calls) calls.insert(call);
  return std::ssize(calls) == entry.call_count && *calls.begin() == 0 && *calls.rbegin() == entry.call_count - 1;
}

/// Early Keras 3 also counted calls that belong to other models. Only the order of such numbers means anything.
NodeMap by_rank(const Entry& entry) {
  NodeSet outputs;
  if (std::ssize(entry.argument_nodes) < entry.call_count) {
    for (const auto& [node, call] : entry.port_calls) outputs.insert(call);
  }
  if (std::ssize(entry.argument_nodes) + std::ssize(outputs) != entry.call_count) {
    fail(ErrorCode::unsupported, "the config does not tell the calls of layer ", quote(entry.layer->name), " apart");
  }
  NodeMap calls;
  std::int64_t call = 0;
  for (const std::int64_t node : entry.argument_nodes) {
    while (outputs.contains(call)) ++call;
    calls[node] = call++;
  }
  return calls;
}

void number_calls(Entry& entry, const Release& release) {
  if (entry.call_count == 0) return;
  // A nested model may count its own construction as node 0, by rules that changed often. Nothing refers to that
  // node, whereas something refers to every real call.
  const bool is_model = entry.layer->kind == Layer::Kind::model || entry.layer->kind == Layer::Kind::custom;
  if (release.generation != Generation::keras3) {
    const bool from_one = is_model && !entry.argument_nodes.contains(0) && !entry.port_nodes.contains(0);
    entry.argument_calls = shifted(entry.argument_nodes, from_one ? 1 : 0);
    entry.port_calls = shifted(entry.port_nodes, from_one ? 1 : 0);
    return;
  }
  const bool functional =
      entry.layer->class_name == "Functional" || (is_model && entry.port_nodes.contains(entry.call_count));
  entry.port_calls = shifted(entry.port_nodes, functional ? 1 : 0);
  entry.argument_calls = shifted(entry.argument_nodes, 0);
  if (entry.argument_nodes.empty()) return;
  constexpr Version kSurelyRenumbers{3, 4, 0};
  const bool early =
      release.states_version() ? release.version < kSurelyRenumbers : release.candidates.last < kSurelyRenumbers.minor;
  if (!reaches_every_call(entry, entry.argument_calls) ||
      (early && functional && reaches_every_call(entry, shifted(entry.argument_nodes, 1)))) {
    entry.argument_calls = by_rank(entry);
  }
}

template <typename Visit>
void visit_tensors(Argument& argument, const Visit& visit) {
  if (argument.kind == Argument::Kind::tensor) visit(argument.tensor);
  for (Argument& item : argument.items) visit_tensors(item, visit);
}

template <typename Visit>
void visit_tensors(Call& call, const Visit& visit) {
  for (Argument& argument : call.args) visit_tensors(argument, visit);
  for (Keyword& keyword : call.kwargs) visit_tensors(keyword.value, visit);
}

/// While a graph is read, `TensorRef::call` is first a position in `references_`, then one in `calls_`, and last
/// one in the finished graph.
class GraphReader {
 public:
  GraphReader(const Architecture& architecture, Graph& graph) : architecture_(architecture), graph_(graph) {}

  void read(const json::Value& config) {
    for (const LayerId id : graph_.layers) {
      const Layer& layer = architecture_.layers[id];
      if (!by_name_.emplace(layer.name, entries_.size()).second) {
        fail(ErrorCode::damaged, "two layers are named ", quote(layer.name));
      }
      entries_.emplace_back().layer = &layer;
    }
    const json::Array& saved = config.at("layers").as_array();
    for (std::size_t i = 0; i < entries_.size(); ++i) read_calls(i, saved[i]["inbound_nodes"]);
    read_ports(config.at("input_layers"), {}, graph_.inputs);
    read_ports(config.at("output_layers"), {}, graph_.outputs);
    make_names_unique(graph_.inputs);
    make_names_unique(graph_.outputs);
    resolve_references();
    schedule();
  }

 private:
  static constexpr std::size_t kUnseen = std::numeric_limits<std::size_t>::max();
  static constexpr std::size_t kOpen = kUnseen - 1;
  static constexpr std::size_t kListed = kUnseen - 2;

  static bool is_input(const Layer& layer) { return layer.class_name == "InputLayer"; }

  TensorRef link(const json::Array& triple, bool from_port) {
    const auto found = by_name_.find(triple[0].text());
    if (found == by_name_.end()) fail(ErrorCode::damaged, "there is no layer ", quote(triple[0].text()));
    Entry& entry = entries_[found->second];
    const std::int64_t node = is_input(*entry.layer) ? 0 : triple[1].as_integer();
    if (node < 0 || triple[2].as_integer() < 0) fail(ErrorCode::damaged, "negative index in ", json::excerpt(triple));
    (from_port ? entry.port_nodes : entry.argument_nodes).insert(node);
    references_.push_back({found->second, node, from_port});
    return {references_.size() - 1, static_cast<std::size_t>(triple[2].as_integer())};
  }

  void read_calls(std::size_t position, const json::Value& nodes) {
    Entry& entry = entries_[position];
    entry.first_call = calls_.size();
    if (is_input(*entry.layer)) {
      calls_.emplace_back().layer = graph_.layers[position];
      links_.push_back({graph_.layers[position], {}});
    } else {
      const Linker linker{[&](std::string_view name) { return by_name_.contains(name); },
                          [&](const json::Array& triple) {
                            links_.back().producers.push_back(references_.size());
                            return link(triple, false);
                          }};
      for (const json::Value& node : nodes.as_array()) {
        Call& call = calls_.emplace_back();
        call.layer = graph_.layers[position];
        call.number = calls_.size() - 1 - entry.first_call;
        links_.push_back({call.layer, {}});
        read_arguments(node, *entry.layer, linker, call);
      }
    }
    entry.call_count = static_cast<std::int64_t>(calls_.size() - entry.first_call);
  }

  void read_ports(const json::Value& value, std::string_view key, std::vector<ModelPort>& ports) {
    if (is_triple(value)) {
      ports.push_back({std::string(key.empty() ? value.as_array()[0].text() : key), link(value.as_array(), true)});
    } else if (value.is_object()) {
      for (const auto& [name, item] : sorted_members(value)) read_ports(*item, name, ports);
    } else {
      const json::Array& items = value.as_array();
      for (const json::Value& item : items) read_ports(item, items.size() == 1 ? key : std::string_view(), ports);
    }
  }

  static void make_names_unique(std::vector<ModelPort>& ports) {
    std::unordered_map<std::string, std::size_t> repeats;
    for (const ModelPort& port : ports) repeats[port.name] = 0;
    for (ModelPort& port : ports) {
      std::size_t& number = repeats[port.name];
      if (number++ == 0) continue;
      std::string name = concat(port.name, "_", number - 1);
      while (!repeats.emplace(name, 1).second) name = concat(port.name, "_", number++);
      port.name = std::move(name);
    }
  }

  void resolve_references() {
    for (Entry& entry : entries_) number_calls(entry, architecture_.release);
    const auto call_of = [&](const Reference& reference) {
      const Entry& entry = entries_[reference.entry];
      const NodeMap& calls = reference.from_port ? entry.port_calls : entry.argument_calls;
      const auto found = calls.find(reference.node);
      if (found == calls.end() || found->second < 0 || found->second >= entry.call_count) {
        fail(ErrorCode::damaged, "layer ", quote(entry.layer->name), " has no call number ", reference.node);
      }
      return entry.first_call + static_cast<std::size_t>(found->second);
    };
    for (CallLinks& links : links_) {
      for (std::size_t& producer : links.producers) producer = call_of(references_[producer]);
    }
    const auto resolve = [&](TensorRef& tensor) { tensor.call = call_of(references_[tensor.call]); };
    for (Call& call : calls_) visit_tensors(call, resolve);
    for (ModelPort& port : graph_.inputs) resolve(port.tensor);
    for (ModelPort& port : graph_.outputs) resolve(port.tensor);
  }

  void schedule() {
    positions_.assign(calls_.size(), kUnseen);
    for (ModelPort& port : graph_.inputs) {
      const std::size_t call = port.tensor.call;
      if (!is_input(layer_of(call)) || positions_[call] != kUnseen) {
        fail(ErrorCode::unsupported, "the input ", quote(port.name), " is no InputLayer of its own");
      }
      emit(call);
      port.tensor.call = positions_[call];
    }
    std::vector<std::size_t> order;
    for (const ModelPort& port : graph_.outputs) list_with_producers(port.tensor.call, order);
    if (order_matters()) order_as_keras(links_, order);
    for (const std::size_t call : order) emit(call);
    for (ModelPort& port : graph_.outputs) port.tensor.call = positions_[port.tensor.call];
  }

  /// Keras 3's attention takes the masks off its inputs, and so off those of any branch that runs later. Elsewhere we
  /// finish one branch before the next, which keeps fewer values alive.
  [[nodiscard]] bool order_matters() const {
    if (architecture_.release.generation != Generation::keras3 || graph_.layers.empty()) return false;
    const auto held = std::span(architecture_.layers).subspan(graph_.layers.front());
    return std::ranges::any_of(held, [](const Layer& layer) { return layer.class_name == "MultiHeadAttention"; });
  }

  /// Depth first, without recursion: a chain of layers can be very long.
  void list_with_producers(std::size_t last, std::vector<std::size_t>& order) {
    std::vector<std::pair<std::size_t, bool>> stack{{last, false}};
    while (!stack.empty()) {
      const auto [call, producers_done] = stack.back();
      stack.pop_back();
      if (producers_done) {
        positions_[call] = kListed;
        order.push_back(call);
      } else if (positions_[call] == kOpen) {
        fail(ErrorCode::damaged, "layer ", quote(layer_of(call).name), " depends on its own output");
      } else if (positions_[call] == kUnseen) {
        if (is_input(layer_of(call))) {
          fail(ErrorCode::damaged, "the InputLayer ", quote(layer_of(call).name), " is not among the model's inputs");
        }
        positions_[call] = kOpen;
        stack.emplace_back(call, true);
        const auto first = std::ssize(stack);
        for (const std::size_t producer : links_[call].producers) stack.emplace_back(producer, false);
        std::reverse(stack.begin() + first, stack.end());
      }
    }
  }

  void emit(std::size_t call) {
    visit_tensors(calls_[call], [&](TensorRef& tensor) { tensor.call = positions_[tensor.call]; });
    positions_[call] = graph_.calls.size();
    graph_.calls.push_back(std::move(calls_[call]));
  }

  [[nodiscard]] const Layer& layer_of(std::size_t call) const { return architecture_.layers[calls_[call].layer]; }

  const Architecture& architecture_;
  Graph& graph_;
  std::vector<Entry> entries_;
  std::unordered_map<std::string_view, std::size_t> by_name_;
  std::vector<Reference> references_;
  std::vector<Call> calls_;
  std::vector<CallLinks> links_;  ///< One for each of `calls_`.
  std::vector<std::size_t> positions_;
};

}  // namespace

void link_functional(const Architecture& architecture, const json::Value& config, Graph& graph) {
  GraphReader(architecture, graph).read(config);
}

}  // namespace weightmap::converter::keras
