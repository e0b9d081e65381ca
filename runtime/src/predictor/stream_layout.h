// Which of a graph's inputs are fed in chunks, and what a stream must keep for them. Found by planning the graph for
// a long sequence, and following its steps.
#pragma once

#include <weightmap/model.h>

#include <string>
#include <vector>

#include "runtime/src/operations/independence.h"

namespace weightmap::executor {

struct StreamLayout {
  std::vector<bool> sequences;  ///< By input.
  StreamTrace trace{};
  Index period = 1;      ///< A chunk's steps must be a multiple of this.
  std::string misfit{};  ///< Why the graph cannot be planned for a sequence of another length, if so.
  std::size_t history_bytes = 0;

  [[nodiscard]] bool works() const { return misfit.empty() && trace.obstacle.empty(); }
};

class StreamSearch {
 public:
  /// Both must outlive this.
  StreamSearch(const Model& model, const schema::Graph& graph);

  /// The inputs that are sequences unless that fails. None if the graph has no memory of earlier steps.
  [[nodiscard]] const std::vector<bool>& likely_sequences() const { return likely_; }
  /// That of the input's axis 1: negative if it is open, and 0 if there is none.
  [[nodiscard]] Index declared_length(std::size_t input) const;

  // In `shapes`, axis 1 counts only where it is open and the input is no sequence.

  [[nodiscard]] StreamLayout layout_with(const std::vector<bool>& sequences, const std::vector<Shape>& shapes) const;
  /// The best choice of sequences, or else one that shows why none works.
  [[nodiscard]] StreamLayout best_layout(const std::vector<Shape>& shapes) const;
  /// The inputs that are no sequences in `layout`, though a user could take them for some and cut them up.
  [[nodiscard]] std::vector<std::size_t> lookalikes(const StreamLayout& layout, const std::vector<Shape>& shapes) const;

 private:
  [[nodiscard]] StreamLayout trial(const std::vector<bool>& sequences, std::vector<Shape> shapes, Index period) const;
  [[nodiscard]] std::vector<std::vector<bool>> other_choices() const;

  const Model& model_;
  const schema::Graph& graph_;
  std::vector<InputReach> reach_;
  bool recurrent_ = false;
  /// The longest declared length of the inputs that are remembered, or -1 if one is open.
  Index main_length_ = 0;
  std::vector<bool> likely_;
  /// Inputs that look alike, and so are sequences either all or none.
  std::vector<std::vector<std::size_t>> groups_;
};

}  // namespace weightmap::executor
