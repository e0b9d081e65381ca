#include "converter/src/frontends/keras/expressions/read_definitions.h"

#include "converter/src/frontends/keras/config/words.h"
#include "converter/src/frontends/keras/expressions/parser.h"
#include "converter/src/frontends/keras/layers/layer_classes.h"

namespace weightmap::converter::keras {
namespace {

/// "Dense" for "tf.keras.layers.Dense", and "" for what is no built-in class.
std::string built_in_class(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('.') + 1);
  if (is_one_of(name, {"Functional", "Model"})) return "Functional";
  if (name == "Sequential") return std::string(name);
  const ClassDescription* description = lowering::find_layer_class(name);
  return description == nullptr ? "" : std::string(description->name);
}

}  // namespace

Definitions read_definitions(const std::map<std::string, std::string>& texts) {
  namespace expression = lowering::expression;
  Definitions definitions;
  for (const auto& [name, text] : texts) {
    if (name.empty()) fail(ErrorCode::invalid_argument, "--define: the name is empty");
    try {
      const auto program = std::make_shared<const expression::Program>(expression::parse(text));
      definitions[name] =
          std::make_shared<const Definition>(Definition{name, built_in_class(lone_name(*program)), program});
    } catch (const Error& error) {
      fail(ErrorCode::invalid_argument, "--define ", quote(name), ": ", error.what());
    }
  }
  return definitions;
}

}  // namespace weightmap::converter::keras
