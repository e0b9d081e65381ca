// What `--define` says of a model's Lambdas, custom classes and custom activations.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "converter/src/frontends/keras/config/class_table.h"

namespace weightmap::converter::lowering::expression {
struct Program;
}

namespace weightmap::converter::keras {

struct Definition {
  std::string name;
  std::string class_name;  ///< The built-in class to treat it as, if the definition is no more than that.
  std::shared_ptr<const lowering::expression::Program> program;
};

using Definitions = std::map<std::string, std::shared_ptr<const Definition>, std::less<>>;

/// The name of a saved activation, be it a string, a serialised function or a layer.
std::string_view activation_name(const json::Value& saved);

/// Finds the definitions for the entries of one config, and records in the architecture which have matched.
class DefinitionMatcher {
 public:
  DefinitionMatcher(const Definitions& definitions, const json::Value& model, Architecture& architecture);

  /// For a layer that has its name and class. `path` is such as "encoder/dense", and empty for the model itself.
  /// The most particular definition counts: by path, by name, by registered class, by class.
  void define_layer(Layer& layer, const json::Value& entry, std::string_view path);
  /// Makes each activation in `layer.options` that has a definition the name of that definition.
  void define_activations(Layer& layer);

 private:
  void note_layer_names(const json::Value& value);
  std::shared_ptr<const Definition> match(std::string_view name, bool as_class);

  const Definitions& definitions_;
  Architecture& architecture_;
  std::set<std::string_view> layer_names_;  ///< Those that are defined, and so stand for no class or activation.
};

/// The error for the first definition that matches nothing in the architecture, or "" if all match.
std::string unmatched_definition(const Definitions& definitions, const Architecture& architecture);

}  // namespace weightmap::converter::keras
