#include "converter/src/graph/mutable_graph.h"

#include <algorithm>

#include "runtime/src/base/message.h"
#include "runtime/src/operations/independence.h"
#include "schema/operations.h"

namespace weightmap::converter::lowering {
namespace {

bool remembers_steps(const MutableGraph::Operation& operation) {
  const auto is_causal = [](const schema::WindowT& window) { return executor::is_causal(window.before, window.after); };
  if (const auto* conv = operation.kind.AsConv()) return is_causal(*conv->window);
  if (const auto* depthwise = operation.kind.AsDepthwiseConv()) return is_causal(*depthwise->window);
  if (operation.kind.type != schema::Kind::Pad) return operation.kind.type == schema::Kind::Recurrent;
  std::vector<std::int32_t> sides[2];
  for (std::size_t i = 0; i < operation.lengths.size(); ++i) sides[i % 2].push_back(operation.lengths[i] == 0 ? 0 : 1);
  return executor::is_causal(sides[0], sides[1]);
}

}  // namespace

bool MutableGraph::could_stream() const { return std::ranges::any_of(operations, remembers_steps); }

bool MutableGraph::Operation::has_state() const {
  const schema::RecurrentT* recurrent = kind.AsRecurrent();
  return schema::class_of(kind.type) == schema::OperationClass::state || (recurrent != nullptr && recurrent->stateful);
}

bool MutableGraph::Operation::can_fold() const {
  return !has_state() && schema::class_of(kind.type) != schema::OperationClass::text;
}

std::int64_t MutableGraph::element_count(std::int32_t value) const {
  const Lengths& lengths = values[value].lengths;
  return all_numbers(lengths) ? Factors(lengths).number.number().value_or(kUnknown) : kUnknown;
}

std::int32_t MutableGraph::add_value(bool is_int, Lengths lengths) {
  const std::int32_t id = narrow(std::ssize(values));
  for (std::int32_t axis = 0; axis < std::ssize(lengths); ++axis) {
    if (lengths[axis].is_opaque()) lengths[axis] = Length::symbol(id, axis, lengths[axis].known());
  }
  values.push_back({is_int, std::move(lengths)});
  return id;
}

std::int32_t MutableGraph::add_constant(SourceTensor tensor, std::size_t name, std::string_view role) {
  const std::int32_t id = add_value(tensor.dtype == DType::i32, as_lengths(tensor.shape));
  values[id].tensor = stored.size() + derived.size();
  tensor.name = tensor.source_name = concat(names[name], '/', role);
  tensor.role = Role::weight;
  derived.push_back(std::move(tensor));
  return id;
}

std::vector<std::int32_t> MutableGraph::producers() const {
  std::vector<std::int32_t> found(values.size(), -1);
  for (std::int32_t position = 0; position < std::ssize(operations); ++position) {
    for (const std::int32_t output : operations[position].outputs) found[output] = position;
  }
  return found;
}

std::vector<std::int32_t> MutableGraph::readers() const {
  std::vector<std::int32_t> counts(values.size());
  for (const Port& port : outputs) ++counts[port.value];
  std::vector<std::int32_t> written_slots;
  for (auto operation = operations.rbegin(); operation != operations.rend(); ++operation) {
    if (const auto* write = operation->kind.AsWriteState()) written_slots.push_back(write->slot);
    // The format wants a slot to be read wherever it is written.
    const auto* read = operation->kind.AsReadState();
    if (read != nullptr && std::ranges::count(written_slots, read->slot) > 0) ++counts[operation->outputs.front()];
    if (!is_live(*operation, counts)) continue;
    for (const std::int32_t input : operation->inputs) {
      if (input >= 0) ++counts[input];
    }
  }
  return counts;
}

bool MutableGraph::is_live(const Operation& operation, const std::vector<std::int32_t>& readers) {
  return operation.kind.type == schema::Kind::WriteState ||
         std::ranges::any_of(operation.outputs, [&](std::int32_t output) { return readers[output] > 0; });
}

void MutableGraph::replace_uses(const std::vector<std::int32_t>& replacements) {
  const auto replace = [&](std::int32_t& value) {
    while (value >= 0 && value < std::ssize(replacements) && replacements[value] >= 0) value = replacements[value];
  };
  for (Operation& operation : operations) std::ranges::for_each(operation.inputs, replace);
  for (Port& port : outputs) replace(port.value);
}

}  // namespace weightmap::converter::lowering
