// Examples that are read from files, a batch at a time.
#pragma once

#include <weightmap/graph.h>
#include <weightmap/npy.h>

#include <functional>
#include <memory>
#include <optional>

#include "tools/cli/predict/arguments.h"

namespace weightmap::cli {

using NoteSink = std::function<void(const std::string& note)>;

/// Text that tells the examples apart, and goes with them into the result.
struct IdColumn {
  std::string name;
  std::vector<std::string> cells{};
};

struct Batch {
  std::vector<NamedArray> arrays;  ///< One for each of the ports that the reader was made for.
  std::size_t count = 0;
  std::vector<IdColumn> ids{};
  /// Names the file, and the line if it has any, that an example came from.
  std::function<std::string(std::size_t example)> origin{};
};

class ExampleReader {
 public:
  virtual ~ExampleReader() = default;
  /// From 1 to `most` examples, or nothing at the end.
  virtual std::optional<Batch> next(std::size_t most) = 0;
};

struct ReaderContext {
  const PredictArguments& arguments;
  const Model& model;
  NoteSink note;
  /// Told of a file that cannot be read. Unless it throws, the reader goes on with the next.
  std::function<void(const std::string& path, const Error& error)> skip;
};

/// Only `weightmap-predict` has them, since loading their libraries would slow the start of every command.
struct Decoders {
  using ForFiles = std::unique_ptr<ExampleReader> (*)(std::vector<std::string> paths, const Port&,
                                                      const ReaderContext&);

  std::unique_ptr<ExampleReader> (*table)(const std::string& path, const std::vector<Port>& ports, const TableOptions&,
                                          NoteSink note);
  ForFiles images;
  ForFiles audio;
};

}  // namespace weightmap::cli
