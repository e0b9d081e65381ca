// A source's TensorFlow graph, as it lies in its file. Nothing of it is parsed until a front end asks.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "converter/src/readers/tensorflow/blob.h"
#include "converter/src/readers/tensorflow/graph_def.h"

namespace weightmap::converter::tensorflow {

struct SignaturePort {
  std::string_view key;
  std::string_view tensor;  ///< Such as "dense/Softmax:0". Empty for a sparse or ragged tensor.
  std::uint64_t data_type = 0;
  PartialShape shape;
};

struct Signature {
  std::string_view name;
  std::vector<SignaturePort> inputs;  ///< Sorted by key, as are the outputs.
  std::vector<SignaturePort> outputs;
};

struct AssetFile {
  std::string_view node;  ///< Loading feeds it the file's path.
  std::string_view name;  ///< In the folder `assets`.
};

/// The methods throw `ParseError`, and their results point into `blob`.
struct StoredGraph {
  Blob blob;
  std::string_view graph_def;
  std::string_view meta_graph;  ///< Empty for a frozen graph.
  /// For each object of a TF2 SavedModel, the key in the bundle of the tensor that holds its value, or "".
  std::vector<std::string> object_tensors;
  /// The constants that are among the source's tensors, by `source_name`.
  std::map<std::string, GraphNode> listed_constants;
  /// The prefix of the variables' `Bundle`, which also holds the string tensors that a source skips. May be empty.
  std::filesystem::path bundle;

  /// Sorted by name.
  [[nodiscard]] std::vector<Signature> signatures() const;
  /// The nodes that loading runs after it has restored the variables.
  [[nodiscard]] std::vector<std::string_view> init_nodes() const;
  [[nodiscard]] std::vector<AssetFile> assets() const;
  /// The node that restores the variables; empty if there is none.
  [[nodiscard]] std::string_view restore_node() const;
  /// Whether TF2 wrote it, so that variables are found through objects and not by name.
  [[nodiscard]] bool has_objects() const;
  /// By function: the objects that its last arguments stand for.
  [[nodiscard]] std::map<std::string_view, std::vector<std::uint64_t>> bound_inputs() const;
  /// The functions that were traced for this attribute of the saved object.
  [[nodiscard]] std::vector<std::string_view> traces_of(std::string_view attribute) const;
};

}  // namespace weightmap::converter::tensorflow
