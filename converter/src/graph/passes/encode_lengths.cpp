#include <algorithm>

#include "converter/src/graph/derived.h"
#include "converter/src/graph/passes/length_encoder.h"
#include "converter/src/graph/passes/passes.h"
#include "converter/src/graph/refusal.h"

namespace weightmap::converter::lowering {
namespace {

using Operation = MutableGraph::Operation;

/// Collects the terms and inputs of a Lengths operation.
class TermWriter {
 public:
  explicit TermWriter(const LengthEncoder& encoder) : encoder_(encoder) {}

  void add_element(const Length& length) { table.elements.push_back(position_of(length)); }

  schema::LengthsT table;
  std::vector<std::int32_t> inputs;

 private:
  std::int32_t position_of(const Length& length) {
    const Length::Term* term = length.term();
    if (term == nullptr) {
      table.terms.emplace_back(length.fixed(), 0, schema::TermKind::number);
    } else if (term->kind == schema::TermKind::axis) {
      const LengthEncoder::Axis found = encoder_.find(length).value_or(LengthEncoder::Axis{term->value, term->axis});
      if (std::ranges::count(inputs, found.value) == 0) inputs.push_back(found.value);
      table.terms.emplace_back(std::ranges::find(inputs, found.value) - inputs.begin(), found.axis, term->kind);
    } else {
      const std::int32_t left = position_of(term->left);
      const std::int32_t right = position_of(term->right);
      table.terms.emplace_back(left, right, term->kind);
    }
    return narrow(std::ssize(table.terms) - 1);
  }

  const LengthEncoder& encoder_;
};

/// For an operation that has no input, makes one whose axis 0 has the length to count up to.
void count_along_tile(LengthEncoder& encoder, Operation& positions, const std::function<void(Operation)>& encode) {
  const std::int32_t row = encoder.graph.add_value(true, positions.lengths);
  encode({kind_of(schema::TileT()), {encoder.emit_constant(positions, {0})}, {row}, positions.lengths, positions.name});
  positions.inputs = {row};
}

void encode_numbers(LengthEncoder& encoder, Operation operation) {
  const Integers numbers = known_shape(operation.lengths);
  if (auto* reshape = operation.kind.AsReshape()) {
    for (const std::int64_t length : numbers) reshape->shape.emplace_back(length, -1, 0);
  } else if (auto* slice = operation.kind.AsSlice()) {
    for (std::size_t axis = 0; axis < slice->intervals.size(); ++axis) {
      slice->intervals[axis] = {numbers[2 * axis], numbers[2 * axis + 1], slice->intervals[axis].step()};
    }
  } else if (auto* pad = operation.kind.AsPad()) {
    for (std::size_t i = 0; i < numbers.size(); ++i)
      (i % 2 == 0 ? pad->before : pad->after).push_back(narrow(numbers[i]));
  } else if (auto* tile = operation.kind.AsTile()) {
    tile->repeats = narrow(numbers);
  } else if (auto* resize = operation.kind.AsResize()) {
    resize->size = narrow(numbers);
  } else if (auto* fourier = operation.kind.AsFourier()) {
    fourier->length = narrow(numbers.front());
  } else if (operation.kind.type == schema::Kind::Lengths) {
    schema::ReshapeT same;
    same.shape.emplace_back(std::ssize(numbers), -1, 0);
    operation.kind = kind_of(std::move(same));
    operation.inputs = {encoder.emit_constant(operation, numbers)};
  }
  encoder.append(std::move(operation));
}

void encode_terms(LengthEncoder& encoder, Operation operation) {
  TermWriter writer(encoder);
  for (const Length& length : operation.lengths) writer.add_element(length);
  if (operation.kind.type == schema::Kind::Lengths) {
    operation.kind = kind_of(std::move(writer.table));
    operation.inputs = std::move(writer.inputs);
  } else {
    operation.inputs.push_back(encoder.emit(operation, kind_of(std::move(writer.table)), std::move(writer.inputs)));
  }
  // The format requires these lists, though the planned input replaces them.
  const std::size_t count = operation.lengths.size();
  if (auto* reshape = operation.kind.AsReshape()) reshape->computed = true;
  if (auto* tile = operation.kind.AsTile()) tile->repeats.assign(count, 1);
  if (auto* pad = operation.kind.AsPad()) pad->before = pad->after = std::vector<std::int32_t>(count / 2);
  encoder.append(std::move(operation));
}

void encode_operation(LengthEncoder& encoder, Operation operation) {
  if (auto* positions = operation.kind.AsPositions()) {
    if (const auto found = encoder.find(operation.lengths.front())) {
      operation.inputs = {found->value};
      positions->axis = found->axis;
    } else {
      count_along_tile(encoder, operation, [&](Operation tile) { encode_operation(encoder, std::move(tile)); });
    }
    encoder.append(std::move(operation));
  } else if (all_numbers(operation.lengths)) {
    encode_numbers(encoder, std::move(operation));
  } else if (!encode_for_version1(encoder, operation)) {
    encode_terms(encoder, std::move(operation));
  }
}

}  // namespace

LengthEncoder::LengthEncoder(MutableGraph& own_graph) : graph(own_graph), readers_(own_graph.readers()) {
  for (const MutableGraph::Port& input : graph.inputs) note_axes(input.value, true);
}

void LengthEncoder::note_axes(std::int32_t value, bool live) {
  const Lengths& lengths = graph.values[value].lengths;
  for (std::int32_t axis = 0; axis < std::ssize(lengths); ++axis) {
    const Length::Term* term = lengths[axis].term();
    // Of the dead values, only the one that a symbol is named after may be brought back.
    if (term != nullptr && (live || term->value == value)) {
      (live ? live_axes_ : dead_axes_).try_emplace(term->text, Axis{value, axis});
    }
  }
}

std::optional<LengthEncoder::Axis> LengthEncoder::find(const Length& length, std::int32_t first) const {
  if (length.term() == nullptr) return std::nullopt;
  if (first >= 0) {
    const Lengths& own = graph.values[first].lengths;
    const auto axis = std::find(own.begin(), own.end(), length);
    if (axis != own.end()) return Axis{first, narrow(axis - own.begin())};
  }
  for (const auto* axes : {&live_axes_, &dead_axes_}) {
    if (const auto found = axes->find(length.term()->text); found != axes->end()) return found->second;
  }
  return std::nullopt;
}

void LengthEncoder::append(MutableGraph::Operation operation) {
  for (const std::int32_t output : operation.outputs) {
    note_axes(output, output < std::ssize(readers_) && readers_[output] > 0);
  }
  operation.lengths.clear();
  encoded.push_back(std::move(operation));
}

std::int32_t LengthEncoder::emit(const Operation& owner, schema::KindUnion kind, std::vector<std::int32_t> inputs) {
  // No later pass asks for its type or lengths.
  const std::int32_t result = graph.add_value(false, {});
  append({std::move(kind), std::move(inputs), {result}, {}, owner.name});
  return result;
}

std::int32_t LengthEncoder::emit_constant(const Operation& owner, const Integers& elements) {
  return graph.add_constant(as_int32(tensor_holding(elements, {std::ssize(elements)})), owner.name, "constant");
}

void encode_lengths(MutableGraph& graph) {
  LengthEncoder encoder(graph);
  for (Operation& operation : graph.operations) encode_operation(encoder, std::move(operation));
  graph.operations = std::move(encoder.encoded);
}

}  // namespace weightmap::converter::lowering
