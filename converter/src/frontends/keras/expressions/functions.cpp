#include "converter/src/frontends/keras/expressions/functions.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "converter/src/frontends/keras/calls/dialects.h"
#include "converter/src/frontends/keras/config/words.h"
#include "converter/src/frontends/keras/expressions/signatures.h"
#include "converter/src/frontends/keras/layers/activations.h"
#include "converter/src/graph/option_text.h"
#include "converter/src/operators/arithmetic.h"
#include "runtime/src/base/ascii.h"

namespace weightmap::converter::lowering::expression {
namespace {

using keras::is_one_of;

enum class Module { none, backend, tensorflow, operations, numpy, activations };

struct Qualified {
  Module module = Module::none;
  std::string_view name;
};

bool remove_any(std::string_view& text, std::initializer_list<std::string_view> prefixes) {
  const auto* found = std::ranges::find_if(prefixes, [&](std::string_view each) { return text.starts_with(each); });
  if (found != prefixes.end()) text.remove_prefix(found->size());
  return found != prefixes.end();
}

Qualified qualified(std::string_view path) {
  std::string_view name = path;
  remove_any(name, {"tf.keras.", "tensorflow.keras.", "tensorflow.python.keras.", "tf_keras.", "keras."});
  // Multi-backend Keras let its TensorFlow be imported from the backend.
  if (remove_any(name, {"K.tf.", "backend.tf.", "ktf."})) return {Module::tensorflow, name};
  if (remove_any(name, {"K.", "backend."})) return {Module::backend, name};
  if (remove_any(name, {"activations."})) return {Module::activations, name};
  if (remove_any(name, {"ops.nn.", "ops.numpy.", "ops.linalg.", "ops.image.", "ops."})) {
    return {Module::operations, name};
  }
  if (remove_any(name, {"np.linalg.", "np.", "numpy.linalg.", "numpy.", "math."})) return {Module::numpy, name};
  if (remove_any(name, {"tf.", "tensorflow."})) return {Module::tensorflow, name};
  return {Module::none, path};
}

/// The functions that give a value of Python's and no tensor.
std::optional<Operand> python_function(Objects& objects, std::string_view name, const std::vector<Operand>& given) {
  if (given.empty()) {
    if (name == "epsilon") return objects.constant(1e-7);
    if (name == "floatx") return objects.constant("float32");
    if (name == "learning_phase") return objects.constant(0);
    return std::nullopt;
  }
  if (given.size() > 1) return std::nullopt;
  const Operand& x = given.front();
  if (name == "int_shape") return objects.shape(objects.value(x));
  if (name == "ndim" || name == "rank") return objects.constant(objects.value(x).rank());
  if (name == "dtype") return objects.constant(dtype_name(objects.value(x).dtype));
  if (name == "len" && is_list(x)) return objects.constant(x.elements().size());
  if (is_one_of(name, "list tuple") && is_list(x)) return x;
  if (is_one_of(name, "float float32 float64")) {
    return is_constant(x) && x.json().is_number() ? objects.constant(x.json().as_number())
                                                  : objects.tensor(as_float(objects.value(x)));
  }
  if (name != "int") return std::nullopt;
  if (is_tensor(x)) return objects.tensor(cast(x.tensor->value, DType::i32));
  return objects.constant(json::Value(std::trunc(x.json().as_number())).as_integer());
}

/// Python has `sum`, `min` and `max` too, with other arguments than Keras's.
std::optional<Operand> python_builtin(Objects& objects, std::string_view name, const Arguments& arguments) {
  const std::vector<Operand>& given = arguments.positional;
  if (given.empty() || !arguments.keywords.empty()) return std::nullopt;
  if (name == "len" && is_tensor(given[0]))
    return objects.item(objects.shape(given[0].tensor->value), objects.constant(0));
  if (name == "sum" && given.size() == 1 && given[0].kind == Operand::Kind::list) {
    return call_function(objects, "tf.add_n", arguments);
  }
  if (!is_one_of(name, "min max") || (given.size() == 1 && given[0].kind != Operand::Kind::list)) return std::nullopt;
  if (std::ranges::all_of(given, is_number)) return call_function(objects, name, {{objects.list(given)}});
  refuse("it is unclear what ", name, "() compares; write ", name, "(x, axis=...) or ", name, "imum(a, b)");
}

std::string without_case(std::string_view name) {
  std::string letters;
  for (const char letter : name) {
    if (letter != '_') letters += ascii_lower(letter);
  }
  return letters;
}

struct Callee {
  const NamedAdapter* adapter = nullptr;
  const Signature* signature = nullptr;
};

const NamedAdapter* row_of(Dialect dialect, std::string_view name) {
  const auto found = std::ranges::find(dialect, name, &NamedAdapter::name);
  return found == dialect.end() ? nullptr : &*found;
}

Callee keras_operation(std::string_view name) {
  if (is_one_of(name, "shape arange zeros ones")) return {row_of(keras_backend_functions(), name)};  // Never saved.
  const Signature* signature = find_operation_signature(name);
  const std::string key = without_case(signature != nullptr && !signature->row.empty() ? signature->row : name);
  const Dialect dialect = keras_operations();
  const auto found = std::ranges::find(dialect, key, [](const NamedAdapter& row) { return without_case(row.name); });
  return {found == dialect.end() ? nullptr : &*found, signature};
}

Callee tensorflow_function(std::string_view name) {
  if (name == "einsum") return {keras_operation(name).adapter, find_operation_signature(name)};
  std::string_view plain = name;
  const bool first_version = remove_any(plain, {"compat.v1."});
  remove_any(plain, {"compat.v2."});
  remove_any(plain, {"math.", "nn.", "linalg."});
  const Signature* signature = find_tensorflow_signature(first_version && plain == "image.resize" ? name : plain);
  if (signature != nullptr && !signature->row.empty()) {
    const NamedAdapter* node = row_of(tensorflow_nodes(), signature->row);
    return {node != nullptr ? node : row_of(tensorflow_functions(), signature->row), signature};
  }
  const NamedAdapter* own = first_version ? row_of(tensorflow_functions(), name) : nullptr;
  return {own != nullptr ? own : row_of(tensorflow_functions(), plain), signature};
}

Callee find_callee(const Qualified& function) {
  if (function.module == Module::tensorflow) return tensorflow_function(function.name);
  if (function.module == Module::operations || function.module == Module::numpy) return keras_operation(function.name);
  const Callee own{row_of(keras_backend_functions(), function.name)};
  if (own.adapter != nullptr || function.module == Module::backend) return own;
  const Callee other = tensorflow_function(function.name);
  return other.adapter != nullptr ? other : keras_operation(function.name);
}

void refuse_changed_function(Objects& objects, std::string_view name, const Arguments& arguments) {
  const bool by_vector =
      name == "where" && !arguments.positional.empty() && objects.value(arguments.positional.front()).rank() == 1;
  if ((name == "image.resize" || by_vector) && objects.context.quirks.has(quirk::may_run_on_tensorflow1)) {
    refuse("TensorFlow 1 and 2 differ about tf.", name, "; write tf.compat.v1.", name, " or tf.compat.v2.", name);
  }
}

/// NumPy and `math` give numbers, which may go where no tensor can.
Operand as_python_number(Objects& objects, const Value& scalar) {
  const double number = objects.context.graph.read(scalar).front();
  if (scalar.dtype == DType::boolean) return objects.constant(number != 0);
  return is_integer(scalar.dtype) ? objects.constant(json::Value(number).as_integer()) : objects.constant(number);
}

}  // namespace

std::optional<Operand> call_function(Objects& objects, std::string_view path, const Arguments& arguments) {
  const Qualified function = qualified(path);
  const auto [module, name] = function;
  const std::vector<Operand>& given = arguments.positional;
  if (module == Module::none) {
    if (auto result = python_builtin(objects, name, arguments)) return result;
  }
  if (arguments.keywords.empty()) {
    if (auto result = python_function(objects, name, given)) return result;
    if (given.size() == 1 && (module == Module::none || module == Module::activations)) {
      if (const auto activation = find_activation(name, objects.context.quirks)) {
        return objects.tensor(activation->apply(as_float(objects.value(given.front()))));
      }
    }
  }
  const Callee callee = find_callee(function);
  if (callee.adapter == nullptr) return std::nullopt;
  if (module == Module::tensorflow) refuse_changed_function(objects, name, arguments);

  OperatorCall call(objects.context.graph, objects.context.quirks, as_saved(objects, callee.signature, arguments));
  call.arguments.ignore("name");
  const KerasTensors results = callee.adapter->lower(call);
  call.arguments.refuse_unread();
  std::vector<Operand> operands;
  for (const KerasTensor& each : results) {
    operands.push_back(each.same_as != nullptr ? Operand::of(*each.same_as) : objects.tensor(each.value));
  }
  if (operands.size() != 1 || name.ends_with("split") || name.ends_with("unstack")) {
    return objects.list(std::move(operands));
  }
  const Value& result = results.front().value;
  const bool gives_numbers = module == Module::none || module == Module::numpy;
  if (gives_numbers && result.rank() == 0 && result.constant && std::ranges::all_of(given, is_constant)) {
    return as_python_number(objects, result);
  }
  return operands.front();
}

std::vector<std::string> similar_functions(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('.') + 1);
  std::vector<std::string> names;
  for (const NamedAdapter& row : keras_backend_functions()) names.push_back(concat("K.", row.name));
  for (const NamedAdapter& row : tensorflow_functions()) {
    if (row.name.find('.') == std::string_view::npos) names.push_back(concat("tf.", row.name));
  }
  return nearest_names(concat(qualified(path).module == Module::tensorflow ? "tf." : "K.", name), names, 3);
}

std::optional<json::Value> module_constant(std::string_view path) {
  auto [module, name] = qualified(path);
  if (name == "pi") return std::numbers::pi;
  if (name == "inf") return kInfinity;
  if (name == "float" || name == "int") return concat(name, "32");
  if (find_dtype(name)) return name;
  if (module == Module::none) return std::nullopt;
  if (name == "e") return std::numbers::e;
  if (name == "newaxis") return json::Value();
  if (remove_any(name, {"dtypes."}) && find_dtype(name)) return name;
  if (!remove_any(name, {"image.ResizeMethod."})) return std::nullopt;
  return name == "NEAREST_NEIGHBOR" ? "nearest" : without_case(name);
}

}  // namespace weightmap::converter::lowering::expression
