#include "converter/src/graph/builder.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "converter/src/graph/derived.h"
#include "converter/src/graph/refusal.h"
#include "converter/src/graph/serialize.h"
#include "schema/limits.h"

namespace weightmap::converter::lowering {
namespace {

constexpr std::size_t kLongestName = 200;
constexpr std::size_t kElementsPerStep = 64;  // A literal this long costs about as much memory as an operation.
constexpr std::int64_t kMostElementsRead = 1 << 24;
constexpr std::size_t kStreamedAxes = 2;  // The batch may be split, and the steps come in chunks.

DType seen_as(DType dtype) { return is_float(dtype) ? DType::f32 : dtype; }

void check_shape(const Lengths& lengths) {
  if (lengths.size() > schema::kMaxGraphRank) refuse("it needs more than ", schema::kMaxGraphRank, " axes");
  for (const Length& length : lengths) {
    if (narrow(length.known().value_or(0)) < 0) refuse("a length of ", length.text(), " is impossible");
  }
}

std::string lengths_text(const Lengths& lengths) {
  std::string text;
  for (const Length& length : lengths) text += length.text() + ' ';
  return text;
}

/// Equal for operations that must give equal results.
std::string fingerprint(const MutableGraph::Operation& operation, DType dtype) {
  flatbuffers::FlatBufferBuilder buffer(128);
  buffer.Finish(operation.kind.Pack(buffer));
  std::string text = concat(static_cast<int>(operation.kind.type), ' ', dtype, ' ', lengths_text(operation.lengths));
  for (const std::int32_t input : operation.inputs) text += concat('%', input);
  return text.append(1, ':').append(reinterpret_cast<const char*>(buffer.GetBufferPointer()), buffer.GetSize());
}

}  // namespace

void GraphBuilder::set_layer(std::string_view name) {
  std::string shown = printable(name.substr(name.size() - std::min(name.size(), kLongestName)));
  if (shown != graph_.names.back()) graph_.names.push_back(std::move(shown));
}

void GraphBuilder::count_work(std::size_t steps) {
  steps_ += steps;
  if (steps_ > schema::kMaxGraphValues) {
    fail(ErrorCode::limit_exceeded, "the model unfolds to more than ", schema::kMaxGraphValues, " calls and values");
  }
}

Value GraphBuilder::value_of(std::int32_t id) {
  return {this, id, states_[id].dtype, known_shape(info(id).lengths), states_[id].constant, states_[id].ragged};
}

Value GraphBuilder::record(std::int32_t id, ValueState state) {
  states_.push_back(state);
  producers_.push_back(-1);
  count_work(1);
  return value_of(id);
}

Value GraphBuilder::new_value(Lengths lengths, ValueState state) {
  check_shape(lengths);
  return record(graph_.add_value(is_integer(state.dtype) || state.dtype == DType::string, std::move(lengths)), state);
}

Value GraphBuilder::placeholder(DType dtype, Lengths lengths) {
  return new_value(std::move(lengths), {seen_as(dtype)});
}

Value GraphBuilder::input(std::string name, DType dtype, const Shape& shape, std::string alias) {
  if (std::ranges::count(shape, 0) > 0) refuse("an input of shape ", shape_text(shape), " would be empty");
  Lengths lengths;
  for (const std::int64_t length : shape) {
    if (length == kUnknown) {
      lengths.push_back(Length::opaque());
    } else {
      lengths.push_back(lengths.size() < kStreamedAxes ? Length::opaque(length) : length);
    }
  }
  Value value = placeholder(dtype, std::move(lengths));
  states_[value.id].wide = exceeds_int32(dtype);
  graph_.inputs.push_back({std::move(name), value.id, dtype, shape, std::move(alias)});
  return value;
}

void GraphBuilder::output(std::string name, const Value& value, std::string alias) {
  if (value.ragged) refuse("output ", quote(name), " is ragged; pad it to one length");
  graph_.outputs.push_back({std::move(name), value.id, value.dtype, value.shape, std::move(alias)});
}

Value GraphBuilder::stored(std::size_t position) {
  const SourceTensor& tensor = source(position);
  const bool in_place = tensor.dtype == DType::i32 || (is_float(tensor.dtype) && tensor.dtype != DType::f64);
  if (!in_place) return derived(&tensor, is_integer(tensor.dtype) ? "int32" : "float32", tensor);
  Value& known = known_constants_[{&tensor, ""}];
  if (known.graph == nullptr) {
    known = new_value(as_lengths(tensor.shape), {seen_as(tensor.dtype), true, true});
    graph_.values[known.id].tensor = position;
  }
  return known;
}

Value GraphBuilder::constant(SourceTensor tensor, const std::string& role) {
  const DType dtype = seen_as(tensor.dtype);
  if (dtype != DType::f32 && dtype != DType::boolean && !is_integer(dtype)) refuse("a tensor holds ", dtype);
  check_shape(as_lengths(tensor.shape));
  std::optional<Integers> exact;
  if (is_integer(dtype) && tensor.dtype != DType::i32) {
    if (element_count(tensor.shape) <= kMaxTrackedElements) exact = read_integers(tensor);
    tensor = as_int32(tensor);
  } else if (tensor.dtype == DType::f64 || dtype == DType::boolean) {
    tensor = as_float32(tensor);
  }
  Value value = record(graph_.add_constant(std::move(tensor), graph_.names.size() - 1, role), {dtype, true, true});
  if (exact) elements_[value.id] = as_lengths(*exact);
  return value;
}

Value GraphBuilder::derived(const void* owner, const std::string& role, SourceTensor tensor) {
  Value& known = known_constants_[{owner, concat(role, shape_text(tensor.shape))}];
  if (known.graph == nullptr) known = constant(std::move(tensor), role);
  return known;
}

/// An empty `key` shares nothing.
Value GraphBuilder::shared_constant(const std::string& key, SourceTensor tensor, DType dtype) {
  Value unshared;
  Value& value = key.empty() ? unshared : known_constants_[{nullptr, concat(dtype, shape_text(tensor.shape), key)}];
  if (value.graph == nullptr) {
    value = constant(std::move(tensor));
    value.dtype = states_[value.id].dtype = dtype;
  }
  return value;
}

Value GraphBuilder::literal(std::span<const double> elements, Shape shape, DType dtype) {
  if (element_count(shape) != std::ssize(elements)) {
    refuse(elements.size(), " numbers do not make shape ", shape_text(shape));
  }
  count_work(elements.size() / kElementsPerStep);
  if (is_integer(dtype)) {
    constexpr double kIntegerLimit = 0x1p63;
    Lengths whole;
    for (const double element : elements) {
      if (element != std::trunc(element) || std::abs(element) >= kIntegerLimit) refuse(element, " is no integer");
      whole.emplace_back(static_cast<std::int64_t>(element));
    }
    return integers(whole, shape, dtype);
  }
  const std::vector<float> floats(elements.begin(), elements.end());
  const std::string key = floats.size() == 1 ? std::to_string(std::bit_cast<std::uint32_t>(floats.front())) : "";
  return shared_constant(key, tensor_holding(floats, std::move(shape)), seen_as(dtype));
}

Value GraphBuilder::integers(const Lengths& elements, const Shape& shape, DType dtype) {
  if (all_numbers(elements)) {
    const bool small = std::ssize(elements) <= kMaxTrackedElements;
    return shared_constant(small ? lengths_text(elements) : "", tensor_holding(known_shape(elements), shape), dtype);
  }
  Value value =
      add({.kind = kind_of(schema::LengthsT()), .lengths = elements}, dtype, {{std::ssize(elements)}}).front();
  elements_[value.id] = elements;
  if (value.shape != shape) {
    const Lengths lengths = as_lengths(shape);
    value =
        add({.kind = kind_of(schema::ReshapeT()), .inputs = {value.id}, .lengths = lengths}, dtype, {lengths}).front();
    elements_[value.id] = elements;
  }
  return value;
}

std::vector<Value> GraphBuilder::add(MutableGraph::Operation operation, const std::vector<DType>& dtypes,
                                     const std::vector<Lengths>& results) {
  count_work((operation.inputs.size() + operation.lengths.size()) / kElementsPerStep);
  while (!operation.inputs.empty() && operation.inputs.back() < 0) operation.inputs.pop_back();
  ValueState state{dtypes.front(), operation.can_fold(), operation.can_fold()};
  follow_items(operation, state);
  for (const std::int32_t input : operation.inputs) {
    state.constant = state.constant && (input < 0 || states_[input].constant);
    state.known = state.known && (input < 0 || states_[input].known);
  }
  for (const Length& length : operation.lengths) {
    if (length.is_opaque()) refuse("it takes a shape that is computed from the input's values");
    state.constant = state.constant && length.number();
    state.known = state.known && length.known();
  }
  // An unrolled loop does the same with its weights at every step.
  std::vector<Value> unshared;
  std::vector<Value>& values = state.constant ? constant_operations_[fingerprint(operation, state.dtype)] : unshared;
  if (!values.empty()) return values;
  std::vector<Value> made;
  for (std::size_t i = 0; i < results.size(); ++i) {
    state.dtype = dtypes[i];
    operation.outputs.push_back(made.emplace_back(new_value(results[i], state)).id);
  }
  for (const std::int32_t output : operation.outputs) producers_[output] = narrow(std::ssize(graph_.operations));
  operation.name = graph_.names.size() - 1;
  graph_.operations.push_back(std::move(operation));
  return values = std::move(made);
}

std::vector<double> GraphBuilder::read(const Value& value) {
  if (!can_read(value)) refuse("an argument that has to be a constant depends on the input");
  if (const auto found = elements_.find(value.id); found != elements_.end()) {
    std::vector<double> numbers;
    for (const Length& element : found->second) numbers.push_back(static_cast<double>(element.fixed()));
    return numbers;
  }
  const std::int64_t count = element_count(value.shape);
  if (count > kMostElementsRead) refuse("an argument of shape ", shape_text(value.shape), " is too large");
  count_work(std::max<std::int64_t>(count, 0) / (kElementsPerStep * kElementsPerStep));
  return read_numbers(evaluator_.evaluate(value.id));
}

std::optional<Lengths> GraphBuilder::elements(const Value& value) {
  const std::int64_t count = graph_.element_count(value.id);
  if (!is_integer(value.dtype) || value.ragged || count == kUnknown || count > kMaxTrackedElements) return std::nullopt;
  if (const auto found = elements_.find(value.id); found != elements_.end()) return found->second;
  if (!can_read(value)) return Lengths(count, Length::opaque());
  return elements_[value.id] = as_lengths(read_integers(evaluator_.evaluate(value.id)));
}

Value GraphBuilder::with_elements(const Value& value, const Lengths& elements) {
  const auto opaque = std::ranges::count_if(elements, &Length::is_opaque);
  if (opaque == 0) return integers(elements, value.shape, value.dtype);
  if (opaque < std::ssize(elements) && !can_read(value)) elements_[value.id] = elements;
  return value;
}

const MutableGraph::Operation* GraphBuilder::producer(const Value& value) const {
  return producers_[value.id] < 0 ? nullptr : &graph_.operations[producers_[value.id]];
}

Lowered GraphBuilder::finish(Rewrites rewrites) {
  run_passes(graph_, rewrites);
  const std::vector<std::int32_t> readers = graph_.readers();
  std::erase_if(graph_.inputs,
                [&](const MutableGraph::Port& port) { return port.optional && readers[port.value] == 0; });
  return serialize(std::move(graph_));
}

}  // namespace weightmap::converter::lowering
