// What the names of functions and modules mean in an expression.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "converter/src/frontends/keras/expressions/objects.h"

namespace weightmap::converter::lowering::expression {

struct Arguments {
  std::vector<Operand> positional;
  std::vector<std::pair<std::string_view, Operand>> keywords{};
};

/// Calls the function of a dotted name such as "K.sum", "tf.nn.relu" or "tanh". Nothing if there is no such function.
std::optional<Operand> call_function(Objects& objects, std::string_view path, const Arguments& arguments);

/// The functions whose names are most like that one.
std::vector<std::string> similar_functions(std::string_view path);

/// Such as "np.pi", "tf.newaxis" or "tf.float32". A dtype is its name.
std::optional<json::Value> module_constant(std::string_view path);

}  // namespace weightmap::converter::lowering::expression
