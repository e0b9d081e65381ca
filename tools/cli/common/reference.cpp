#include "tools/cli/common/reference.h"

#include <weightmap/model.h>

#include "runtime/src/base/message.h"
#include "tools/cli/common/text.h"

namespace weightmap::cli {
namespace {

bool is_positional(const Option& option) { return !option.names.starts_with('-'); }
bool takes_value(const Option& option) { return !std::holds_alternative<bool*>(option.target); }

bool takes_path(const Option& option) {
  const std::string& name = option.value_name;
  return name.ends_with("FILE") || name.starts_with("OUT") || name == "FOLDER" || name == "SOURCE";
}

std::vector<std::string> flags_of(const Option& option) {
  const std::size_t comma = option.names.find(',');
  if (comma == std::string::npos) return {option.names};
  return {option.names.substr(0, comma), option.names.substr(comma + 1)};
}

std::string value_of(const Option& option) {
  return option.choices.empty() ? option.value_name : join(option.choices, "|");
}

std::string escaped(std::string_view text, std::string_view special) {
  std::string result;
  for (const char each : text)
    result += special.find(each) != std::string_view::npos ? concat('\\', each) : concat(each);
  return result;
}

// As one word of any of the three shells.
std::string shell_word(std::string_view text) {
  std::string word = "'";
  for (const char each : text) word += each == '\'' ? "'\\''" : concat(each);
  return word + '\'';
}

std::string roff(std::string_view text) { return concat("\\&", escaped(text, "-")); }

std::string bash_part(const std::string& command, const std::vector<Option>& options) {
  std::vector<std::string> words;
  std::string values;
  for (const Option& option : options) {
    const std::vector<std::string> own = is_positional(option) ? option.choices : flags_of(option);
    words.insert(words.end(), own.begin(), own.end());
    if (is_positional(option) || !takes_value(option)) continue;
    values += concat("        ", join(own, " | "), ") ",
                     takes_path(option)
                         ? ""
                         : concat("compopt +o default 2>/dev/null; words=", shell_word(join(option.choices, " ")), ' '),
                     ";;\n");
  }
  return concat("    ", command, ")\n      case $previous in\n", values,
                "        *) words=", shell_word(join(words, " ")), "; may_be_path=1 ;;\n      esac ;;\n");
}

std::string zsh_part(const std::string& command, const std::vector<Option>& options) {
  std::string text = concat("    ", command, ") _arguments");
  for (const Option& option : options) {
    const std::string action = !option.choices.empty() ? concat('(', join(option.choices, " "), ')')
                               : takes_path(option) || is_positional(option) ? "_files"
                                                                             : " ";
    const bool repeats = std::holds_alternative<std::vector<std::string>*>(option.target);
    if (is_positional(option)) {
      text += concat(" \\\n      ", shell_word(concat(repeats ? "*:" : ":", option.names, ':', action)));
      continue;
    }
    for (const std::string& flag : flags_of(option)) {
      text += concat(" \\\n      ", shell_word(concat(repeats ? "*" : "", flag, '[', escaped(option.help, "[]:"), ']',
                                                      takes_value(option) ? concat(":value:", action) : "")));
    }
  }
  return text + " ;;\n";
}

std::string fish_part(const std::string& command, const std::vector<Option>& options) {
  std::string text;
  for (const Option& option : options) {
    if (is_positional(option) && option.choices.empty()) continue;
    text += concat("complete -c weightmap -n '__fish_seen_subcommand_from ", command, '\'');
    for (const std::string& flag : is_positional(option) ? std::vector<std::string>() : flags_of(option)) {
      text += flag.starts_with("--") ? " -l " + flag.substr(2) : " -s " + flag.substr(1);
    }
    if (!is_positional(option) && takes_value(option)) text += takes_path(option) ? " -r" : " -x";
    if (!option.choices.empty()) text += " -a " + shell_word(join(option.choices, " "));
    text += concat(" -d ", shell_word(option.help), '\n');
  }
  return text;
}

std::string manual_part(const Command& command) {
  std::string text = concat(".SS weightmap ", command.name, '\n', roff(command.summary), ".\n");
  for (const Option& option : command.options) {
    const std::string value = takes_value(option) ? value_of(option) : "";
    text += concat(".TP\n\\fB", roff(join(flags_of(option), ", ")), "\\fR",
                   value.empty() ? "" : concat(" \\fI", roff(value), "\\fR"), '\n', roff(option.help), ".\n");
  }
  return text;
}

constexpr std::string_view kManualEnd = R"(.SH OPTIONS
Every command takes these.
.TP
.B \-\-json
Print the result, or the failure, as one JSON object.
.TP
.BR \-h ", " \-\-help
List the command's options.
.SH EXIT STATUS
0 for success; 1 for bad input, a failed check, or a failed read or write;
2 for wrong usage.
.SH ENVIRONMENT
.TP
.B WEIGHTMAP_MAX_ISA
With the value avx2, use no wider instructions.
.SH EXAMPLES
.nf
weightmap convert model.keras
weightmap predict model.wmap \-i x.npy \-\-expect y.npy
weightmap predict model.wmap \-i table.csv \-\-id name \-o scores.csv
.fi
.SH SEE ALSO
The manual in share/doc/weightmap, which starts at README.md.
)";

}  // namespace

std::string reference_part(const Command& command, std::string_view format) {
  if (format == "man") return manual_part(command);
  std::vector<Option> options = command.options;
  options.push_back({"--json", "Print the result as JSON", static_cast<bool*>(nullptr)});
  options.push_back({"--help", "List the options", static_cast<bool*>(nullptr)});
  return (format == "bash" ? bash_part : format == "zsh" ? zsh_part : fish_part)(command.name, options);
}

std::string whole_reference(const std::vector<Command>& commands, std::string_view parts, std::string_view format) {
  if (format == "man") {
    return concat(".TH WEIGHTMAP 1 \"\" \"weightmap ", version(), "\"\n.SH NAME\n",
                  "weightmap \\- convert Keras and TensorFlow models into containers, and run them\n",
                  ".SH SYNOPSIS\n.B weightmap\n.I COMMAND\n.RI [ OPTION ]...\n.SH COMMANDS\n", parts, kManualEnd);
  }
  std::string names;
  for (const Command& command : commands) {
    if (format == "bash") names += command.name + ' ';
    if (format == "zsh") names += concat(' ', shell_word(concat(command.name, ':', command.summary)));
    if (format == "fish") {
      names += concat("complete -c weightmap -n __fish_use_subcommand -f -a ", command.name, " -d ",
                      shell_word(command.summary), '\n');
    }
  }
  if (format == "fish") return concat(names, parts);
  if (format == "zsh") {
    return concat("#compdef weightmap\n_weightmap() {\n  local -a commands=(", names, " )\n",
                  "  if (( CURRENT == 2 )); then _describe command commands; return; fi\n",
                  "  shift words\n  (( CURRENT-- ))\n  case $words[1] in\n", parts, "  esac\n}\n",
                  "if [[ $funcstack[1] == _weightmap ]]; then _weightmap; else compdef _weightmap weightmap; fi\n");
  }
  // With no match, bash goes on to complete a path.
  return concat(
      "# shellcheck shell=bash\n_weightmap() {\n",
      "  local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} words='' may_be_path=''\n",
      "  case ${COMP_WORDS[1]} in\n", parts, "  esac\n", "  ((COMP_CWORD > 1)) || words='", names,
      "--help --version' may_be_path=''\n",
      "  [[ -z $may_be_path || $current == -* || ($words != -* && $COMP_CWORD == 2) ]] || words=''\n",
      "  mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n}\n",
      "complete -o default -F _weightmap weightmap\n");
}

}  // namespace weightmap::cli
