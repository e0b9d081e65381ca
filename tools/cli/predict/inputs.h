// Arrays, and how they meet a model's inputs.
#pragma once

#include <string>
#include <vector>

#include "tools/cli/predict/examples.h"

namespace weightmap::cli {

/// "it takes 1 input: 'x' float32 (?, 4)", for a message.
std::string describe(const std::vector<Port>& ports);

class Inputs {
 public:
  Inputs() = default;
  explicit Inputs(std::vector<NamedArray> arrays) : arrays_(std::move(arrays)) {}

  /// Reads a .npy or .npz. `name` may be empty.
  void read(const std::string& name, const std::string& path);
  void add(NamedArray array) { arrays_.push_back(std::move(array)); }

  [[nodiscard]] const std::vector<NamedArray>& arrays() const { return arrays_; }
  [[nodiscard]] std::size_t value_count() const;

  /// One array for each port, with its batch axis. Named arrays go to their ports, and the rest to the free
  /// ports in order. `note` is told of an array that could be read in another way too.
  [[nodiscard]] std::vector<ArrayView> bind(const std::string& model_path, const std::vector<Port>& ports,
                                            const NoteSink& note) const;

 private:
  std::vector<NamedArray> arrays_;
  bool named_by_user_ = false;
};

}  // namespace weightmap::cli
