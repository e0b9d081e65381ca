#pragma once

#include "converter/src/frontends/tensorflow/walks.h"

namespace weightmap::converter::lowering::tf {

/// The shape that the first MatMul, convolution or Reshape after an input asks of it, for files that do not say.
/// A mistake here cannot change a result: it makes the graph or an input be refused.
tensorflow::PartialShape shape_from_use(const Function& main, const Readers& readers, const Edge& input);

}  // namespace weightmap::converter::lowering::tf
