// The planner's values that get their step only when one is needed, so that a reader may fuse with it or do without.
#include <utility>

#include "runtime/src/planner/planner.h"

namespace weightmap::executor {

kernels::Epilogue Fusion::resolve(const StepContext& context) const {
  kernels::Epilogue epilogue{context.data(bias), context.data(scale), context.data(shift), context.data(residual)};
  if (activation && activation->function == schema::UnaryFunction::clip) {
    epilogue.lowest = activation->alpha;
    epilogue.highest = activation->beta;
  } else if (activation) {
    epilogue.activation = *activation;
  }
  return epilogue;
}

void Planner::add_producer_step(Slot& deferred) {
  const std::unique_ptr<Producer> producer = std::move(deferred.producer);
  if (!producer) return;
  PlannedValue& value = deferred.padding ? deferred.padding->source : deferred.value;
  value = temporary(value.shape);
  const Fusion& fusion = producer->fusion;
  const Buffer output = value.buffer;
  for (const Buffer buffer : fusion.buffers()) producer->reads.push_back(buffer);
  producer->reads.push_back(output);
  label_next_step(std::move(producer->label));
  add_step(producer->reads, value, producer->work,
           [run = std::move(producer->run), fusion, output](const StepContext& context) {
             run(context, fusion.resolve(context), context.data(output));
           });
  plan_.steps.back().operation = producer->operation;
}

const PlannedValue& Planner::materialize(Slot& deferred) {
  if (!needs_data()) return deferred.value;
  if (!deferred.planned.empty() && deferred.value.buffer == Buffer{}) {
    deferred.value = lengths_as_data(deferred.planned);
  }
  if (!deferred.parts.empty())
    deferred.value = deferred.join(*this, std::exchange(deferred.parts, {}), deferred.value.shape);
  add_producer_step(deferred);
  if (const std::unique_ptr<DeferredPad> padding = std::move(deferred.padding)) {
    deferred.value = padding->apply(*this, *padding);
  }
  return deferred.value;
}

PlannedValue Planner::lengths_as_data(const std::vector<Index>& elements) {
  for (const Index element : elements) {
    require(std::in_range<std::int32_t>(element), "a length of ", element, " does not fit in 32 bits");
  }
  const PlannedValue y = temporary({std::ssize(elements)}, DType::i32);
  label_next_step("Lengths");
  add_step(
      {y.buffer}, y, {},
      [ints = std::vector<std::int32_t>(elements.begin(), elements.end()), output = y.buffer](
          const StepContext& context) { std::copy(ints.begin(), ints.end(), context.data<std::int32_t>(output)); });
  return y;
}

Producer* Planner::producer(std::size_t position) {
  const Slot& input = slot(position);
  const bool available = needs_data() && input.readers == 1 && !input.padding && input.producer;
  return available && !input.producer->matrices ? input.producer.get() : nullptr;
}

Producer* Planner::matrix_producer(std::size_t position) {
  const Slot& input = slot(position);
  return needs_data() && input.readers == 1 && input.producer && input.producer->matrices ? input.producer.get()
                                                                                          : nullptr;
}

std::vector<PlannedValue> Planner::channel_parts(std::size_t position) {
  if (slot(position).parts.empty()) return {floats(position)};
  return slot(position).parts;
}

PlannedValue Planner::padded_value(std::size_t position) {
  add_producer_step(slot(position));
  return slot(position).padding->source;
}

std::unique_ptr<Producer> Planner::take_producer(std::size_t position,
                                                 const std::function<bool(const Producer&)>& wanted) {
  Slot& input = slot(position);
  const bool available = needs_data() && input.readers == 1 && input.producer && wanted(*input.producer);
  return available ? std::move(input.producer) : nullptr;
}

void Planner::fuse_into(std::size_t position, const Shape& shape) {
  Slot& input = slot(position);
  input.producer->label.append("+").append(graph::kind_name(operation()));
  output_slot().value = input.value.with_shape(shape);
  output_slot().producer = std::move(input.producer);
}

void Planner::set_output(const Shape& shape, Producer producer) {
  set_output({shape});
  if (producer.label.empty()) producer.label = graph::kind_name(operation());
  producer.operation = current_;
  output_slot().producer = std::make_unique<Producer>(std::move(producer));
}

void Planner::set_output(const Shape& shape, DeferredPad padding) {
  if (producer(0) != nullptr) {
    padding.source = slot(0).value;
    output_slot().producer = std::move(slot(0).producer);
  } else {
    padding.source = value(0);
  }
  set_output({shape, padding.source.dtype});
  output_slot().padding = std::make_unique<DeferredPad>(padding);
}

void Planner::set_output(const Shape& shape, std::vector<PlannedValue> parts, JoinParts join) {
  set_output({shape});
  output_slot().parts = std::move(parts);
  output_slot().join = join;
}

void Planner::set_planned_output(std::vector<Index> elements) {
  set_output({{std::ssize(elements)}, DType::i32});
  output_slot().planned = std::move(elements);
}

}  // namespace weightmap::executor
