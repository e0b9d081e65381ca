#include <set>

#include "converter/src/frontends/keras/calls/dialects.h"
#include "converter/src/frontends/keras/config/normalise.h"
#include "converter/src/frontends/keras/layers/layer_classes.h"
#include "converter/src/readers/detect.h"
#include "tests/support/catch.h"
#include "tests/support/files.h"

namespace weightmap::converter::lowering {
namespace {

/// The classes of the operations in those fixtures of Keras 3 whose outputs are compared.
std::set<std::string, std::less<>> operations_in_fixtures() {
  std::set<std::string, std::less<>> names;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(test::fixture("layers"))) {
    std::filesystem::path path = entry.path();
    const bool is_model = path.extension() == ".keras" || path.extension() == ".h5";
    if (!is_model || !path.parent_path().filename().string().starts_with("keras3")) continue;
    const keras::Architecture architecture = keras::normalise(open_source(path).config.value(), find_layer_class);
    if (!std::filesystem::exists(path.replace_extension(".npz"))) continue;
    for (const keras::Layer& layer : architecture.layers) {
      if (layer.kind == keras::Layer::Kind::operation) names.insert(layer.class_name);
    }
  }
  return names;
}

TEST_CASE("every operation of keras.ops that is lowered has a fixture") {
  const auto covered = operations_in_fixtures();
  std::string missing;
  for (const NamedAdapter& adapter : keras_operations()) {
    if (!covered.contains(adapter.name)) missing.append(adapter.name).append(" ");
  }
  INFO(missing);
  CHECK(missing.empty());
}

}  // namespace
}  // namespace weightmap::converter::lowering
