// Follows one axis of the inputs through the graph, and stops at the first operation that mixes its cells or
// whose meaning depends on its length. In doubt, it stops.
#include "runtime/src/operations/independence.h"

#include "runtime/src/base/message.h"
#include "runtime/src/graph/graph.h"

namespace weightmap::executor {
namespace {

using schema::Kind;

// Where the followed axis is in a value.
struct Trace {
  enum State { absent, present, summarised };

  State state = absent;  // `summarised`: an RNN's last output, which is that of the whole once all chunks are in.
  int axis = 0;
  Index inner = 1;  // A reshape can merge it with its neighbours; this many cells of `axis` make one of its own.

  bool operator==(const Trace&) const = default;
};

using Outcome = std::optional<Trace>;  // Empty if the operation needs the whole axis.

class Tracer {
 public:
  Tracer(const schema::Graph& graph, const Plan& plan, int input_axis, const std::vector<bool>& followed)
      : graph_(graph), plan_(plan), in_time_(input_axis == 1), traces_(graph.value_count()) {
    for (std::size_t i = 0; i < followed.size(); ++i) {
      if (!followed[i]) continue;
      traces_[graph.inputs()->Get(i)->value()] = {Trace::present, input_axis};
      length_ = plan.inputs[i].shape[input_axis];
    }
  }

  /// The first operation that needs the whole axis, if any.
  const schema::Operation* find_obstacle() {
    for (const schema::Operation* operation : *graph_.operations()) {
      operation_ = operation;
      const Outcome outcome = follow();
      if (!outcome) return operation;
      for (const std::int32_t output : *operation->outputs()) traces_[output] = *outcome;
      const schema::Recurrent* recurrent = operation->kind_as_Recurrent();
      if (recurrent != nullptr && in_time_ && recurrent->return_sequences()) {
        traces_[operation->outputs()->Get(0)] = trace(0);
      }
    }
    return nullptr;
  }

  [[nodiscard]] bool leads(std::int32_t value) const {
    return traces_[value] == Trace{Trace::present, 0} && plan_.value_shapes[value][0] == length_;
  }

 private:
  [[nodiscard]] std::size_t input_count() const { return operation_->inputs()->size(); }
  [[nodiscard]] Trace trace(std::size_t input) const {
    return input < input_count() && operation_->inputs()->Get(input) >= 0 ? traces_[operation_->inputs()->Get(input)]
                                                                          : Trace{};
  }
  [[nodiscard]] const Shape& shape(std::size_t input) const {
    return plan_.value_shapes[operation_->inputs()->Get(input)];
  }
  [[nodiscard]] const Shape& output_shape() const { return plan_.value_shapes[operation_->outputs()->Get(0)]; }

  static Outcome keep_if(bool condition, const Trace& trace) { return condition ? Outcome(trace) : std::nullopt; }

  [[nodiscard]] Outcome follow() const {
    const Kind kind = operation_->kind_type();
    if (kind == Kind::Recurrent) return through_recurrent();
    if (kind == Kind::Reshape) return through_reshape();
    bool present = false;
    bool summarised = false;
    for (std::size_t i = 0; i < input_count(); ++i) {
      present = present || trace(i).state == Trace::present;
      summarised = summarised || trace(i).state == Trace::summarised;
    }
    if (!present) return Trace{summarised ? Trace::summarised : Trace::absent};
    if (summarised) return std::nullopt;
    if (kind == Kind::Binary || kind == Kind::Select) return through_broadcast();
    if (kind == Kind::MatMul) return through_matmul();
    if (kind == Kind::Gather) return through_gather();
    for (std::size_t i = 1; i < input_count(); ++i) {
      if (trace(i) != (kind == Kind::Concat ? trace(0) : Trace{})) return std::nullopt;
    }
    return through_first_input(trace(0));
  }

  [[nodiscard]] Outcome through_first_input(Trace x) const {
    const int rank = shape(0).rank();
    const auto is_followed = [&](Index axis) { return (axis < 0 ? axis + rank : axis) == x.axis; };
    const bool same_length = output_shape().rank() == rank && output_shape()[x.axis] == shape(0)[x.axis];
    switch (operation_->kind_type()) {
      case Kind::Unary:
      case Kind::Cast:
        return x;
      case Kind::Dense:
      case Kind::ScaleShift:
      case Kind::LayerNorm:
      case Kind::Softmax:
        return keep_if(!is_followed(-1), x);
      case Kind::Conv:
        return through_window(x, *operation_->kind_as_Conv()->window(), shape(1));
      case Kind::DepthwiseConv:
        return through_window(x, *operation_->kind_as_DepthwiseConv()->window(), shape(1));
      case Kind::ConvTranspose:
        return through_window(x, *operation_->kind_as_ConvTranspose()->window(), shape(1));
      case Kind::Pool: {
        Shape sizes;
        for (const std::int32_t size : *operation_->kind_as_Pool()->size()) sizes.push_back(size);
        return through_window(x, *operation_->kind_as_Pool()->window(), sizes);
      }
      case Kind::Resize:
        return keep_if(x.axis == 0, x);
      case Kind::Pad:
      case Kind::Tile:
      case Kind::Concat:
        return keep_if(same_length, x);
      case Kind::Slice: {
        const schema::Interval& interval = *operation_->kind_as_Slice()->intervals()->Get(x.axis);
        const bool from_start = interval.start() == 0 || interval.start() <= std::numeric_limits<std::int32_t>::min();
        return keep_if(
            from_start && interval.stop() >= std::numeric_limits<std::int32_t>::max() && interval.step() == 1, x);
      }
      case Kind::Transpose: {
        const auto order = graph::span_of(operation_->kind_as_Transpose()->order());
        x.axis = static_cast<int>(std::find_if(order.begin(), order.end(), is_followed) - order.begin());
        return x;
      }
      case Kind::Reduce: {
        const auto axes = graph::span_of(operation_->kind_as_Reduce()->axes());
        if (axes.empty() || std::any_of(axes.begin(), axes.end(), is_followed)) return std::nullopt;
        for (int axis = x.axis - 1; axis >= 0 && !operation_->kind_as_Reduce()->keep_axes(); --axis) {
          if (std::any_of(axes.begin(), axes.end(), [&](int other) { return other == axis || other == axis - rank; }))
            --x.axis;
        }
        return x;
      }
      case Kind::Positions:
        return keep_if(!is_followed(operation_->kind_as_Positions()->axis()), {});
      default:
        return std::nullopt;
    }
  }

  [[nodiscard]] Outcome through_window(const Trace& x, const schema::Window& window, const Shape& sizes) const {
    if (x.axis == 0) return x;
    if (x.axis == shape(0).rank() - 1) return std::nullopt;
    const auto is = [&](const flatbuffers::Vector<std::int32_t>* list, std::int32_t neutral) {
      return graph::span_of(list).empty() || list->Get(x.axis - 1) == neutral;
    };
    return keep_if(sizes[x.axis - 1] == 1 && is(window.strides(), 1) && is(window.before(), 0) && is(window.after(), 0),
                   x);
  }

  // Inputs that have the axis must agree on its place, and the others must be broadcast along it.
  [[nodiscard]] Outcome through_broadcast() const {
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
      if (trace(i).state == Trace::present ? aligned(i) != result : axis >= 0 && shape(i)[axis] != 1)
        return std::nullopt;
    }
    return result;
  }

  [[nodiscard]] Outcome through_matmul() const {
    const auto in_matrix = [&](std::size_t i) {
      return trace(i).state == Trace::present && trace(i).axis >= shape(i).rank() - 2;
    };
    if (!in_matrix(0) && !in_matrix(1)) return through_broadcast();
    return keep_if(trace(1).state == Trace::absent && trace(0).axis == shape(0).rank() - 2,
                   {Trace::present, output_shape().rank() - 2, trace(0).inner});
  }

  [[nodiscard]] Outcome through_gather() const {
    const int listed = operation_->kind_as_Gather()->axis();
    const int axis = listed < 0 ? listed + shape(0).rank() : listed;
    if (trace(0).state == Trace::absent) return Trace{Trace::present, axis + trace(1).axis, trace(1).inner};
    Trace table = trace(0);
    if (trace(1).state != Trace::absent || table.axis == axis) return std::nullopt;
    if (table.axis > axis) table.axis += shape(1).rank() - 1;
    return table;
  }

  [[nodiscard]] Outcome through_reshape() const {
    const Trace x = trace(0);
    if (x.state != Trace::present) {
      // Its shape must not vary with the followed axis either.
      for (const schema::Extent* extent : *operation_->kind_as_Reshape()->shape()) {
        if (extent->input() < 0 || trace(extent->input()).state != Trace::present) continue;
        const int axis = extent->axis() < 0 ? extent->axis() + shape(extent->input()).rank() : extent->axis();
        if (axis == trace(extent->input()).axis) return std::nullopt;
      }
      return x;
    }
    const Index stride = x.inner * shape(0).stride(x.axis);
    const Shape& result = output_shape();
    for (int axis = 0; axis < result.rank(); ++axis) {
      if (stride % result.stride(axis) == 0 && result.stride(axis - 1) % (stride * length_) == 0) {
        return keep_if(varies(axis), {Trace::present, axis, stride / result.stride(axis)});
      }
    }
    return std::nullopt;
  }

  // Whether a reshape lets `axis` shrink with the followed axis, rather than matching it by chance.
  [[nodiscard]] bool varies(int axis) const {
    const schema::Extent& extent = *operation_->kind_as_Reshape()->shape()->Get(axis);
    if (extent.input() < 0) return extent.size() == -1;
    const Trace other = trace(extent.input());
    return other.state == Trace::present &&
           (extent.axis() == other.axis || extent.axis() == other.axis - shape(extent.input()).rank());
  }

  [[nodiscard]] Outcome through_recurrent() const {
    const Trace x = trace(0);
    const auto absent_or = [&](std::size_t input, const Trace& expected) {
      return input >= input_count() || operation_->inputs()->Get(input) < 0 || trace(input) == expected;
    };
    const bool inputs_fit = absent_or(1, {}) && absent_or(2, {}) && absent_or(3, {}) && absent_or(4, x) &&
                            absent_or(5, in_time_ ? Trace{} : x) && absent_or(6, in_time_ ? Trace{} : x);
    if (!in_time_) return keep_if(inputs_fit && x.axis == 0, x);
    // The steps must be the chunk's steps in order, so the axis may be merged only with axes inside it.
    const bool runs_in_time = x.state == Trace::present && x.axis == 1 && shape(0)[1] == length_ * x.inner;
    return keep_if(inputs_fit && runs_in_time && !operation_->kind_as_Recurrent()->backward(), {Trace::summarised});
  }

  const schema::Graph& graph_;
  const Plan& plan_;
  bool in_time_;
  Index length_ = 0;
  std::vector<Trace> traces_;
  const schema::Operation* operation_ = nullptr;
};

}  // namespace

bool examples_are_independent(const schema::Graph& graph, const Plan& plan) {
  Tracer tracer(graph, plan, 0, std::vector<bool>(plan.inputs.size(), true));
  return tracer.find_obstacle() == nullptr &&
         std::all_of(graph.outputs()->begin(), graph.outputs()->end(),
                     [&](const schema::Port* output) { return tracer.leads(output->value()); });
}

std::vector<bool> sequence_inputs(const schema::Graph& graph) {
  std::vector<bool> feeds_steps(graph.value_count());
  for (std::size_t position = graph.operations()->size(); position-- > 0;) {
    const schema::Operation& operation = *graph.operations()->Get(position);
    const auto inputs = graph::span_of(operation.inputs());
    const bool recurrent = operation.kind_type() == Kind::Recurrent;
    if (!recurrent && !feeds_steps[operation.outputs()->Get(0)]) continue;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      constexpr std::size_t kMask = 4;
      if (inputs[i] >= 0 && (!recurrent || i == 0 || i == kMask)) feeds_steps[inputs[i]] = true;
    }
  }
  std::vector<bool> sequences;
  for (const schema::Port* input : *graph.inputs()) {
    sequences.push_back(feeds_steps[input->value()] && input->shape()->size() >= 2);
  }
  return sequences;
}

std::optional<std::string> obstacle_to_streaming(const schema::Graph& graph, const Plan& plan) {
  const schema::Operation* obstacle = Tracer(graph, plan, 1, sequence_inputs(graph)).find_obstacle();
  if (obstacle == nullptr) return std::nullopt;
  const schema::Recurrent* recurrent = obstacle->kind_as_Recurrent();
  return concat("layer ", quote(graph::text_of(obstacle->name())), " (", graph::kind_name(*obstacle), ") ",
                recurrent != nullptr && recurrent->backward() ? "runs backward" : "needs the whole sequence at once");
}

}  // namespace weightmap::executor
