// What all scopes of one lowering share.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <set>
#include <string_view>

#include "converter/src/frontends/tensorflow/evaluation/attributes.h"
#include "converter/src/frontends/tensorflow/evaluation/guards.h"
#include "converter/src/frontends/tensorflow/evaluation/tables.h"
#include "converter/src/frontends/tensorflow/evaluation/variables.h"
#include "converter/src/frontends/tensorflow/program.h"
#include "converter/src/graph/builder.h"

namespace weightmap::converter::lowering::tf {

/// Nodes and edges in all, counted anew for each call of a function and each step of a loop.
inline constexpr std::size_t kMaxWork = 8'000'000;
/// Calls, branches and loops inside one another.
inline constexpr std::size_t kMaxDepth = 100;

class Context {
 public:
  Context(Program& source, const VariablePlan& plan)
      : program(source), graph(source.tensors()), variables(*this, plan), tables(*this) {}

  /// Refuses a name that the graph's library lacks.
  [[nodiscard]] const Function& function(std::string_view name) const;

  /// The value of a Const or ImmutableConst node: the same one however often it is asked for.
  Operand constant(const GraphNode& node);
  /// A tensor as a value, read in place if the container lists it.
  Operand value_of(const Program::Tensor& tensor);

  const Guards& guards_in(const Function& function);

  /// Refuses a dtype that no value can hold, and notes floats that are computed in another width.
  void check_dtypes(const Attributes& attributes);

  /// These two throw `ErrorCode::limit_exceeded` past their limits.
  void count_work(std::size_t steps);
  [[nodiscard]] std::size_t work() const { return work_; }
  void descend();
  void ascend() { --depth_; }

  Program& program;
  GraphBuilder graph;
  Variables variables;
  Tables tables;
  std::set<const Function*> running;
  std::map<const GraphNode*, std::shared_ptr<const Opaque>> frames;  ///< Of the v1 loops found so far, by Exit.
  std::set<DType> other_floats;                 ///< In which the source computes, where the graph uses float32.
  std::map<std::string, Shape> decoded_inputs;  ///< The string inputs that DecodeWav has met, and their samples' shape.
  bool assumes_sample_rate = false;

 private:
  std::map<const GraphNode*, Operand> constants_;
  std::map<const Function*, Guards> guards_;
  std::size_t work_ = 0;
  std::size_t depth_ = 0;
};

}  // namespace weightmap::converter::lowering::tf
