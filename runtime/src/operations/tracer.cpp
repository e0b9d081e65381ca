#include "runtime/src/operations/tracer.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "runtime/src/operations/operations.h"

namespace weightmap::executor {

Tracer::Tracer(const schema::Graph& graph, const Plan& plan, int input_axis, const std::vector<bool>& followed,
               Index period)
    : graph_(graph), plan_(plan), in_time_(input_axis == 1), traces_(graph.value_count()) {
  for (std::size_t i = 0; i < followed.size(); ++i) {
    if (!followed[i]) continue;
    traces_[graph.inputs()->Get(i)->value()] = {Trace::present, input_axis, period};
    length_ = plan.inputs[i].shape[input_axis] / period;
  }
}

const schema::Operation* Tracer::find_obstacle() {
  for (position_ = 0; position_ < graph_.operations()->size(); ++position_) {
    const schema::Operation* operation = operation_ = graph_.operations()->Get(position_);
    if (const schema::Operation* maker = unreadable_input()) return maker;
    exceptions_.clear();
    const Followed followed = follow_current();
    if (!followed || !accounts_for_overlap(*followed)) return operation;
    const auto outputs = graph::span_of(operation->outputs());
    for (const std::int32_t output : outputs) traces_[output] = *followed;
    for (const auto& [position, trace] : exceptions_) {
      if (position < outputs.size()) traces_[outputs[position]] = trace;
    }
    if (followed->state == Trace::shape_only || followed->state == Trace::varying_lengths) {
      unreadable_[outputs[0]] = operation;
    }
  }
  return find_obstacle_at_outputs();
}

const schema::Operation* Tracer::find_obstacle_at_outputs() {
  for (const schema::Port* output : *graph_.outputs()) {
    if (const auto found = unreadable_.find(output->value()); found != unreadable_.end()) return found->second;
    if (traces_[output->value()].overlap == 0) continue;
    reason_ = "padding makes its output longer than the sequence";
    return *std::find_if(graph_.operations()->begin(), graph_.operations()->end(), [&](const auto* operation) {
      return std::count(operation->outputs()->begin(), operation->outputs()->end(), output->value()) > 0;
    });
  }
  return nullptr;
}

// So that a rule need not know of overlaps: one that loses track of them stops the stream.
bool Tracer::accounts_for_overlap(const Trace& result) const {
  bool overlaps = false;
  for (std::size_t i = 0; i < input_count(); ++i) overlaps = overlaps || trace(i).overlap > 0;
  return !overlaps || !result.has_axis() || (output_shape()[result.axis] - result.overlap) % length_ == 0;
}

Followed Tracer::needs_whole(std::string reason) {
  reason_ = std::move(reason);
  return std::nullopt;
}

Index Tracer::common_inner() const {
  Index common = 0;
  for (const Trace& trace : traces_) {
    if (trace.has_axis()) common = std::gcd(common, trace.inner);
  }
  return common;
}

const schema::Operation* Tracer::unreadable_input() const {
  for (std::size_t i = 0; i < input_count(); ++i) {
    const auto found = unreadable_.find(operation_->inputs()->Get(i));
    if (found != unreadable_.end() && schema::input_use(*operation_, i) == schema::InputUse::data) return found->second;
  }
  return nullptr;
}

Followed Tracer::follow_current() {
  bool depends = false;
  bool summarised = false;
  for (std::size_t i = 0; i < input_count(); ++i) {
    const Trace::State state = trace(i).state;
    depends = depends || (state != Trace::absent && state != Trace::summarised);
    summarised |= state == Trace::summarised && schema::input_use(*operation_, i) == schema::InputUse::data;
  }
  const schema::Kind kind = operation_->kind_type();
  // These have something to say whatever their inputs are.
  if (kind == schema::Kind::Recurrent || kind == schema::Kind::Lengths ||
      schema::class_of(kind) == schema::OperationClass::state) {
    return follow_operation(*this);
  }
  if (!depends) return Trace{summarised ? Trace::summarised : Trace::absent};
  for (std::size_t i = 0; summarised && i < input_count(); ++i) {
    if (trace(i).has_axis() && schema::input_use(*operation_, i) == schema::InputUse::data) return std::nullopt;
  }
  return follow_operation(*this);
}

bool Tracer::leads(std::int32_t value) const {
  return traces_[value] == Trace{Trace::present, 0} && plan_.value_shapes[value][0] == length_;
}

bool Tracer::has_input(std::size_t input) const {
  return input < input_count() && operation_->inputs()->Get(input) >= 0;
}

Trace Tracer::trace(std::size_t input) const {
  return has_input(input) ? traces_[operation_->inputs()->Get(input)] : Trace{};
}

const Shape& Tracer::shape(std::size_t input) const { return plan_.value_shapes[operation_->inputs()->Get(input)]; }

const Shape& Tracer::output_shape() const { return plan_.value_shapes[operation_->outputs()->Get(0)]; }

bool Tracer::is_followed(std::size_t input, Index axis) const {
  return trace(input).has_axis() && (axis < 0 ? axis + shape(input).rank() : axis) == trace(input).axis;
}

bool Tracer::has_steps(std::size_t input) const {
  const Trace x = trace(input);
  return in_time_ && x.state == Trace::present && shape(input)[x.axis] == length_ * x.inner + x.overlap;
}

TracedLength Tracer::axis_length(std::size_t input, Index axis) const {
  const Index length = shape(input)[static_cast<int>(axis < 0 ? axis + shape(input).rank() : axis)];
  if (!is_followed(input, axis)) return {length};
  const Index overlap = trace(input).overlap;
  return {length, overlap == 0 ? TracedLength::proportional : TracedLength::shifted, overlap};
}

const std::vector<TracedLength>& Tracer::planned(std::size_t input) const {
  return planned_.at(operation_->inputs()->Get(input));
}

void Tracer::set_planned(std::vector<TracedLength> elements) {
  planned_[operation_->outputs()->Get(0)] = std::move(elements);
}

Followed Tracer::first_input_if(bool condition) const {
  for (std::size_t i = 1; i < input_count(); ++i) condition = condition && trace(i).state == Trace::absent;
  return follow_if(condition, trace(0));
}

Followed Tracer::broadcast() const {
  const auto aligned = [&](std::size_t input) {
    Trace x = trace(input);
    x.axis += output_shape().rank() - shape(input).rank();
    return x;
  };
  std::size_t first = 0;
  while (trace(first).state != Trace::present) ++first;
  const Trace result = aligned(first);
  for (std::size_t i = 0; i < input_count(); ++i) {
    const int axis = result.axis - (output_shape().rank() - shape(i).rank());
    const bool fits = trace(i).state == Trace::present ? aligned(i) == result : axis < 0 || shape(i)[axis] == 1;
    if (!fits) return std::nullopt;
  }
  return result;
}

}  // namespace weightmap::executor
