// A source's graph, joined to the tensors that its constants and variables stand for.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "converter/src/frontends/tensorflow/evaluation/attributes.h"
#include "converter/src/frontends/tensorflow/variable_keys.h"
#include "converter/src/readers/tensorflow/graph_constants.h"
#include "converter/src/readers/tensorflow/stored_graph.h"

namespace weightmap::converter::lowering::tf {

using tensorflow::Signature;

/// Serves any number of lowerings. The source, its tensors and `dropped` must outlive it.
class Program {
 public:
  struct Tensor {
    SourceTensor source;
    std::optional<std::size_t> position;  ///< Among `tensors()`, if the graph is to read it there.
  };

  struct Strings {
    std::vector<std::string> elements;
    Shape shape;
  };

  /// `source` has a graph, and the tensors that the container will list. `dropped` are those that it will not.
  /// Throws `ParseError`.
  Program(const Source& source, std::span<const SourceTensor> dropped, std::function<void()> sign_of_life);

  [[nodiscard]] const tensorflow::StoredGraph& stored() const { return stored_; }
  [[nodiscard]] const tensorflow::GraphDef& graph() const { return graph_; }
  [[nodiscard]] const Function& main() const { return graph_.main(); }
  [[nodiscard]] const std::vector<Signature>& signatures() const { return signatures_; }
  [[nodiscard]] std::span<const SourceTensor> tensors() const { return tensors_; }

  /// Of a Const or ImmutableConst node.
  Tensor constant(const GraphNode& node);
  /// The saved value of a variable of the main graph. Refuses one that has none.
  Tensor variable(const GraphNode& node);
  /// The same for a variable of strings, which is no tensor of the source. Nothing for any other.
  std::optional<Strings> string_variable(const GraphNode& node);
  /// These three refuse what the source lacks.
  [[nodiscard]] SourceTensor saved_tensor(std::string_view key) const;
  [[nodiscard]] Strings saved_strings(std::string_view key) const;
  [[nodiscard]] std::string asset(std::string_view name) const;
  /// Equal for nodes that stand for one variable or table.
  std::string variable_identity(const GraphNode& node);

  const std::function<void()> keep_alive;

 private:
  [[nodiscard]] std::optional<Tensor> find_tensor(std::string_view source_name) const;
  std::optional<std::size_t> position_of_equal(const GraphNode& constant);
  VariableKey key_of(const GraphNode& variable);

  const tensorflow::StoredGraph& stored_;
  tensorflow::GraphDef graph_;
  std::vector<Signature> signatures_;
  std::span<const SourceTensor> tensors_;
  std::span<const SourceTensor> dropped_;
  std::span<const Attachment> attachments_;
  /// By source name. Those of `dropped_` count on from the end of `tensors_`.
  std::unordered_map<std::string_view, std::size_t> positions_;
  tensorflow::ConstantReader constant_reader_;
  std::map<const GraphNode*, Tensor> unlisted_constants_;
  std::optional<std::map<std::string_view, std::size_t>> positions_by_value_;
  std::optional<VariableKeys> variable_keys_;
};

}  // namespace weightmap::converter::lowering::tf
