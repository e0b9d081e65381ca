#include "tools/cli/common/command.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <charconv>
#include <cstdio>
#include <filesystem>

#include "runtime/src/base/error_names.h"
#include "runtime/src/base/message.h"
#include "tools/cli/common/signals.h"
#include "tools/cli/common/text.h"

namespace weightmap::cli {
namespace {

unsigned parse_count(const Option& option, const std::string& text) {
  unsigned value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size() || value < option.minimum) {
    throw UsageError(concat(option.names, ": expected a whole number from ", option.minimum, ", found ", quote(text)));
  }
  return value;
}

void store(const Option& option, const std::string& value) {
  if (value.empty()) throw UsageError(concat(option.names, ": the value is empty"));
  if (!option.choices.empty() &&
      std::find(option.choices.begin(), option.choices.end(), value) == option.choices.end()) {
    throw UsageError(concat(option.names, ": expected one of ", join(option.choices, ", "), "; found ", quote(value)));
  }
  if (const auto* text = std::get_if<std::string*>(&option.target)) **text = value;
  if (const auto* list = std::get_if<std::vector<std::string>*>(&option.target)) (*list)->push_back(value);
  if (const auto* count = std::get_if<unsigned*>(&option.target)) **count = parse_count(option, value);
}

void declare(CLI::App& parser, const Option& option) {
  if (const auto* flag = std::get_if<bool*>(&option.target)) {
    parser.add_flag_callback(
        option.names, [target = *flag] { *target = true; }, option.help);
    return;
  }
  const auto* list = std::get_if<std::vector<std::string>*>(&option.target);
  const auto receive = [&option, list](const CLI::results_t& values) {
    if (list != nullptr) (*list)->clear();  // Its default.
    for (const std::string& value : values) store(option, value);
    return true;
  };
  CLI::Option* added = parser.add_option(option.names, receive, option.help)->required(option.required);
  added->type_name(option.choices.empty() ? option.value_name : join(option.choices, "|"));
  if (option.comma_separated) added->delimiter(',');
  if (list != nullptr) {
    added->expected(1, CLI::detail::expected_max_vector_size)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    added->allow_extra_args(!option.comma_separated);
  }
}

int parse_and_run(int argc, char** argv, const std::vector<Command>& commands, bool json) {
  CLI::App program("Converts Keras and TensorFlow models into containers that map in microseconds, and runs them.",
                   "weightmap");
  program.set_version_flag("--version", "weightmap " WEIGHTMAP_VERSION);
  program.require_subcommand(1);
  const std::string_view first = argc > 1 ? argv[1] : "";
  const auto chosen = std::find_if(commands.begin(), commands.end(), [&](auto& entry) { return entry.name == first; });
  if (chosen == commands.end() && !first.starts_with('-')) {
    throw UsageError(argc > 1 ? concat("there is no command ", quote(first)) : "expected a command");
  }
  // Declaring only the chosen command keeps the start short.
  for (const Command& command : commands) {
    if (chosen == commands.end()) {
      if (!command.summary.empty()) program.add_subcommand(command.name, command.summary);
    } else if (&command == &*chosen) {
      CLI::App* parser = program.add_subcommand(command.name, command.summary);
      for (const Option& option : command.options) declare(*parser, option);
      parser->add_flag("--json")->description("Print the result as JSON");
    }
  }
  if (chosen != commands.end() && chosen->parses_itself) return chosen->run(json);
  try {
    program.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return program.exit(request);
  } catch (const CLI::ParseError& error) {
    throw UsageError(printable(error.what()));
  }
  if (chosen == commands.end()) throw UsageError("the command must come first");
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
  const bool json = std::find(argv, argv + argc, std::string_view("--json")) != argv + argc;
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

void write_error(JsonWriter& json, const Error& error) {
  json.key("error").begin_object();
  json.field("code", error_code_name(error.code())).field("message", error.what());
  json.end_object();
}

}  // namespace weightmap::cli
