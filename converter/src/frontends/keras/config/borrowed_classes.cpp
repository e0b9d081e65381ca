#include "converter/src/frontends/keras/config/borrowed_classes.h"

#include <algorithm>

#include "converter/src/frontends/keras/config/words.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter::keras {
namespace {

/// HDF5 gives no module, but has the name under which a class was registered.
std::vector<std::string_view> possible_packages(const json::Value& entry) {
  const std::string_view name = entry["class_name"].text();
  if (const json::Value* module = entry.find("module")) {
    const std::vector<std::string_view> path = split(module->text(), '.');
    const bool in_applications =
        is_one_of(path.front(), {"keras", "tf_keras"}) && std::ranges::count(path, "applications") != 0;
    return {in_applications ? "applications" : path.front()};
  }
  if (name.starts_with("Addons>")) return {"tensorflow_addons"};
  if (name == "Custom>CustomScaleLayer") return {"applications"};
  if (name.find('>') != std::string_view::npos) return {};
  return {"applications", "keras_contrib"};
}

bool has_just_these_options(const json::Value& config, std::string_view options) {
  constexpr std::string_view kOfAnyLayer = "name trainable dtype batch_input_shape";
  const auto is_expected = [&](const json::Member& member) {
    return is_one_of(member.key, options) || is_one_of(member.key, kOfAnyLayer);
  };
  return config.is_object() && std::ranges::all_of(config.as_object(), is_expected) &&
         std::ranges::all_of(split(options, ' '), [&](std::string_view key) { return config.contains(key); });
}

}  // namespace

const ClassDescription* find_borrowed_class(const json::Value& entry, const ConfigDialect& dialect) {
  const std::string_view registered = entry["class_name"].text();
  const std::string_view name = registered.substr(registered.rfind('>') + 1);
  for (const std::string_view package : possible_packages(entry)) {
    const ClassDescription* description = dialect.find_class(concat(package, '.', name));
    if (description != nullptr && has_just_these_options(entry["config"], description->telltale_option)) {
      return description;
    }
  }
  return nullptr;
}

}  // namespace weightmap::converter::keras
