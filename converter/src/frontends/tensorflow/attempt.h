// Lowering a graph once, with one choice of options.
#pragma once

#include <weightmap/error.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "converter/src/frontends/tensorflow/evaluation/context.h"
#include "converter/src/frontends/tensorflow/ports/ports.h"

namespace weightmap::converter::lowering::tf {

class Scope;

/// A graph that is damaged, too large or not understood costs the container its graph, but not its weights.
bool leaves_weights(const Error& error);

class Attempt {
 public:
  /// Evaluates the outputs. Throws for options that name nothing and for a failure to read, but not for a refusal.
  Attempt(Program& program, const GraphOptions& options);

  /// Empty if every output has a value.
  [[nodiscard]] const std::vector<std::string>& reasons() const { return reasons_; }
  /// Nothing if the file cannot tell them.
  [[nodiscard]] const std::optional<Ports>& ports() const { return ports_; }
  /// The names of the outputs that have a value.
  [[nodiscard]] std::vector<std::string> working_outputs() const;
  [[nodiscard]] const std::set<DType>& other_floats() const { return context_->other_floats; }
  /// The inputs that stand for what DecodeWav gives.
  [[nodiscard]] std::vector<std::string> wav_inputs() const;
  /// That which the graph gets from DecodeWav, if it reads it.
  [[nodiscard]] std::optional<double> sample_rate() const;
  [[nodiscard]] std::size_t work() const { return work_; }

  /// The graph, or the reasons.
  Lowered finish();

 private:
  Attempt(Program& program, const GraphOptions& options, const Probe& probe);
  void run(Program& program, const GraphOptions& options, const Probe& probe);
  void evaluate_outputs(Program& program);
  /// Returns the plan to evaluate again with, if `plan_` has turned out wrong.
  std::optional<VariablePlan> evaluate_once(Program& program);
  bool works_without(Program& program, const VariablePlan& plan);
  Operand value_of(const Feed& feed);
  Operand output_value(Scope& scope, const Fetch& output);

  std::optional<Ports> ports_;
  VariablePlan plan_;
  std::map<std::string, Shape> decoded_inputs_;
  std::unique_ptr<Context> context_;
  Results outputs_;
  std::vector<std::string> reasons_;
  std::size_t work_ = 0;
};

}  // namespace weightmap::converter::lowering::tf
