#include "runtime/src/predictor/stream.h"

#include <algorithm>
#include <cstring>
#include <string_view>
#include <utility>

#include "runtime/src/base/hash.h"
#include "runtime/src/base/message.h"
#include "runtime/src/operations/operations.h"

namespace weightmap::executor {
namespace {

std::uint64_t hash_of_values(const ArrayView& array) {
  if (array.dtype() != DType::string) return hash_bytes(array.bytes());
  Hasher hasher;
  for (const std::string_view text : array.values<std::string_view>()) {
    const std::size_t size = text.size();
    hasher.update(std::as_bytes(std::span(&size, 1)));
    hasher.update(std::as_bytes(std::span(text)));
  }
  return hasher.digest();
}

}  // namespace

template <typename... Parts>
void Stream::refuse(Fault fault, const Parts&... parts) const {
  throw Error(ErrorCode::unsupported, concat(printable(model_.path()), ": cannot stream: ", parts...), fault);
}

Stream::Stream(const Model& model, const schema::Graph& graph, std::size_t max_history_bytes)
    : model_(model), graph_(graph), max_history_bytes_(max_history_bytes), search_(model, graph) {
  const std::vector<bool>& likely = search_.likely_sequences();
  if (std::find(likely.begin(), likely.end(), true) == likely.end()) {
    refuse(Fault::model, "no input feeds an RNN or a causal convolution");
  }
  // Where the shapes are known but for batch and length, refuse now rather than at the first run.
  std::vector<Shape> shapes;
  for (const schema::Port* port : *graph.inputs()) {
    Shape& shape = shapes.emplace_back(graph::span_of(port->shape()));
    if (shape.rank() > 0 && shape[0] < 0) shape[0] = 1;
    if (likely[shapes.size() - 1]) shape[1] = 1;
    if (std::find(shape.begin(), shape.end(), -1) != shape.end()) return;
  }
  trace(std::move(shapes), false);
}

bool Stream::may_be_sequence(std::size_t input) const {
  return is_settled() ? layout_.sequences[input] : search_.declared_length(input) != 0;
}

std::string Stream::input_name(std::size_t input) const {
  return quote(graph::text_of(graph_.inputs()->Get(input)->name()));
}

std::vector<Shape> Stream::apart_from_steps(std::vector<Shape> shapes) const {
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    if (layout_.sequences[i]) shapes[i][1] = 0;
  }
  return shapes;
}

void Stream::trace(std::vector<Shape> shapes, bool from_caller) {
  for (Shape& shape : shapes) {
    if (shape.rank() > 0 && shape[0] == 0) shape[0] = 1;  // The schedule has the message for an empty batch.
  }
  StreamLayout layout = is_settled() ? search_.layout_with(layout_.sequences, shapes) : search_.best_layout(shapes);
  if (!layout.misfit.empty()) {
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      if (search_.declared_length(i) > 0) shapes[i][1] = search_.declared_length(i);
    }
    // If the caller's shapes fail at the graph's own length too, the fault is theirs, and this throws to say so.
    if (from_caller) make_plan(&model_, graph_, shapes, true);
    refuse(Fault::model, "the graph takes sequences of one length only (", layout.misfit, ")");
  }
  if (!layout.works()) refuse(Fault::model, layout.trace.obstacle, ", so chunks would not give what the whole gives");
  if (layout.history_bytes > max_history_bytes_) {
    fail(ErrorCode::limit_exceeded, printable(model_.path()), ": this stream needs ", layout.history_bytes,
         " bytes of history, and the limit of scratch memory is ", max_history_bytes_);
  }
  if (!is_settled()) held_ = search_.lookalikes(layout, shapes);
  layout_ = std::move(layout);
  traced_shapes_ = apart_from_steps(std::move(shapes));
}

const Histories& Stream::histories_for(const std::vector<Shape>& shapes) {
  // What holds for one example need not for two, as when a reshape joins them into one sequence.
  if (!is_settled() || apart_from_steps(shapes) != traced_shapes_) trace(shapes, true);
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    const Index declared = search_.declared_length(i);
    if (layout_.sequences[i] && shapes[i][1] % layout_.period != 0) {
      refuse(Fault::input, "the model's strides need chunks of a multiple of ", layout_.period, " steps, but input ",
             input_name(i), " has ", shapes[i][1], "; keep the steps that are left over for the next chunk");
    }
    if (!layout_.sequences[i] && declared > 0 && shapes[i][1] != declared) {
      fail(ErrorCode::invalid_argument, printable(model_.path()), ": input ", input_name(i),
           " does not come in chunks: expected a length of ", declared, " on axis 1, found ", shapes[i][1]);
    }
  }
  return layout_.trace.histories;
}

void Stream::check_held_inputs(std::span<const ArrayView> inputs, std::span<CarriedState> states) const {
  for (std::size_t i = 0; i < held_.size(); ++i) {
    const std::uint64_t digest = hash_of_values(inputs[held_[i]]);
    const Shape shape{sizeof(digest) / sizeof(float)};
    std::uint64_t earlier = digest;
    if (const float* kept = states[i].read(shape)) std::memcpy(&earlier, kept, sizeof(earlier));
    if (earlier != digest) {
      refuse(Fault::input, "the model needs all of input ", input_name(held_[i]),
             " at once, but it differs from that of the run before; give all of it with every chunk, or reset the "
             "predictor to start another stream");
    }
    std::memcpy(states[i].write(shape), &digest, sizeof(digest));
  }
}

}  // namespace weightmap::executor
