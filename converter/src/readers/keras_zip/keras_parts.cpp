#include "converter/src/readers/keras_zip/keras_parts.h"

#include "converter/src/io/json/json.h"
#include "converter/src/readers/hdf5/layouts.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter {

Source assemble_keras(hdf5::Tree weights, std::string_view config, std::string_view metadata, std::string_view label) {
  // A folder may also hold a `to_json()` file and legacy weights under the same names.
  Source source = hdf5::has_layer_groups(weights) ? hdf5::read_layer_groups(std::move(weights))
                                                  : hdf5::read_variable_groups(std::move(weights));
  source.kind = "keras-zip";
  if (!metadata.empty()) {
    source.keras_version = json::parse(metadata, concat(label, ": ", kKerasMetadataName))["keras_version"].text();
  }
  source.config = KerasConfig{json::to_utf8(config), source.keras_version, source.backend};
  return source;
}

}  // namespace weightmap::converter
