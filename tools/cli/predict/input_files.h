// What the -i arguments name.
#pragma once

#include <string>
#include <vector>

#include "tools/cli/predict/examples.h"

namespace weightmap::cli {

enum class FileKind { arrays, table, image, audio, folder };

struct InputArgument {
  std::string name;  ///< Of the model's input. May be empty.
  std::string path;
  FileKind kind = FileKind::arrays;
};

/// By the file's first bytes or else its name. A pipe holds a table.
FileKind kind_of(const std::string& path);

/// From [NAME=]FILE.
InputArgument parse_input(const std::string& argument);

/// The images, or else the WAV files, in a folder and below it, sorted by path. Throws if it has neither or both.
std::vector<InputArgument> list_folder(const InputArgument& folder, const NoteSink& note);

}  // namespace weightmap::cli
