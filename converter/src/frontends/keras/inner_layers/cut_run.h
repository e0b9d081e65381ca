// The chosen inputs and outputs during one walk through a model.
#pragma once

#include <optional>
#include <vector>

#include "converter/src/frontends/keras/inner_layers/cut.h"
#include "converter/src/frontends/keras/inner_layers/fed_layer.h"
#include "converter/src/frontends/keras/refusal_log.h"

namespace weightmap::converter::lowering {

/// For each of `Selection::inputs`, what `declare_fed_layer` takes.
using FedOutlines = std::vector<std::optional<TensorOutline>>;

/// A result that no output needs is a stand-in, so that a nested model can still be given all of its inputs.
class CutRun {
 public:
  CutRun(ModelContext& context, const keras::Selection& selection) : context_(context), selection_(selection) {}

  /// Declares the fed layers as the graph's first inputs. Returns null if nothing is chosen.
  const keras::Cut* start(const FedOutlines& outlines, DoubtfulMasks& doubts);
  /// After a call was lowered or skipped: puts in the results that are fed, and takes those that are outputs.
  void exchange(const keras::Cut::Step& step, Outcome& outcome);

  [[nodiscard]] bool has_outputs() const { return !selection_.outputs.empty(); }
  /// Throws `Blocked` if one was refused.
  KerasTensors declare_outputs();

  [[nodiscard]] bool is_left_out(const KerasTensor& tensor) const { return tensor.value.id == stand_in_.id; }
  /// Whether the call was not computed whole. Its last result then stands for all further ones.
  [[nodiscard]] bool is_partial(const KerasTensors& results) const {
    return !results.empty() && is_left_out(results.back());
  }
  /// Whether the config's record of an argument's shape still applies.
  [[nodiscard]] bool keeps_recorded_shape(const Operand& operand) const;

 private:
  ModelContext& context_;
  const keras::Selection& selection_;
  keras::Cut cut_;
  Value stand_in_;
  bool reshaped_ = false;  ///< An input was given a shape.
  KerasTensors fed_;
  std::vector<Outcome> fetched_;
};

}  // namespace weightmap::converter::lowering
