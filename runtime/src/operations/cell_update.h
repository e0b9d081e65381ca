// The arithmetic of one step of an RNN's cell, once its matrix products are done.
#pragma once

#include "runtime/src/operations/recurrence.h"

namespace weightmap::executor {

/// Updates `count` neighbouring units of one example. Each pointer is to the first of those units, and in `gates`,
/// `recurrent` and `peepholes` a unit's next block is `Recurrence::units` further on. A softmax needs all the units.
struct CellUpdate {
  const StepContext& context;
  const Recurrence& plan;
  Index count;
  float* gates;  ///< Overwritten.
  /// The recurrent share, for a GRU that resets after it. For other cells `gates` includes that share.
  const float* recurrent = nullptr;
  const float* peepholes = nullptr;
  float* hidden = nullptr;
  float* cell = nullptr;

  /// For a GRU that resets first: activates both gates, and gives r * h. It comes before the candidate's product.
  void reset_hidden(float* result) const;
  void run() const;

 private:
  /// Blocks are numbered as `schema::Cell` lists them, whatever their stored order.
  [[nodiscard]] Index offset_of(int block) const;
  void run_lstm() const;
  void run_gru() const;
  void apply(const schema::Unary* function, const schema::Softmax* softmax, const float* values, float* result) const;
  void activate(const float* values, float* result) const;
  void activate_gate(float* gate) const;
  void add_peephole(Index row, float* gate) const;
};

}  // namespace weightmap::executor
