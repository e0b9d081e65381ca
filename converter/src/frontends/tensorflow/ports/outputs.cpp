#include "converter/src/frontends/tensorflow/ports/outputs.h"

#include <algorithm>
#include <bit>
#include <initializer_list>
#include <tuple>
#include <unordered_map>

#include "converter/src/frontends/tensorflow/ports/feeds.h"
#include "converter/src/frontends/tensorflow/ports/shape_from_use.h"
#include "converter/src/frontends/tensorflow/walks.h"
#include "converter/src/graph/option_text.h"
#include "converter/src/graph/refusal.h"

namespace weightmap::converter::lowering::tf {
namespace {

bool has_part(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return text.find(part) != text.npos; });
}

bool updates_weights(const GraphNode& node) { return has_part(node.op, {"Apply"}); }

bool gives_no_result(const GraphNode& node) {
  return node.op == "NoOp" || updates_weights(node) ||
         has_part(node.op, {"Assign", "Assert", "Summary", "Save", "Restore", "PrintV2", "Enqueue", "QueueClose",
                            "QueueSize", "IsVariableInitialized", "VarIsInitialized", "MakeIterator", "Placeholder"});
}

// Where a graph was not pruned, building a branch or a loop leaves many of these unread.
bool is_scaffolding(const GraphNode& node) {
  return has_part(node.op,
                  {"Shape", "Rank", "Size", "Switch", "Merge", "Enter", "Exit", "NextIteration", "TensorArray"}) ||
         has_part(node.name, {"/switch_t", "/switch_f", "/pred_id"});
}

std::size_t result_count(const GraphNode& node) {
  constexpr std::int64_t kMostResults = 256;
  if (node.op.starts_with("TopK")) return 2;
  if (node.op == "IdentityN") return node.inputs().size();
  const auto count = node.op.starts_with("Split") ? node.attribute("num_split")
                     : node.op == "Unpack"        ? node.attribute("num")
                                                  : std::nullopt;
  return count ? std::clamp<std::int64_t>(count->integer(), 1, kMostResults) : 1;
}

// What each node of the main graph is computed from.
class Survey {
 public:
  explicit Survey(const Program& program) : program_(program), main_(program.main()), readers_(readers_in(main_)) {
    std::vector<Edge> all;
    for (const GraphNode& node : main_.nodes) all.push_back({.node = node.name, .control = true});
    const std::vector<const GraphNode*> order = ancestors(main_, all);
    // The second round carries what a loop's later steps depend on to its results.
    for (int round = 0; round < 2; ++round) {
      for (const GraphNode* node : order) trace(*node);
    }
  }

  [[nodiscard]] bool has_variables() const { return std::ranges::any_of(main_.nodes, &GraphNode::is_variable); }
  // Keras's optimizers update by plain assignments. A frozen graph may have gradients as its outputs.
  [[nodiscard]] bool trains() const {
    return std::ranges::any_of(main_.nodes, updates_weights) ||
           (has_variables() && std::ranges::any_of(lineages_, [](const auto& entry) { return entry.second.backward; }));
  }

  // Such as an accuracy, which also needs the labels.
  [[nodiscard]] bool needs_more_inputs(const GraphNode* node, const GraphNode* other) const {
    return std::popcount(lineages_.at(node).sources) > std::popcount(lineages_.at(other).sources);
  }

  [[nodiscard]] std::vector<const GraphNode*> unread() const {
    const bool pruned = !has_variables();
    std::vector<const GraphNode*> found;
    for (const GraphNode& node : main_.nodes) {
      if (readers_.contains(&node) || gives_no_result(node) || (!pruned && is_scaffolding(node))) continue;
      if (lineages_.at(&node).from_input || (sources_.empty() && pruned && is_computed(node))) found.push_back(&node);
    }
    std::ranges::sort(found, {}, &GraphNode::name);
    return found;
  }

  [[nodiscard]] std::vector<const GraphNode*> predictions() const {
    std::vector<const GraphNode*> found;
    for (const GraphNode& node : main_.nodes) {
      if (is_forward(node) && lineages_.at(&node).depth > 0 && (is_classifier(node) || ends_its_branch(node))) {
        found.push_back(&node);
      }
    }
    std::ranges::stable_sort(found, {}, [&](const GraphNode* node) {
      const Lineage& lineage = lineages_.at(node);
      const GraphNode& origin = before_reshaping(*node);
      return std::tuple(-lineage.depth, std::popcount(lineage.sources), origin.op != "Softmax", !is_classifier(origin),
                        readers_.contains(node));
    });
    // Those that need more inputs than the first compare it with the labels.
    const auto fewest = found.empty() ? 0 : std::popcount(lineages_.at(found.front()).sources);
    std::erase_if(found, [&](const GraphNode* node) {
      const Lineage& lineage = lineages_.at(node);
      const bool is_side_output = !readers_.contains(node) || (is_classifier(*node) && ends_its_branch(*node));
      return std::popcount(lineage.sources) > fewest || (lineage.depth < deepest_ && !is_side_output);
    });
    return found;
  }

 private:
  struct Lineage {
    std::uint64_t sources = 0;  // A bit for each input that is no scalar.
    int depth = 0;              // The most matrix products and convolutions on a way here.
    bool from_input = false;
    bool backward = false;
  };

  [[nodiscard]] bool is_computed(const GraphNode& node) const {
    const GraphNode* origin = main_.find(skip_identities(main_, {.node = node.name}).node);
    return origin != nullptr && !origin->inputs().empty();
  }

  // A softmax over more than two axes ends in a Reshape.
  [[nodiscard]] const GraphNode& before_reshaping(const GraphNode& node) const {
    const std::vector<Edge> inputs =
        node.op == "Reshape" || node.op == "Identity" ? node.inputs() : std::vector<Edge>();
    const GraphNode* origin = inputs.empty() ? nullptr : main_.find(skip_identities(main_, inputs.front()).node);
    return origin != nullptr ? *origin : node;
  }

  static bool is_classifier(const GraphNode& node) {
    return node.op == "Softmax" || node.op == "Sigmoid" || node.op == "ArgMax";
  }

  std::uint64_t source_bit(const GraphNode& node, std::size_t port) {
    return std::uint64_t{1} << (sources_.try_emplace({&node, port}, sources_.size()).first->second % 64);
  }

  void trace(const GraphNode& node) {
    Lineage lineage{.backward = node.name.starts_with("gradients") || has_part(node.name, {"/gradients"})};
    for (const Edge& edge : node.inputs()) {
      const GraphNode* input = main_.find(edge.node);
      const auto known = lineages_.find(input);
      if (known == lineages_.end()) continue;
      const bool is_shape = input->op == "Shape";
      if (!is_shape)
        lineage.sources |= is_pipeline_end(*input) ? source_bit(*input, edge.index) : known->second.sources;
      if (!is_shape) lineage.depth = std::max(lineage.depth, known->second.depth);
      lineage.from_input = lineage.from_input || known->second.from_input;
      lineage.backward = lineage.backward || known->second.backward;
    }
    if (has_part(node.op, {"MatMul", "Conv2D", "Conv3D", "Einsum", "LSTM"})) ++lineage.depth;
    if (node.op == "Mul") lineage.depth = std::max(lineage.depth, 1);  // A linear model may have no other product.
    if (is_placeholder(node) || is_pipeline_end(node)) {
      const std::uint64_t bit = source_bit(node, 0);
      lineage = {.sources = is_flag(node) ? 0 : bit, .from_input = true};
    }
    lineages_[&node] = lineage;
    if (is_forward(node)) deepest_ = std::max(deepest_, lineage.depth);
  }

  [[nodiscard]] bool is_flag(const GraphNode& node) const {
    const tensorflow::PartialShape shape = declared_shape(program_, node, 0);
    if (shape) return shape->empty();
    return is_placeholder(node) && !shape_from_use(main_, readers_, {.node = node.name});
  }

  [[nodiscard]] bool is_forward(const GraphNode& node) const {
    const Lineage& lineage = lineages_.at(&node);
    return lineage.sources != 0 && !lineage.backward && !gives_no_result(node) && !is_scaffolding(node);
  }

  [[nodiscard]] bool ends_its_branch(const GraphNode& node) const {
    const auto readers = readers_.find(&node);
    return readers == readers_.end() || std::ranges::none_of(readers->second, [&](const Reader& reader) {
             const Lineage& lineage = lineages_.at(reader.node);
             return !reader.edge.control && !lineage.backward && !gives_no_result(*reader.node) &&
                    !has_part(reader.node->op, {"Shape", "Rank", "Size"}) &&
                    lineage.sources == lineages_.at(&node).sources;
           });
  }

  const Program& program_;
  const Function& main_;
  Readers readers_;
  std::unordered_map<const GraphNode*, Lineage> lineages_;
  std::map<std::pair<const GraphNode*, std::size_t>, std::size_t> sources_;
  int deepest_ = 0;
};

std::vector<std::string> first_names(const std::vector<const GraphNode*>& nodes) {
  constexpr std::size_t kMostCandidates = 50;
  std::vector<std::string> names;
  for (std::size_t i = 0; i < std::min(nodes.size(), kMostCandidates); ++i) names.emplace_back(nodes[i]->name);
  return names;
}

}  // namespace

bool is_pipeline_end(const GraphNode& node) {
  return node.op.starts_with("IteratorGetNext") || node.op.starts_with("QueueDequeue") || node.op == "DecodeWav";
}

std::vector<Edge> evident_outputs(const Program& program) {
  if (program.stored().has_objects()) {
    refuse(
        "the SavedModel has no signature, so it holds variables but no computation to run; save it with "
        "signatures=, or call weightmap.convert(model, ...) on the live model in Python");
  }
  const Survey survey(program);
  if (survey.trains() && program.stored().meta_graph.empty() && survey.has_variables()) {
    refuse("the graph was never frozen, so its variables have no values; convert its checkpoint, with the .meta file");
  }
  const std::vector<const GraphNode*> unread = survey.trains() ? std::vector<const GraphNode*>() : survey.unread();
  if (unread.empty()) {
    const std::vector<std::string> candidates = first_names(survey.predictions());
    if (!candidates.empty()) {
      refuse(
          "the graph has no signature and goes on to train, so --output-node must name its outputs; likely ones are ",
          list_text(candidates));
    }
    if (survey.has_variables()) refuse("the graph holds variables, but no computation from an input");
    const bool initialises =
        std::ranges::any_of(program.main().nodes, [](const GraphNode& node) { return node.op == "Assign"; });
    refuse("the graph holds no computation from an input",
           initialises ? ", only its init node: freeze it again, with the model's output as the output node" : "");
  }
  std::vector<Edge> outputs;
  for (const GraphNode* node : unread) {
    for (std::size_t port = 0; port < result_count(*node); ++port)
      outputs.push_back({.node = node->name, .index = port});
  }
  return outputs;
}

std::vector<std::string> likely_outputs(const Program& program) {
  if (program.stored().has_objects()) return {};
  const Survey survey(program);
  const std::vector<const GraphNode*> unread = survey.trains() ? std::vector<const GraphNode*>() : survey.unread();
  const std::vector<const GraphNode*> predictions = survey.predictions();
  const bool only_scores = !predictions.empty() && std::ranges::all_of(unread, [&](const GraphNode* node) {
    return survey.needs_more_inputs(node, predictions.front());
  });
  return first_names(only_scores ? joined(predictions, unread) : unread);
}

}  // namespace weightmap::converter::lowering::tf
