#include "converter/src/frontends/tensorflow/attempt.h"

#include <algorithm>

#include "converter/src/frontends/tensorflow/evaluation/constants.h"
#include "converter/src/frontends/tensorflow/evaluation/node_call.h"
#include "converter/src/frontends/tensorflow/nodes/wav.h"
#include "converter/src/readers/tensorflow/parse_error.h"

namespace weightmap::converter::lowering::tf {

bool leaves_weights(const Error& error) {
  return error.code() == ErrorCode::unsupported || error.code() == ErrorCode::limit_exceeded ||
         dynamic_cast<const tensorflow::ParseError*>(&error) != nullptr;
}

Attempt::Attempt(Program& program, const GraphOptions& options) {
  const Probe probe = [&](const std::string& port) -> std::optional<std::pair<DType, Shape>> {
    const Attempt upstream(program, {.signature = options.signature, .output_nodes = {port}, .fix = options.fix}, {});
    if (!upstream.reasons_.empty()) return std::nullopt;
    return std::pair(upstream.outputs_.front().value.dtype, upstream.outputs_.front().value.shape);
  };
  run(program, options, probe);
}

Attempt::Attempt(Program& program, const GraphOptions& options, const Probe& probe) { run(program, options, probe); }

void Attempt::run(Program& program, const GraphOptions& options, const Probe& probe) {
  try {
    ports_ = choose_ports(program, options, probe);
    evaluate_outputs(program);
  } catch (const Error& error) {
    if (!leaves_weights(error)) throw;
    if (error.code() == ErrorCode::limit_exceeded) work_ = kMaxWork;
    outputs_.clear();
    reasons_ = {error.what()};
  }
  for (const Operand& output : outputs_) {
    constexpr std::size_t kMostReasons = 3;
    if (output.is_refused() && reasons_.size() < kMostReasons &&
        std::ranges::count(reasons_, output.refusal->reason) == 0) {
      reasons_.push_back(output.refusal->reason);
    }
  }
}

Operand Attempt::value_of(const Feed& feed) {
  GraphBuilder& graph = context_->graph;
  graph.set_layer(feed.name);
  const auto input = [&](DType dtype, const Shape& shape) {
    Value value = graph.input(feed.name, dtype, shape);
    if (feed.optional) graph.drop_last_input_if_unread();
    return value;
  };
  if (const auto decoded = decoded_inputs_.find(feed.name); decoded != decoded_inputs_.end()) {
    return {std::make_shared<const WavFile>(input(DType::f32, decoded->second))};
  }
  const bool may_be_file = feed.dtype == DType::string && feed.shape.value_or(Shape()).empty();
  const auto name = may_be_file ? std::make_shared<const FedString>(feed.name) : nullptr;
  if (feed.refusal) return name ? Refusal{.reason = feed.refusal->reason, .known = name} : *feed.refusal;
  if (feed.fixed) return graph.literal({&*feed.fixed, 1}, feed.shape.value_or(Shape()), feed.dtype);
  if (is_float(feed.dtype) && feed.dtype != DType::f32) context_->other_floats.insert(feed.dtype);
  Operand fed = input(feed.dtype, feed.shape.value_or(Shape()));
  fed.opaque = name;
  return fed;
}

Operand Attempt::output_value(Scope& scope, const Fetch& output) {
  Operand result = scope.evaluate(output.edge);
  if (result.variable != nullptr && result.variable->by_reference) result = context_->variables.read(*result.variable);
  if (result.as<StringConstant>() != nullptr) result = as_dense(*context_, result);
  if (result.is_refused() || (result.is_dense() && !result.complex)) return result;
  return Refusal{
      concat("the output ", quote(output.name), " is ",
             result.is_dead() ? "on a branch that is not taken" : "no dense array of real numbers or strings")};
}

std::optional<VariablePlan> Attempt::evaluate_once(Program& program) {
  context_ = std::make_unique<Context>(program, plan_);
  Scope loading(*context_, program.main());
  for (const auto& [name, file] : program.stored().assets()) {
    if (const GraphNode* node = program.main().find(name))
      loading.feed(*node, 0, {std::make_shared<const AssetPath>(file)});
  }
  for (const std::string_view node : program.stored().init_nodes()) loading.evaluate({.node = node, .control = true});
  context_->variables.finish_loading();

  Scope scope(*context_, program.main());
  for (const Feed& feed : ports_->feeds) scope.feed(*feed.node, feed.port, value_of(feed));
  outputs_.clear();
  for (const Fetch& output : ports_->outputs) outputs_.push_back(output_value(scope, output));
  if (const std::optional<Refusal> changed = context_->tables.finish_run()) {
    std::ranges::replace_if(outputs_, &Operand::is_dense, Operand(*changed));
  }
  work_ += context_->work();
  return context_->variables.finish_run();
}

// A counter that no output depends on must not make a model stateful.
bool Attempt::works_without(Program& program, const VariablePlan& plan) {
  plan_ = {.unknown = plan.unknown};
  for (const std::string& identity : plan.state) plan_.unknown.emplace(identity, Refusal());
  return !evaluate_once(program) && std::ranges::none_of(outputs_, &Operand::is_refused);
}

void Attempt::evaluate_outputs(Program& program) {
  // Each round finds more variables that are state, or whose updates are not understood.
  constexpr int kMostRounds = 8;
  for (int round = 0; round < kMostRounds; ++round) {
    std::optional<VariablePlan> next = evaluate_once(program);
    if (!context_->decoded_inputs.empty()) {
      decoded_inputs_.merge(context_->decoded_inputs);
      next = evaluate_once(program);
    }
    if (!next || (round == 0 && works_without(program, *next))) return;
    plan_ = std::move(*next);
  }
  refuse("the graph's variables change one another in a way that is not supported");
}

std::vector<std::string> Attempt::working_outputs() const {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    if (outputs_[i].is_dense()) names.push_back(ports_->outputs[i].name);
  }
  return names;
}

std::vector<std::string> Attempt::wav_inputs() const {
  std::vector<std::string> names;
  for (const Feed& feed : ports_->feeds) {
    if (decoded_inputs_.contains(feed.name) || (feed.node->op == "DecodeWav" && feed.port == 0))
      names.push_back(feed.name);
  }
  return names;
}

std::optional<double> Attempt::sample_rate() const {
  for (const Feed& feed : ports_->feeds) {
    if (feed.node->op == "DecodeWav" && feed.port == 1) return feed.fixed;
  }
  return context_->assumes_sample_rate ? std::optional(kUsualSampleRate) : std::nullopt;
}

Lowered Attempt::finish() {
  try {
    if (reasons_.empty()) {
      for (std::size_t i = 0; i < outputs_.size(); ++i)
        context_->graph.output(ports_->outputs[i].name, outputs_[i].value);
      return context_->graph.finish();
    }
  } catch (const Error& error) {
    if (!leaves_weights(error)) throw;
    reasons_ = {error.what()};
  }
  return {.reasons = reasons_};
}

}  // namespace weightmap::converter::lowering::tf
