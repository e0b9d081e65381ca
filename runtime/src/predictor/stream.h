// What a streaming predictor requires of its graph and of each chunk.
#pragma once

#include <weightmap/array.h>

#include <span>
#include <vector>

#include "runtime/src/predictor/stream_layout.h"

namespace weightmap::executor {

class Stream {
 public:
  /// The model and the graph must outlive this. Throws if the graph is seen not to stream; where that depends on
  /// shapes that it leaves open, the first chunk does.
  Stream(const Model& model, const schema::Graph& graph, std::size_t max_history_bytes);

  /// Until the first chunk has settled it, that is any input with an axis 1.
  [[nodiscard]] bool may_be_sequence(std::size_t input) const;
  /// Throws unless a chunk of these shapes gives its part of what the whole gives.
  const Histories& histories_for(const std::vector<Shape>& shapes);

  /// A held input looks like a sequence, but the graph needs all of it at once. To be sure that it does not come in
  /// chunks, each run must have the same. The states, one for each, remember it.
  [[nodiscard]] std::size_t held_count() const { return held_.size(); }
  void check_held_inputs(std::span<const ArrayView> inputs, std::span<CarriedState> states) const;

 private:
  [[nodiscard]] bool is_settled() const { return !layout_.sequences.empty(); }
  [[nodiscard]] std::vector<Shape> apart_from_steps(std::vector<Shape> shapes) const;
  void trace(std::vector<Shape> shapes, bool from_caller);
  [[nodiscard]] std::string input_name(std::size_t input) const;
  template <typename... Parts>
  [[noreturn]] void refuse(Fault fault, const Parts&... parts) const;

  const Model& model_;
  const schema::Graph& graph_;
  std::size_t max_history_bytes_;
  StreamSearch search_;
  StreamLayout layout_;
  std::vector<Shape> traced_shapes_;  // What `layout_` holds for, apart from steps.
  std::vector<std::size_t> held_;
};

}  // namespace weightmap::executor
