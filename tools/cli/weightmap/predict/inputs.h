// The -i arguments of `predict`, and how they meet a model's inputs.
#pragma once

#include <weightmap/graph.h>
#include <weightmap/npy.h>

#include <functional>
#include <string>
#include <vector>

namespace weightmap::cli {

using NoteSink = std::function<void(const std::string& note)>;

class Inputs {
 public:
  /// Reads each [NAME=]FILE.
  explicit Inputs(const std::vector<std::string>& arguments);

  [[nodiscard]] const std::vector<std::string>& paths() const { return paths_; }
  [[nodiscard]] std::size_t value_count() const;

  /// One array for each port, with its batch axis. Named arrays go to their ports, and the rest to the free
  /// ports in order. `note` is told of an array that could be read in another way too.
  [[nodiscard]] std::vector<ArrayView> bind(const std::string& model_path, const std::vector<Port>& ports,
                                            const NoteSink& note) const;

 private:
  void add(const std::string& name, const std::string& path);

  std::vector<std::string> paths_;
  std::vector<NamedArray> arrays_;
  bool lone_member_ = false;  ///< All that was given is a .npz with one array, whose name then doesn't matter.
};

}  // namespace weightmap::cli
