// Which nodes are a model's inputs and outputs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "converter/src/frontends/tensorflow/evaluation/operand.h"
#include "converter/src/frontends/tensorflow/graph_options.h"
#include "converter/src/frontends/tensorflow/program.h"

namespace weightmap::converter::lowering::tf {

/// A result of a node of the main graph that is given and not computed.
struct Feed {
  std::string name;
  const GraphNode* node = nullptr;
  std::size_t port = 0;
  DType dtype = DType::f32;
  tensorflow::PartialShape shape;
  bool lacks_rank = false;
  bool optional = true;            ///< It is left out if no output needs it.
  std::optional<double> fixed;     ///< Then it is a constant, and no input.
  std::optional<Refusal> refusal;  ///< Why it can be neither.
};

struct Fetch {
  std::string name;
  Edge edge;
};

struct Ports {
  const Signature* signature = nullptr;
  std::vector<Feed> feeds;  ///< In the order of the model's inputs.
  std::vector<Fetch> outputs;
  std::vector<const GraphNode*> reached;  ///< What the outputs depend on, up to the feeds.
  std::vector<std::string> notes;
};

/// Shows the shape and dtype that the graph computes along an edge, if it can.
using Probe = std::function<std::optional<std::pair<DType, Shape>>(const std::string& port_name)>;

/// Refuses a graph whose file cannot tell its outputs. An option that names nothing is `ErrorCode::invalid_argument`.
Ports choose_ports(const Program& program, const GraphOptions& options, const Probe& probe);

/// `serving_default`, or the only one. Null otherwise.
const Signature* default_signature(const Program& program);

/// The node's name, with ":N" where N is not 0.
std::string port_name(std::string_view node, std::size_t port);

}  // namespace weightmap::converter::lowering::tf
