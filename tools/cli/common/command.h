// Commands and their options, declared as data. Only command.cpp includes the slow-to-compile parser.
#pragma once

#include <weightmap/error.h>

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "tools/cli/common/json_writer.h"

namespace weightmap::cli {

inline constexpr int kExitFailure = 1;  ///< Bad input or a failed check.
inline constexpr int kExitUsage = 2;

struct Option {
  /// "-o,--output" for an option, "FILE" for a positional argument.
  std::string names;
  std::string help;
  /// What is pointed to must live as long as `Command::run`. A bool makes a flag. A vector takes repeated options, or
  /// all positionals. A function reads a value of any other type, and throws `UsageError` for a bad one.
  std::variant<bool*, std::string*, std::vector<std::string>*, unsigned*, std::function<void(const std::string&)>>
      target;
  std::string value_name;  ///< Shown in the help, as in "--threads N".
  std::vector<std::string> choices;
  unsigned minimum = 0;
  bool required = false;
  bool comma_separated = false;  ///< For a vector: "--mode a,b".
  bool one_value_each = false;   ///< For a vector: "--node a b" leaves b as a positional argument.
};

struct Command {
  std::string name;
  std::string summary;  ///< Empty hides the command from the help.
  std::vector<Option> options;
  /// Returns the exit status. `json` says whether --json was given, which every command takes.
  std::function<int(bool json)> run;
  /// Called instead of parsing the arguments, --help included. It must not return.
  std::function<void()> hand_over;
};

/// Thrown by a command whose arguments make no sense together.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The whole of `main`: parses, runs one command, and turns what it throws into a message on standard error, an
/// exit status and, under --json, {"error": {...}} on standard output.
int run_program(int argc, char** argv, const std::vector<Command>& commands);

/// Call in a catch block: the exception, whatever its type, as an `Error`.
Error current_error();

/// "weightmap: error: ..." on standard error.
void print_error(std::string_view message);
/// "weightmap: note: ..." on standard error.
void print_note(std::string_view message);

/// Adds "error": {"code": "damaged", "message": ...} to the open object.
void write_error(JsonWriter& json, const Error& error);

}  // namespace weightmap::cli
