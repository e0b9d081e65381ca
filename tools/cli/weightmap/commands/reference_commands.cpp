#include <memory>

#include "tools/cli/common/print.h"
#include "tools/cli/common/process.h"
#include "tools/cli/common/reference.h"
#include "tools/cli/weightmap/commands/commands.h"

namespace weightmap::cli {
namespace {

int print_reference(const std::vector<Command>& all, const std::string& format, bool json) {
  std::vector<Command> described;
  std::string parts;
  for (const Command& command : all) {
    if (command.summary.empty()) continue;
    const ProcessResult part = command.hand_over
                                   ? run_process({own_executable(), command.name, std::string(kReferenceFlag), format})
                                   : ProcessResult{0, reference_part(command, format)};
    if (part.status != 0) continue;  // Its program was left out of this build, and has said so.
    parts += part.output;
    described.push_back(command);
  }
  const std::string text = whole_reference(described, parts, format);
  json ? JsonWriter().begin_object().field("text", text).end_object().print() : print(text);
  return 0;
}

}  // namespace

std::vector<Command> reference_commands(const std::vector<Command>& all) {
  const auto shell = std::make_shared<std::string>();
  return {{"completion",
           "Print the script that completes these commands in a shell",
           {{.names = "SHELL",
             .help = "The shell",
             .target = shell.get(),
             .choices = {"bash", "zsh", "fish"},
             .required = true}},
           [&all, shell](bool json) { return print_reference(all, *shell, json); }},
          {"manual", "Print the manual page, for `man -l -`", {}, [&all](bool json) {
             return print_reference(all, "man", json);
           }}};
}

}  // namespace weightmap::cli
