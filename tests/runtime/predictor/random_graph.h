// A graph that grows by random operations, along any of its axes.
#pragma once

#include <array>
#include <cstdint>
#include <random>
#include <vector>

#include "tests/support/graph_builder.h"

namespace weightmap::test {

class RandomGraph {
 public:
  // Lengths have common factors, so that axes can be taken for one another.
  static constexpr std::int64_t kBatch = 6;
  static constexpr std::int64_t kSteps = 12;

  /// Its inputs are one or two sequences, and a row of features for each example.
  explicit RandomGraph(std::uint32_t seed);

  /// Adds a few operations, the last of which becomes the output. False, and no change, if they do not fit.
  bool grow();
  /// `undo` goes back to here.
  void keep();
  void undo();

  Model model() { return graph_.model(); }
  [[nodiscard]] const std::vector<Lengths>& input_shapes() const { return input_shapes_; }
  /// From 0 up to `count`. The standard's distributions differ between libraries.
  int pick(std::int64_t count) { return static_cast<int>(random_() % count); }

 private:
  Lengths shape(int value);
  int rank(int value) { return static_cast<int>(shape(value).size()); }
  int any_axis(int x) { return pick(rank(x)); }
  int any_value() { return values_[pick(std::ssize(values_))]; }
  std::vector<int> any_order(int x);

  int operation(int x);
  int weighted(int x);
  int combined(int x);
  int conditioned(int x);
  int reduced(int x);
  int gathered(int x);
  int recurrent(int x);
  int windowed(int x);
  int padded(int x);
  int sliced(int x);
  int shifted(int x);
  int tiled(int x);
  int reshaped(int x, int like);
  int within_transposes(int x);
  int within_reshapes(int x);

  std::mt19937 random_;
  GraphBuilder graph_;
  std::vector<Lengths> input_shapes_;
  int features_ = -1;
  std::vector<int> values_;  // The sequences, and each output so far.
  std::vector<Lengths> shapes_;
  std::array<std::size_t, 2> kept_{};  // How many operations and `values_`.
};

}  // namespace weightmap::test
