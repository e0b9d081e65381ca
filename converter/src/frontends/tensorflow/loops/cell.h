// Recognising the formula of an LSTM, a GRU or a simple RNN, whoever wrote it.
#pragma once

#include <optional>

#include "converter/src/frontends/tensorflow/loops/columns.h"
#include "converter/src/operators/network.h"

namespace weightmap::converter::lowering::tf {

struct CellFormula {
  /// Its weights and functions. How it goes through a sequence is not the cell's matter.
  Recurrence recurrence;
  Columns input;
  /// For an LSTM, what the formula has as c before the step and after it.
  std::optional<ColumnPair> cell_state{};
};

/// The cell that computes `new_h` from `old_h`, if one does exactly that.
std::optional<CellFormula> match_cell(const Columns& old_h, const Columns& new_h);

}  // namespace weightmap::converter::lowering::tf
