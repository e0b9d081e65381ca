// The errors of binding.
#pragma once

#include <string>

#include "converter/src/frontends/keras/config/architecture.h"
#include "converter/src/source/source.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter::keras {

/// The tensors contradict the config, whatever we may have misunderstood about it. No graph can save such a source.
class Contradiction : public Error {
 public:
  explicit Contradiction(const std::string& message) : Error(ErrorCode::damaged, message) {}
};

/// Such as "layer 'dense' (Dense)".
inline std::string label(const Layer& layer) {
  return concat("layer ", quote(layer.name), " (", printable(layer.saved_class_name), ")");
}

/// Such as "tensor 'dense/dense/kernel:0' of shape (3, 4)".
inline std::string label(const SourceTensor& tensor) {
  return concat("tensor ", quote(tensor.source_name), " of shape ", shape_text(tensor.shape));
}

inline std::string missing_text(const Layer& layer, const Weight& weight) {
  return concat("there is no tensor for the weight ", quote(weight.name), " of ", label(layer));
}

inline std::string misfit_text(const Layer& layer, const Weight& weight, const SourceTensor& tensor) {
  return concat(label(tensor), " is not the weight ", quote(weight.name),
                weight.shape ? " of shape " + shape_text(*weight.shape) : "", " that ", label(layer), " needs");
}

[[noreturn]] inline void fail_missing(const Layer& layer, const Weight& weight) {
  if (weight.may_be_absent) fail(ErrorCode::unsupported, missing_text(layer, weight));
  throw Contradiction(missing_text(layer, weight));
}

/// Runs `bind` on the layers inside a Pipeline or FeatureSpace. Its tensors have their names anyway, so a failure
/// costs only the prediction.
template <typename Bind>
void bind_inner_layers(Layer& layer, const Bind& bind) {
  if (!layer.graph || !layer.problem.empty()) return;
  try {
    bind();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::limit_exceeded) throw;
    layer.problem = error.what();
  }
}

[[noreturn]] inline void fail_left_over(const SourceTensor& tensor) {
  fail(ErrorCode::unsupported, label(tensor), " belongs to no weight of the architecture");
}

}  // namespace weightmap::converter::keras
