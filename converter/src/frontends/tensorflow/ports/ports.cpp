#include "converter/src/frontends/tensorflow/ports/ports.h"

#include <algorithm>
#include <set>

#include "converter/src/frontends/tensorflow/ports/feeds.h"
#include "converter/src/frontends/tensorflow/ports/outputs.h"
#include "converter/src/frontends/tensorflow/walks.h"
#include "converter/src/graph/option_text.h"
#include "converter/src/graph/refusal.h"
#include "converter/src/readers/tensorflow/parse_error.h"

namespace weightmap::converter::lowering::tf {
namespace {

using tensorflow::SignaturePort;

template <typename Items, typename Name>
std::vector<std::string> names_in(const Items& items, Name name) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const auto& item : items) names.emplace_back(item.*name);
  return names;
}

const Signature* choose_signature(const Program& program, const GraphOptions& options) {
  const std::vector<Signature>& all = program.signatures();
  if (options.signature.empty()) {
    const Signature* chosen = default_signature(program);
    if (chosen != nullptr || all.empty() || !options.output_nodes.empty()) return chosen;
    refuse("none of the signatures is 'serving_default', so --signature must choose among ",
           list_text(names_in(all, &Signature::name)));
  }
  const auto found = std::ranges::find(all, options.signature, &Signature::name);
  if (found != all.end()) return &*found;
  fail(ErrorCode::invalid_argument, "there is no signature ", quote(options.signature), "; ",
       all.empty() ? "the source has none" : "the source has " + list_text(names_in(all, &Signature::name)));
}

class PortChooser {
 public:
  PortChooser(const Program& program, const GraphOptions& options, const Probe& probe)
      : program_(program), main_(program.main()), options_(options), describer_(program, probe) {
    ports_.signature = choose_signature(program, options);
  }

  Ports choose() {
    for (const std::string& given : options_.input_nodes) add_input_node(given);
    for (const auto& [name, value] : options_.fix) add_fixed(name, value);
    choose_outputs();
    const std::size_t named = ports_.feeds.size();
    add_signature_inputs();
    std::vector<Edge> outputs;
    for (const Fetch& output : ports_.outputs) outputs.push_back(output.edge);
    ports_.reached = ancestors(main_, outputs, [&](const Edge& edge) { return is_fed(edge); });
    add_placeholders();
    std::ranges::stable_sort(ports_.feeds.begin() + static_cast<std::ptrdiff_t>(named), ports_.feeds.end(), {},
                             &Feed::name);
    refuse_repeats(names_in(ports_.feeds, &Feed::name), "inputs");
    refuse_repeats(names_in(ports_.outputs, &Fetch::name), "outputs");
    ports_.notes = describer_.notes();
    return std::move(ports_);
  }

 private:
  struct Named {
    Fetch fetch;
    const SignaturePort* port = nullptr;
  };

  static void refuse_repeats(std::vector<std::string> names, std::string_view what) {
    std::ranges::sort(names);
    const auto repeated = std::ranges::adjacent_find(names);
    if (repeated != names.end()) refuse("two ", what, " would be named ", quote(*repeated));
  }

  [[nodiscard]] bool is_fed(const Edge& edge) const {
    const auto first = fed_.lower_bound({edge.node, edge.control ? 0 : edge.index});
    return first != fed_.end() && first->first == edge.node && (edge.control || first->second == edge.index);
  }

  [[nodiscard]] Fetch fetch_of(const SignaturePort& port) const {
    if (port.tensor.empty()) refuse("the signature's ", quote(port.key), " is a sparse or ragged tensor");
    const Edge edge = tensorflow::parse_edge(port.tensor);
    if (main_.find(edge.node) == nullptr) refuse("the signature's ", quote(port.key), " is no node of the graph");
    return {std::string(port.key), edge};
  }

  // A signature's key, or else a node with or without a port.
  [[nodiscard]] Named resolve(std::string_view option, std::string_view name,
                              std::vector<SignaturePort> Signature::*side) const {
    static const Signature kNone;
    const auto& ports = (ports_.signature != nullptr ? *ports_.signature : kNone).*side;
    const auto keyed = std::ranges::find(ports, name, &SignaturePort::key);
    if (keyed != ports.end()) return {fetch_of(*keyed), &*keyed};
    Edge edge;
    try {
      edge = tensorflow::parse_edge(name);
    } catch (const tensorflow::ParseError&) {
      edge = {};
    }
    const GraphNode* node = edge.control || !edge.result.empty() ? nullptr : main_.find(edge.node);
    if (node == nullptr) {
      std::vector<std::string> known = names_in(ports, &SignaturePort::key);
      if (ports.empty() && side == &Signature::outputs) known = likely_outputs(program_);
      if (ports.empty() && side == &Signature::inputs) known = names_in(read_placeholders(program_), &GraphNode::name);
      fail(ErrorCode::invalid_argument, option, " ", quote(name), ": the graph has no such node",
           known.empty() ? "" : "; likely ones are " + list_text(known));
    }
    edge.node = node->name;
    for (const SignaturePort& port : ports) {
      const Edge own = tensorflow::parse_edge(port.tensor);
      if (own.node == edge.node && own.index == edge.index) return {fetch_of(port), &port};
    }
    return {{port_name(edge.node, edge.index), edge}};
  }

  Feed& new_feed(const Fetch& fetch) {
    fed_.emplace(fetch.edge.node, fetch.edge.index);
    return ports_.feeds.emplace_back(Feed{fetch.name, main_.find(fetch.edge.node), fetch.edge.index});
  }

  Feed& named_feed(std::string_view option, const Fetch& fetch) {
    if (is_fed(fetch.edge)) {
      fail(ErrorCode::invalid_argument, option, " ", quote(fetch.name), ": this node is fed or fixed twice");
    }
    return new_feed(fetch);
  }

  [[nodiscard]] bool is_input_key(std::string_view name) const {
    return ports_.signature != nullptr && std::ranges::count(ports_.signature->inputs, name, &SignaturePort::key) != 0;
  }

  void add_input_node(std::string_view given) {
    const auto [name, shape] =
        is_input_key(given) ? std::pair(given, tensorflow::PartialShape()) : split_input_node(given);
    const Named named = resolve("--input-node", name, &Signature::inputs);
    Feed& feed = named_feed("--input-node", named.fetch);
    feed.shape = shape;
    feed.optional = false;
    describer_.describe_input(feed, named.port);
  }

  void add_fixed(const std::string& name, double value) {
    describer_.describe_fixed(named_feed("--fix", resolve("--fix", name, &Signature::inputs).fetch), value);
  }

  void choose_outputs() {
    for (const std::string& name : options_.output_nodes) {
      const Fetch fetch = resolve("--output-node", name, &Signature::outputs).fetch;
      if (std::ranges::count(ports_.outputs, fetch.name, &Fetch::name) == 0) ports_.outputs.push_back(fetch);
    }
    if (!ports_.outputs.empty()) return;
    if (ports_.signature == nullptr) {
      for (const Edge& edge : evident_outputs(program_))
        ports_.outputs.push_back({port_name(edge.node, edge.index), edge});
      return;
    }
    for (const SignaturePort& port : ports_.signature->outputs) ports_.outputs.push_back(fetch_of(port));
    if (ports_.outputs.empty()) refuse("the signature ", quote(ports_.signature->name), " has no outputs");
  }

  void add_signature_inputs() {
    if (ports_.signature == nullptr) return;
    for (const SignaturePort& port : ports_.signature->inputs) {
      // The parts of a sparse tensor are placeholders, which are found like any other.
      if (port.tensor.empty()) continue;
      const Fetch fetch = fetch_of(port);
      if (is_fed(fetch.edge)) continue;
      Feed& feed = new_feed(fetch);
      feed.optional = !options_.output_nodes.empty() || !options_.input_nodes.empty();
      describer_.describe_input(feed, &port);
    }
  }

  void add_placeholders() {
    for (const GraphNode* node : ports_.reached) {
      const Fetch fetch{std::string(node->name), {.node = node->name}};
      if (is_placeholder(*node)) {
        describer_.describe_input(new_feed(fetch), nullptr);
      } else if (is_scalar_with_default(main_, *node)) {
        FeedDescriber::describe_flag(new_feed(fetch));
      }
    }
  }

  const Program& program_;
  const Function& main_;
  const GraphOptions& options_;
  FeedDescriber describer_;
  Ports ports_;
  std::set<std::pair<std::string_view, std::size_t>> fed_;
};

}  // namespace

Ports choose_ports(const Program& program, const GraphOptions& options, const Probe& probe) {
  return PortChooser(program, options, probe).choose();
}

const Signature* default_signature(const Program& program) {
  const std::vector<Signature>& all = program.signatures();
  const auto serving = std::ranges::find(all, "serving_default", &Signature::name);
  if (serving != all.end()) return &*serving;
  return all.size() == 1 ? &all.front() : nullptr;
}

std::string port_name(std::string_view node, std::size_t port) {
  return port == 0 ? std::string(node) : concat(node, ':', port);
}

}  // namespace weightmap::converter::lowering::tf
