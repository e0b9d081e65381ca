#include "converter/src/pipeline/command_text.h"

#include <array>
#include <charconv>

#include "converter/src/graph/option_text.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter {
namespace {

// With every digit that it takes to read the same number back.
std::string number_word(double value) {
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr};
}

}  // namespace

std::string options_text(const lowering::tf::GraphOptions& options) {
  std::string text;
  const auto add = [&](std::string_view option, std::string_view value) {
    text += concat(text.empty() ? "" : " ", lowering::shell_option(option, value));
  };
  if (!options.signature.empty()) add("--signature", options.signature);
  for (const std::string& node : options.input_nodes) add("--input-node", node);
  for (const std::string& node : options.output_nodes) add("--output-node", node);
  for (const auto& [node, value] : options.fix) add("--fix", concat(node, '=', number_word(value)));
  return text;
}

std::string convert_command_text(const std::filesystem::path& source, std::string_view options) {
  const std::string& path = source.native();
  return concat("weightmap convert ", lowering::shell_word(path.starts_with('-') ? "./" + path : path), " ", options);
}

}  // namespace weightmap::converter
