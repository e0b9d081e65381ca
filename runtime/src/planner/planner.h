// What an operation uses to check its inputs and to add its steps to a plan.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>

#include "runtime/src/base/message.h"
#include "runtime/src/graph/graph.h"
#include "runtime/src/planner/plan.h"
#include "runtime/src/planner/scratch_layout.h"

namespace weightmap::executor {

/// A `kernels::Epilogue` whose arrays have no addresses yet.
struct Fusion {
  Buffer bias{};
  Buffer scale{};
  Buffer shift{};
  Buffer residual{};
  std::optional<kernels::Activation> activation;

  [[nodiscard]] std::array<Buffer, 4> buffers() const { return {bias, scale, shift, residual}; }
  [[nodiscard]] kernels::Epilogue resolve(const StepContext& context) const;
};

class Planner;

struct Work {
  Cost cost = 0;
  double multiply_adds = 0;
};

/// A batch of matrices that can be made a few rows at a time, as the scores of attention can.
struct MatrixRows {
  /// Works on this thread. `values` holds just those rows of that matrix.
  using Stage = std::function<void(const StepContext&, Index matrix, Range rows, float* values)>;

  Stage compute;
  std::vector<Stage> stages;  ///< Each changes the rows in place.
};

/// Gets some rows of a value, and where its row 0 would be. It may use the first `kProductWorkspaceSize` of the
/// workspace.
using BandReader = std::function<void(Range rows, const float* values)>;

/// A step that is added only once its result is needed, so that the operations after it can fuse into its epilogue.
struct Producer {
  std::vector<Buffer> reads;
  Work work;
  Fusion fusion;
  std::function<void(const StepContext&, const kernels::Epilogue&, float* output)> run;
  /// Optional: computes some columns of some rows on this thread, and stores them without gaps. `output` is where
  /// row 0 would be. There must be no residual unless the columns are all.
  std::function<void(const StepContext&, const kernels::Epilogue&, float* output, Range rows, Range columns)> run_part;
  /// Optional: computes all rows, a band at a time in each thread's workspace, and passes each band to the reader.
  std::function<void(const StepContext&, const kernels::Epilogue&, const BandReader&)> run_bands;
  std::string label;
  std::uint32_t operation = 0;
  /// If set, later operations join as stages, which `run` applies too, and there is no epilogue.
  std::shared_ptr<MatrixRows> matrices;
};

/// A step whose parts run in order, and must not throw.
struct SerialStep {
  std::vector<Buffer> read;
  std::vector<Buffer> written;
  Work work;
  Index parts = 0;
  std::function<void(const StepContext&, Index part)> run_part;
};

/// Constant padding that is deferred, since a convolution can take it over.
struct DeferredPad {
  PlannedValue source;  ///< It has no buffer yet if it is a `Producer`'s result.
  Shape before;
  Shape after;
  float fill = 0;
  /// Adds the step that pads, for a reader that cannot take it over.
  PlannedValue (*apply)(Planner&, const DeferredPad&) = nullptr;
};

inline constexpr std::size_t kMostChannelParts = 64;
using JoinParts = PlannedValue (*)(Planner&, std::span<const PlannedValue> parts, const Shape& shape);

class Planner {
 public:
  /// `model` may be null if the graph has no constants.
  Planner(const Model* model, const schema::Graph& graph, bool streaming, const Staging& staging, Histories histories);
  /// Calls `plan_operation` for each operation in turn.
  Plan plan(std::span<const Shape> input_shapes, void (*plan_operation)(Planner&)) &&;

  // The rest concerns the operation that is being planned. `position` counts its inputs.

  [[nodiscard]] const schema::Operation& operation() const { return *graph_.operations()->Get(current_); }
  [[nodiscard]] std::size_t input_count() const { return operation().inputs()->size(); }
  [[nodiscard]] std::size_t output_count() const { return operation().outputs()->size(); }
  /// False if only the shapes of this operation's outputs matter. It is then checked, but adds no step.
  [[nodiscard]] bool needs_data() const { return !in_operation_ || needs_data_[current_]; }
  [[nodiscard]] bool has_input(std::size_t position) const;
  [[nodiscard]] const Shape& shape(std::size_t position) const { return slot(position).value.shape; }
  [[nodiscard]] bool is_int(std::size_t position) const { return slot(position).value.dtype == DType::i32; }

  [[nodiscard]] Handles handles(std::size_t position) const { return slot(position).value.handles; }
  /// Whether it lies in the mapping.
  [[nodiscard]] bool is_constant(std::size_t position) const {
    return plan_.buffers[static_cast<std::size_t>(slot(position).value.buffer)] != nullptr;
  }

  /// Of any type, handles included, for an operation that only moves cells or knows what they stand for.
  PlannedValue cells(std::size_t position) { return materialize(slot(position)); }
  /// Numbers as they are stored, so perhaps in 16 or 8 bits. Longs become ints.
  PlannedValue stored(std::size_t position);
  /// f32 or i32.
  PlannedValue value(std::size_t position);
  PlannedValue floats(std::size_t position);
  /// Any float type.
  PlannedValue weights(std::size_t position);
  /// The buffer of an optional float input, which must have the given shape.
  Buffer optional_floats(std::size_t position, const Shape& expected, std::string_view what);
  /// The elements of a planned input, which must have `count` of them.
  [[nodiscard]] std::span<const Index> planned(std::size_t position, Index count) const;

  /// A value in f32 or i32, which takes a step if it is stored otherwise.
  PlannedValue widened(const PlannedValue& value);
  /// The elements of a value from `offset` on, if they can be read where they lie.
  std::optional<PlannedValue> view(const PlannedValue& value, Index offset, const Shape& shape);

  /// The deferred operation behind an input, if no one else needs its result.
  Producer* producer(std::size_t position);
  /// The same, for one that has `matrices`.
  Producer* matrix_producer(std::size_t position);
  /// Makes this operation's output the result of either producer, which the caller has extended.
  void fuse_into(std::size_t position) { fuse_into(position, shape(position)); }
  void fuse_into(std::size_t position, const Shape& shape);
  /// The floats that an input consists of, joined along the last axis. There are several if that joining is deferred.
  std::vector<PlannedValue> channel_parts(std::size_t position);
  /// The deferred padding behind an input, if any.
  [[nodiscard]] const DeferredPad* padding(std::size_t position) const {
    return needs_data() ? slot(position).padding.get() : nullptr;
  }
  /// The value inside that padding.
  PlannedValue padded_value(std::size_t position);
  /// Hands over the deferred operation behind an input or inside its padding, if no one else needs its result and it
  /// is `wanted`.
  std::unique_ptr<Producer> take_producer(std::size_t position, const std::function<bool(const Producer&)>& wanted);

  /// Scratch memory for a value.
  PlannedValue temporary(const Shape& shape, DType dtype = DType::f32, Handles handles = Handles::none);
  /// The same, as this operation's first output.
  PlannedValue output(const Shape& shape, DType dtype = DType::f32, Handles handles = Handles::none);
  /// Does nothing for an output that the graph leaves out.
  void set_output(const PlannedValue& value, std::size_t position = 0);
  void set_output(const Shape& shape, Producer producer);
  /// `padding.source` is taken from the first input.
  void set_output(const Shape& shape, DeferredPad padding);
  /// Defers joining `parts` along their last axis. `join` adds the steps for a reader that cannot take them apart.
  void set_output(const Shape& shape, std::vector<PlannedValue> parts, JoinParts join);
  /// An int vector that later operations can read while they are planned. It takes a step only if one reads it as data.
  void set_planned_output(std::vector<Index> elements);

  /// `buffers` must list all that the step reads or writes; `result` is what a profile shows.
  void add_step(std::span<const Buffer> buffers, const PlannedValue& result, Work work,
                std::function<void(const StepContext&)> run);
  void add_step(std::initializer_list<Buffer> buffers, const PlannedValue& result, Work work,
                std::function<void(const StepContext&)> run) {
    add_step(std::span(buffers.begin(), buffers.size()), result, work, std::move(run));
  }
  /// Adds a step that may run beside another, since it cannot keep several threads busy. If an earlier one is still
  /// alone, and nothing has used its `written` buffers, that one moves here and both run at once.
  void add_serial_step(SerialStep step, const PlannedValue& result);
  /// Says that a step keeps something of its own, so that two runs of the plan must not overlap.
  void forbid_overlapping_runs() { plan_.runs_may_overlap = false; }
  /// Names the next step in a profile, in place of the operation's kind.
  void label_next_step(std::string label) { next_label_ = std::move(label); }

  /// A position in `StepContext::states`.
  std::size_t add_state() { return plan_.state_count++; }
  /// That position and the first value of each slot of `ReadState`.
  std::map<std::int32_t, std::pair<std::size_t, PlannedValue>>& state_slots() { return state_slots_; }
  [[nodiscard]] bool streaming() const { return streaming_; }
  /// Null unless the operation keeps one.
  [[nodiscard]] const History* history() const;
  /// What `with_history` has made so far, by the value, the cells and the bits of the fill.
  std::map<std::array<Index, 3>, PlannedValue>& joined_histories() { return joined_histories_; }
  /// For an operation that `schema::measures_rows`: its position among those, and its longest row.
  std::pair<std::size_t, Index> next_measured();

  /// Turns a possibly negative axis into a position.
  [[nodiscard]] int axis(Index axis, int rank) const;
  /// The product of two lengths.
  [[nodiscard]] Index times(Index a, Index b) const;
  /// Refuses a shape that is empty or too large to count.
  void check_size(const Shape& shape) const;
  void require_shape(const Shape& found, const Shape& expected, std::string_view what) const;
  void require_rank(const Shape& found, int lowest, int highest, std::string_view what) const;

  template <typename... Parts>
  void require(bool condition, const Parts&... parts) const {
    if (!condition) reject(concat(parts...));
  }
  [[noreturn]] void reject(const std::string& problem) const;

 private:
  struct Slot {
    PlannedValue value;
    std::uint32_t readers = 0;           ///< Of its data.
    std::unique_ptr<Producer> producer;  ///< Of the padding's source, if there is padding.
    std::unique_ptr<DeferredPad> padding;
    std::vector<PlannedValue> parts;
    JoinParts join = nullptr;
    std::vector<Index> planned;  ///< Its elements, if it comes from `Lengths`.
  };

  Slot& slot(std::size_t position) { return slots_[operation().inputs()->Get(position)]; }
  [[nodiscard]] const Slot& slot(std::size_t position) const { return slots_[operation().inputs()->Get(position)]; }
  Slot& output_slot() { return slots_[operation().outputs()->Get(0)]; }
  void count_readers();
  Buffer add_buffer(const void* address, std::size_t scratch_bytes);
  Buffer add_quantized(const kernels::QuantizedMatrix& matrix);
  void bind_constants();
  void add_producer_step(Slot& slot);
  const PlannedValue& materialize(Slot& slot);
  PlannedValue lengths_as_data(const std::vector<Index>& elements);
  PlannedValue narrowed(const PlannedValue& longs);
  void bind_input(const schema::Port& port, const Shape& shape);
  void bind_outputs();
  void observe_outputs();
  void touch(Buffer buffer);
  void place_buffers();

  const Model* model_;
  const schema::Graph& graph_;
  bool streaming_;
  Staging staging_;
  std::size_t measured_count_ = 0;
  Histories histories_;
  Plan plan_;
  std::vector<Slot> slots_;
  std::vector<bool> needs_data_;  // By operation.
  std::map<std::int32_t, std::pair<std::size_t, PlannedValue>> state_slots_;
  std::map<std::array<Index, 3>, PlannedValue> joined_histories_;
  std::vector<Lifetime> lifetimes_;  // By buffer; no bytes unless it is scratch.
  std::size_t total_bytes_ = 0;
  std::uint32_t current_ = 0;
  bool in_operation_ = false;
  std::string next_label_;
  std::optional<std::pair<std::size_t, SerialStep>> lone_serial_step_;  // With its position.
};

}  // namespace weightmap::executor
