// The dtype and shape of a node that is fed.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "converter/src/frontends/tensorflow/ports/ports.h"
#include "converter/src/frontends/tensorflow/walks.h"

namespace weightmap::converter::lowering::tf {

inline bool is_placeholder(const GraphNode& node) { return node.op == "Placeholder" || node.op == "PlaceholderV2"; }

bool is_scalar_with_default(const Function& main, const GraphNode& node);

/// Those that some node reads, with a default or without.
std::vector<GraphNode> read_placeholders(const Program& program);

/// TensorFlow's number for the dtype that the node's attributes give this result; 0 if they give none.
std::uint64_t declared_type(const GraphNode& node, std::size_t port);

/// What the node's attributes say of this result's shape.
tensorflow::PartialShape declared_shape(const Program& program, const GraphNode& node, std::size_t port);

/// Fills in a `Feed` of which the name, node and port are known.
class FeedDescriber {
 public:
  FeedDescriber(const Program& program, const Probe& probe) : program_(program), probe_(probe) {}

  /// Keeps a shape that the user gave. `port` is the signature's, or null.
  void describe_input(Feed& feed, const tensorflow::SignaturePort* port);
  void describe_fixed(Feed& feed, double value) const;
  /// A scalar with a default, which need not be the value for inference.
  static void describe_flag(Feed& feed);

  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

 private:
  const Program& program_;
  const Probe& probe_;
  std::optional<Readers> readers_;
  std::vector<std::string> notes_;
};

}  // namespace weightmap::converter::lowering::tf
