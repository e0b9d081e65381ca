#include "runtime/src/predictor/output_memory.h"

#include "runtime/src/base/message.h"
#include "runtime/src/graph/graph.h"

namespace weightmap::executor {

std::shared_ptr<OutputMemory> OutputRecycler::take(const schema::Graph& graph, const Schedule& schedule,
                                                   std::size_t max_bytes, std::size_t max_total_bytes) {
  const auto dtype_at = [&](std::size_t position) { return graph::dtype_of(*graph.outputs()->Get(position)); };
  std::size_t total = 0;
  std::size_t unpadded = 0;
  for (std::size_t i = 0; i < schedule.output_shapes.size(); ++i) {
    total += padded_bytes(schedule.output_shapes[i], dtype_at(i));
    unpadded += schedule.output_shapes[i].count() * dtype_size(dtype_at(i));
    if (total / static_cast<std::size_t>(schedule.pieces + 1) > max_bytes) {
      fail(ErrorCode::limit_exceeded, "the outputs need more than the limit of ", max_bytes, " bytes of scratch memory",
           kHowToRaiseLimit);
    }
  }
  if (unpadded > max_total_bytes) {
    fail(ErrorCode::limit_exceeded, "the outputs would take ", unpadded, " bytes, and the limit is ", max_total_bytes,
         "; predict fewer examples at once");
  }
  std::shared_ptr<OutputMemory> taken = total >= kLargeResults ? std::make_shared<OutputMemory>() : unheld();
  OutputMemory& outputs = *taken;
  outputs.memory.reserve(total);
  if (outputs.ports.empty()) outputs.ports = graph::describe_ports(*graph.outputs());
  outputs.arrays.clear();
  outputs.text.rewind({});
  const std::byte* next = outputs.memory.data();
  for (const Shape& shape : schedule.output_shapes) {
    const DType dtype = dtype_at(outputs.arrays.size());
    outputs.arrays.emplace_back(dtype, shape, std::span(next, shape.count() * dtype_size(dtype)));
    next += padded_bytes(shape, dtype);
  }
  return taken;
}

std::size_t OutputRecycler::kept_bytes() const noexcept {
  std::size_t bytes = 0;
  for (const auto& kept : kept_) {
    if (kept) bytes += sizeof(OutputMemory) + kept->memory.size() + kept->text.held_bytes();
  }
  return bytes;
}

std::shared_ptr<OutputMemory> OutputRecycler::unheld() {
  if (kept_[0].use_count() != 1) std::swap(kept_[0], kept_[1]);
  if (kept_[0].use_count() != 1) kept_[0] = std::make_shared<OutputMemory>();
  // Dropping a copy synchronises with the thread that dropped the last one; reading the count does not.
  std::shared_ptr<OutputMemory>(kept_[0]).reset();
  return kept_[0];
}

}  // namespace weightmap::executor
