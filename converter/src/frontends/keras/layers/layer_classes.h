// The table of Keras's own layer classes. Each family's file ends with its rows, and a row is all there is to a class.
#pragma once

#include <string_view>
#include <vector>

#include "converter/src/frontends/keras/config/class_table.h"
#include "converter/src/frontends/keras/layers/layer_call.h"

namespace weightmap::converter::lowering {

using keras::Holds;
using keras::kAnyLength;
using keras::WeightList;

struct FormerName {
  std::string_view saved;
  std::string_view current;  ///< One of the row's `names`.
};

struct LayerClass {
  std::vector<std::string_view> names;  ///< As Keras 3 has them, where it has the class.
  keras::ListWeights weights = keras::no_weights;
  /// Null for a class whose weights convert but which cannot predict.
  KerasTensors (*lower)(LayerCall&) = nullptr;
  /// The releases in which the input's mask goes on to the result. In the others it ends, unless `lower` sets one.
  keras::Quirk keeps_mask = quirk::never;
  Holds holds = Holds::nothing;
  /// An option that the class always saves. People wrote layers of the same names before Keras had them, and HDF5
  /// does not say which module a class came from, so a layer without this option counts as custom.
  /// For a class from outside `keras.layers` it lists every option: see config/borrowed_classes.h.
  std::string_view telltale_option{};
  std::vector<FormerName> former_names{};
  keras::UpgradeOptions upgrade = nullptr;
  keras::RecoverOptions recover = nullptr;
};
using LayerClasses = std::vector<LayerClass>;

LayerClasses activation_classes();
LayerClasses application_classes();
LayerClasses attention_classes();
LayerClasses category_classes();
LayerClasses cell_classes();
LayerClasses convolution_classes();
LayerClasses core_classes();
LayerClasses group_normalization_classes();
LayerClasses hashing_classes();
LayerClasses image_classes();
LayerClasses locally_connected_classes();
LayerClasses merging_classes();
LayerClasses normalization_classes();
LayerClasses pooling_classes();
LayerClasses recurrent_classes();
LayerClasses reshaping_classes();
LayerClasses spectrogram_classes();
LayerClasses text_classes();
LayerClasses transposed_convolution_classes();
LayerClasses unsupported_classes();

/// A `keras::FindClass` over all families. If a name is listed twice it throws `std::logic_error`, for any argument.
const keras::ClassDescription* find_layer_class(std::string_view name);

/// Lowers a built-in layer by its row.
KerasTensors lower_layer(LayerCall& call);

}  // namespace weightmap::converter::lowering
