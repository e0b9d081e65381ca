// What reading a config needs to know of Keras's own classes. The rows are in layers/, beside each class's lowering.
#pragma once

#include <string_view>

#include "converter/src/frontends/keras/config/weight_list.h"

namespace weightmap::converter::keras {

/// Rewrites the options of an older release as Keras 3 spells them. It may change the layer's class.
using UpgradeOptions = void (*)(Layer&, const Release&);

/// Writes an option that Keras did not save into `Layer::options`, if the shapes of one call prove its value.
using RecoverOptions = void (*)(Layer&, const RecordedShape& input, const RecordedShape& result);

/// One class. `LayerClass` in layers/layer_classes.h explains the fields.
struct ClassDescription {
  std::string_view name;
  ListWeights weights = no_weights;
  Holds holds = Holds::nothing;
  std::string_view telltale_option{};
  UpgradeOptions upgrade = nullptr;
  RecoverOptions recover = nullptr;
};

/// The class of that name or former name, or null if Keras has none.
using FindClass = const ClassDescription* (*)(std::string_view name);

/// What the entries of one config are read against.
struct ConfigDialect {
  const Release& release;
  FindClass find_class;
  bool in_full = false;  ///< This is the second reading of a deferred entry.
};

}  // namespace weightmap::converter::keras
