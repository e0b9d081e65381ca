#include "runtime/src/planner/planner.h"

#include <utility>

#include "runtime/src/base/sizes.h"
#include "runtime/src/container/container.h"

namespace weightmap::executor {
namespace {

// Far past any real value, and small enough that index arithmetic cannot overflow.
constexpr Index kMaxLength = (Index{1} << 31) - 1;
constexpr std::uint64_t kMaxValueBytes = std::uint64_t{1} << 42;
constexpr std::size_t kMaxTotalBytes = std::size_t{1} << 60;

constexpr std::size_t kUntouched = std::numeric_limits<std::size_t>::max();

}  // namespace

Planner::Planner(const Model* model, const schema::Graph& graph, bool streaming, const Staging& staging,
                 Histories histories)
    : model_(model),
      graph_(graph),
      streaming_(streaming),
      staging_(staging),
      histories_(std::move(histories)),
      slots_(graph.value_count()) {
  add_buffer(nullptr, 0);
  plan_.steps.reserve(graph.operations()->size());
  count_readers();
}

void Planner::count_readers() {
  if (staging_.last) {
    ++slots_[graph_.operations()->Get(*staging_.last)->inputs()->Get(0)].readers;
  } else {
    for (const schema::Port* port : *graph_.outputs()) ++slots_[port->value()].readers;
  }
  needs_data_.resize(staging_.last.value_or(graph_.operations()->size()));
  for (std::size_t position = needs_data_.size(); position-- > 0;) {
    const schema::Operation& operation = *graph_.operations()->Get(position);
    const auto inputs = graph::span_of(operation.inputs());
    needs_data_[position] = (operation.kind_type() == schema::Kind::WriteState && !staging_.last) ||
                            std::any_of(operation.outputs()->begin(), operation.outputs()->end(),
                                        [&](std::int32_t output) { return slots_[output].readers > 0; });
    // Rows that were measured are still in the arena.
    for (std::size_t i = schema::measures_rows(operation) ? 1 : 0; i < inputs.size() && needs_data_[position]; ++i) {
      if (inputs[i] >= 0 && schema::input_use(operation, i) == schema::InputUse::data) ++slots_[inputs[i]].readers;
    }
  }
}

Plan Planner::plan(std::span<const Shape> input_shapes, void (*plan_operation)(Planner&)) && {
  for (const schema::Port* port : *graph_.inputs()) bind_input(*port, input_shapes[plan_.inputs.size()]);
  bind_constants();
  in_operation_ = true;
  for (std::uint32_t position = 0; position < needs_data_.size(); ++position) {
    current_ = position;
    plan_operation(*this);
    if (staging_.observer != nullptr) observe_outputs();
  }
  in_operation_ = false;
  bind_outputs();
  for (const PlannedValue& output : plan_.outputs) touch(output.buffer);
  place_buffers();
  std::erase_if(plan_.steps, [](const Step& step) { return !step.run; });  // Those that moved to a later one.
  plan_.value_shapes.reserve(slots_.size());
  for (const Slot& value : slots_) plan_.value_shapes.push_back(value.value.shape);
  return std::move(plan_);
}

void Planner::bind_constants() {
  for (const schema::Constant* constant : *graph_.constants()) {
    const Tensor tensor = container_of(*model_).entry(constant->tensor());
    const DType dtype = tensor.dtype();
    const bool usable = dtype == DType::i32 || kernels::find_encoding(dtype);
    if (!usable || tensor.shape().size() > schema::kMaxGraphRank) {
      fail(ErrorCode::unsupported, printable(model_->path()), ": cannot compute with tensor ", quote(tensor.name()),
           " of ", dtype, " and shape ", shape_text(tensor.shape()));
    }
    const Shape shape(tensor.shape());
    check_size(shape);
    const auto& index = container_of(*model_).index();
    const schema::TensorEntry& entry = index.entry(constant->tensor());
    const std::byte* const data = tensor.bytes().data();
    const Buffer buffer =
        dtype == DType::qint8 ? add_quantized({data, index.quantized_layout(entry)}) : add_buffer(data, 0);
    slots_[constant->value()].value = {shape, dtype, buffer, entry.finite()};
  }
}

Buffer Planner::add_quantized(const kernels::QuantizedMatrix& matrix) {
  return add_buffer(plan_.quantized.emplace_back(std::make_unique<kernels::QuantizedMatrix>(matrix)).get(), 0);
}

void Planner::place_buffers() {
  std::vector<Plan::Placement> direct;
  std::size_t direct_bytes = 0;
  for (std::size_t i = 0; i < plan_.outputs.size(); ++i) {
    const PlannedValue& output = plan_.outputs[i];
    std::size_t& bytes = lifetimes_[static_cast<std::size_t>(output.buffer)].bytes;
    const bool as_it_is =
        !staging_.last && output.handles == Handles::none && output.dtype == graph::dtype_of(*graph_.outputs()->Get(i));
    if (!as_it_is || bytes != output.shape.count() * dtype_size(output.dtype)) continue;
    plan_.direct_outputs.push_back(i);
    direct.push_back({output.buffer, direct_bytes});
    direct_bytes += round_up(std::exchange(bytes, 0), kScratchAlignment);
  }
  std::vector<Lifetime> used;
  for (std::size_t buffer = 0; buffer < lifetimes_.size(); ++buffer) {
    if (lifetimes_[buffer].bytes == 0 || lifetimes_[buffer].first_step == kUntouched) continue;
    used.push_back(lifetimes_[buffer]);
    plan_.placements.push_back({static_cast<Buffer>(buffer), 0});
  }
  plan_.working_bytes = round_up(lay_out_scratch(used), kScratchAlignment);
  plan_.scratch_bytes = plan_.working_bytes + direct_bytes;
  for (std::size_t i = 0; i < used.size(); ++i) plan_.placements[i].offset = used[i].offset;
  for (const auto& [buffer, offset] : direct) plan_.placements.push_back({buffer, plan_.working_bytes + offset});
}

Buffer Planner::add_buffer(const void* address, std::size_t scratch_bytes) {
  total_bytes_ += scratch_bytes;
  require(total_bytes_ <= kMaxTotalBytes, "the values are too large");
  plan_.buffers.push_back(const_cast<void*>(address));  // Steps write only to scratch buffers.
  lifetimes_.push_back({scratch_bytes, kUntouched});
  return static_cast<Buffer>(lifetimes_.size() - 1);
}

void Planner::touch(Buffer buffer) {
  Lifetime& lifetime = lifetimes_[static_cast<std::size_t>(buffer)];
  lifetime.last_step = plan_.steps.size();
  lifetime.first_step = std::min(lifetime.first_step, lifetime.last_step);
}

void Planner::check_size(const Shape& shape) const {
  const auto [shortest, longest] = std::minmax_element(shape.begin(), shape.end());
  if (shape.rank() == 0) return;
  if (*shortest <= 0) reject("a value would be empty");
  if (*longest > kMaxLength || byte_size(shape, 4).value_or(kMaxValueBytes) >= kMaxValueBytes) {
    reject(concat("a value of shape ", shape_text(shape), " is too large"));
  }
}

PlannedValue Planner::widened(const PlannedValue& value) {
  if (value.dtype == DType::f32 || value.dtype == DType::i32) return value;
  const PlannedValue wide = temporary(value.shape);
  label_next_step("Widen");
  add_step({value.buffer, wide.buffer}, wide, {elementwise_cost(value.shape.count())}, [=](const StepContext& context) {
    context.kernels.widen({context.data<void>(value.buffer), value.encoding()}, context.data(wide.buffer),
                          value.shape.count());
  });
  return wide;
}

std::span<const Index> Planner::planned(std::size_t position, Index count) const {
  const std::vector<Index>& elements = slot(position).planned;
  require(!elements.empty(), "its input ", position, " must come from Lengths");
  require(std::ssize(elements) == count, "it needs ", count, " lengths, but gets ", elements.size());
  return elements;
}

std::optional<PlannedValue> Planner::view(const PlannedValue& value, Index offset, const Shape& shape) {
  PlannedValue part = value.with_shape(shape);
  if (offset == 0) return part;
  // Only constants have their addresses by now.
  const auto* constant = static_cast<const std::byte*>(plan_.address(value.buffer));
  if (constant == nullptr) return std::nullopt;
  if (value.dtype == DType::qint8) {
    kernels::QuantizedMatrix rest = *static_cast<const kernels::QuantizedMatrix*>(plan_.address(value.buffer));
    rest.first += offset;
    part.buffer = add_quantized(rest);
  } else {
    part.buffer = add_buffer(constant + offset * dtype_size(value.dtype), 0);
  }
  return part;
}

bool Planner::has_input(std::size_t position) const {
  return position < input_count() && operation().inputs()->Get(position) >= 0;
}

PlannedValue Planner::stored(std::size_t position) {
  const Handles held = handles(position);
  require(held == Handles::none || held == Handles::longs, "its input ", position,
          " must hold numbers, one in each cell");
  return held == Handles::none ? cells(position) : narrowed(cells(position));
}

PlannedValue Planner::value(std::size_t position) { return widened(stored(position)); }

PlannedValue Planner::floats(std::size_t position) { return widened(weights(position)); }

PlannedValue Planner::weights(std::size_t position) {
  require(!is_int(position), "its input ", position, " must be float, but is int");
  return stored(position);
}

Buffer Planner::optional_floats(std::size_t position, const Shape& expected, std::string_view what) {
  if (!has_input(position)) return {};
  require_shape(shape(position), expected, what);
  return floats(position).buffer;
}

PlannedValue Planner::temporary(const Shape& shape, DType dtype, Handles handles) {
  check_size(shape);
  if (handles != Handles::none) forbid_overlapping_runs();
  return {shape, dtype, add_buffer(nullptr, shape.count() * dtype_size(dtype)), false, handles};
}

PlannedValue Planner::output(const Shape& shape, DType dtype, Handles handles) {
  return output_slot().value = temporary(shape, dtype, handles);
}

void Planner::set_output(const PlannedValue& value, std::size_t position) {
  check_size(value.shape);
  if (position < operation().outputs()->size()) slots_[operation().outputs()->Get(position)].value = value;
}

void Planner::add_step(std::span<const Buffer> buffers, const PlannedValue& result, Work work,
                       std::function<void(const StepContext&)> run) {
  std::string label = next_label_.empty() ? graph::kind_name(operation()) : std::exchange(next_label_, {});
  if (!needs_data()) return;
  for (const Buffer buffer : buffers) touch(buffer);
  plan_.cost += work.cost;
  const Cost cost = std::max(work.cost, elementwise_cost(result.shape.count()));
  plan_.steps.push_back({std::move(run), current_, std::move(label), result.shape, work.multiply_adds, cost});
}

const History* Planner::history() const {
  const auto found = histories_.find(current_);
  return found == histories_.end() ? nullptr : &found->second;
}

int Planner::axis(Index axis, int rank) const {
  require(axis >= -rank && axis < rank, "axis ", axis, " does not exist in a value with ", rank, " axes");
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Index Planner::times(Index a, Index b) const {
  Index product = 0;
  require(!__builtin_mul_overflow(a, b, &product), "a length of ", a, " times ", b, " is too large");
  return product;
}

void Planner::require_shape(const Shape& found, const Shape& expected, std::string_view what) const {
  if (found != expected)
    reject(concat(what, " must have shape ", shape_text(expected), ", but has ", shape_text(found)));
}

void Planner::require_rank(const Shape& found, int lowest, int highest, std::string_view what) const {
  if (found.rank() >= lowest && found.rank() <= highest) return;
  reject(concat(what, " must have ", lowest, lowest == highest ? "" : concat(" to ", highest), " axes, but has shape ",
                shape_text(found)));
}

void Planner::reject(const std::string& problem) const {
  std::string message = model_ != nullptr ? concat(printable(model_->path()), ": cannot run") : "cannot run";
  for (std::size_t i = 0; i < std::min<std::size_t>(plan_.inputs.size(), 8); ++i) {
    message += concat(i == 0 ? " with input " : ", ", quote(graph::text_of(graph_.inputs()->Get(i)->name())),
                      " of shape ", shape_text(plan_.inputs[i].shape));
  }
  if (in_operation_) {
    message += concat(": layer ", quote(graph::text_of(operation().name())), " (", graph::kind_name(operation()), ")");
  }
  fail(ErrorCode::invalid_argument, message, ": ", problem);
}

}  // namespace weightmap::executor
