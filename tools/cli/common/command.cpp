#include "tools/cli/common/command.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <charconv>
#include <cstdio>
#include <filesystem>

#include "runtime/src/base/error_names.h"
#include "runtime/src/base/message.h"
#include "tools/cli/common/print.h"
#include "tools/cli/common/reference.h"
#include "tools/cli/common/signals.h"
#include "tools/cli/common/text.h"

namespace weightmap::cli {
namespace {

// CLI11 would read "010" as eight.
unsigned parse_count(const Option& option, const std::string& text) {
  unsigned value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size() || value < option.minimum) {
    throw UsageError(concat(option.names, ": expected a whole number from ", option.minimum, ", found ", quote(text)));
  }
  return value;
}

// Adds the option in the way that suits the type of its target.
struct OptionAdder {
  CLI::Option* operator()(bool* flag) const {
    return parser.add_flag_callback(option.names, [flag] { *flag = true; });
  }
  CLI::Option* operator()(const std::function<void(const std::string&)>& read) const {
    return parser.add_option_function<std::string>(option.names, read);
  }
  CLI::Option* operator()(std::string* text) const { return parser.add_option(option.names, *text); }
  CLI::Option* operator()(unsigned* count) const {
    return (*this)([count, &option = option](const std::string& text) { *count = parse_count(option, text); });
  }
  CLI::Option* operator()(std::vector<std::string>* list) const {
    return parser.add_option(option.names, *list)
        ->delimiter(option.comma_separated ? ',' : '\0')
        ->allow_extra_args(!option.comma_separated && !option.one_value_each);
  }

  CLI::App& parser;
  const Option& option;
};

void add_options(CLI::App& parser, const Command& command) {
  for (const Option& option : command.options) {
    CLI::Option* added = std::visit(OptionAdder{parser, option}, option.target);
    added->description(option.help)->required(option.required);
    added->type_name(option.choices.empty() ? option.value_name : join(option.choices, "|"));
    added->check([](const std::string& value) { return std::string(value.empty() ? "the value is empty" : ""); });
    if (!option.choices.empty()) added->check(CLI::IsMember(option.choices).description(""));
  }
  parser.add_flag("--json")->description("Print the result as JSON");
}

int parse_and_run(int argc, char** argv, const std::vector<Command>& commands, bool json) {
  CLI::App program("Converts Keras and TensorFlow models into containers that map in microseconds, and runs them.",
                   "weightmap");
  program.set_version_flag("--version", "weightmap " WEIGHTMAP_VERSION);
  program.require_subcommand(1);
  const Command* chosen = nullptr;
  if (argc == 4 && argv[2] == kReferenceFlag) {
    const auto named = std::ranges::find(commands, argv[1], &Command::name);
    if (named != commands.end() && !named->hand_over) {
      print(reference_part(*named, argv[3]));
      return 0;
    }
  }
  for (const Command& command : commands) {
    CLI::App* parser = program.add_subcommand(command.name, command.summary);
    if (command.summary.empty()) parser->group("");
    // Adding only the chosen command's options keeps the start short.
    parser->preparse_callback([&chosen, &command, parser](std::size_t) {
      if (command.hand_over) command.hand_over();
      chosen = &command;
      add_options(*parser, command);
    });
  }
  try {
    program.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return program.exit(request);
  } catch (const CLI::ParseError& error) {
    if (chosen != nullptr) throw UsageError(printable(error.what()));
    throw UsageError(argc > 1 ? concat("there is no command ", quote(argv[1])) : "expected a command");
  }
  return chosen->run(json);
}

void report(const Error& error, bool json) {
  print_error(error.what());
  if (!json) return;
  JsonWriter result;
  result.begin_object();
  write_error(result, error);
  result.end_object();
  std::puts(result.text().c_str());
}

}  // namespace

int run_program(int argc, char** argv, const std::vector<Command>& commands) {
  install_signal_handlers();
  // Not left to the parser, since the error for a line that it cannot parse is JSON too.
  char** const options_end = std::find(argv, argv + argc, std::string_view("--"));
  const bool json = std::find(argv, options_end, std::string_view("--json")) != options_end;
  try {
    const int status = parse_and_run(argc, argv, commands, json);
    if (std::fflush(stdout) != 0) fail_system(errno, "standard output", "write");
    return status;
  } catch (const UsageError& error) {
    report(Error(ErrorCode::invalid_argument, error.what()), json);
    std::fputs("Run `weightmap --help` or `weightmap COMMAND --help` for usage.\n", stderr);
    return kExitUsage;
  } catch (...) {
    report(current_error(), json);
    return kExitFailure;
  }
}

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {ErrorCode::limit_exceeded, "out of memory"};
  } catch (const std::length_error&) {
    return {ErrorCode::limit_exceeded, "out of memory"};
  } catch (const std::exception& error) {
    return {ErrorCode::io, printable(error.what())};
  }
}

void print_error(std::string_view message) {
  std::fflush(stdout);
  std::fputs(concat("weightmap: error: ", message, '\n').c_str(), stderr);
}

void print_note(std::string_view message) { std::fputs(concat("weightmap: note: ", message, '\n').c_str(), stderr); }

void write_error(JsonWriter& json, const Error& error) {
  json.key("error").begin_object();
  json.field("code", error_code_name(error.code())).field("message", error.what());
  json.end_object();
}

}  // namespace weightmap::cli
