#include "converter/src/frontends/keras/config/config_file.h"

#include "converter/src/io/json/json.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter::keras {

std::optional<KerasConfig> config_from_json(std::string_view bytes, const std::filesystem::path& path) {
  std::string text = json::to_utf8(bytes);
  const std::size_t start = text.find_first_not_of(" \t\r\n");
  if (start == std::string::npos || (text[start] != '{' && text[start] != '"' && text[start] != '['))
    return std::nullopt;

  const std::string origin = printable(path.string());
  json::Value model = json::parse(text, origin);
  // `json.dump(model.to_json(), file)` saves the JSON inside a string.
  if (model.is_string()) {
    text = model.as_string();
    model = json::parse(text, origin);
  }
  // `json.dump(model.get_config(), file)` leaves out the class.
  if (!model.contains("class_name") && model["layers"].is_array()) {
    const char* const class_name = model.contains("input_layers") ? "Model" : "Sequential";
    json::Value config = std::move(model);
    model = json::Object{{"class_name", class_name}, {"config", std::move(config)}};
    text = json::write(model);
  }
  if (!model["class_name"].is_string() || !model.contains("config")) {
    fail(ErrorCode::invalid_argument, origin,
         ": this JSON is no Keras architecture: expected the 'class_name' and 'config' that to_json() writes");
  }
  return KerasConfig{std::move(text), std::string(model["keras_version"].text()), std::string(model["backend"].text())};
}

}  // namespace weightmap::converter::keras
