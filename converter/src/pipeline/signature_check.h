// A SavedModel from Keras describes its model twice: in a config, and as the graph of its serving signature.
#pragma once

#include <string>

#include "converter/src/frontends/keras/config/architecture.h"
#include "converter/src/frontends/tensorflow/graph_options.h"
#include "converter/src/frontends/tensorflow/program.h"

namespace weightmap::converter {

struct SignatureCheck {
  /// Not empty if the signature may compute something else than the Keras model.
  std::string warning;
  /// Not empty if the graph shows an option that Keras left out of the config, which is then not to be run.
  std::string omission;
  /// Runs the signature with its ports in Keras's order.
  lowering::tf::GraphOptions in_keras_order;
};

/// Also gives the model's ports the signature's names as aliases, if the signature only calls the model.
SignatureCheck check_signature(const lowering::tf::Program& program, keras::Architecture& architecture);

}  // namespace weightmap::converter
