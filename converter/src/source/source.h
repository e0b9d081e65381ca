// What every reader makes of its files: tensors that can be streamed, and whatever ties them to a computation.
#pragma once

#include <weightmap/dtype.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "converter/src/io/byte_stream.h"

namespace weightmap::converter {

namespace tensorflow {
struct StoredGraph;
}

struct StoredTable;

enum class Role {
  weight,
  constant,  ///< No variable, and so not part of `get_weights()`, but needed by a layer.
  training,  ///< The file proves it to be optimizer or metric state.
  state,     ///< RNN state or a random seed: not part of `get_weights()`.
};

struct SourceTensor {
  std::string name;         ///< `layer/weight` where the source can tell, else the cleaned key.
  std::string source_name;  ///< The exact key.
  DType dtype = DType::f32;
  std::vector<std::int64_t> shape;
  Role role = Role::weight;
  ByteStream stream;
  /// A checksum of the bytes, such as the source's own. Tensors that agree in it, in size and in XXH3 are stored once.
  std::optional<std::uint32_t> checksum;
};

struct Attachment {
  std::string name;
  std::uint64_t size = 0;
  ByteStream stream;
};

struct KerasConfig {
  std::string json;           ///< An object with `class_name` and `config`, as Keras wrote it.
  std::string keras_version;  ///< Empty where the file does not say.
  std::string backend;
};

/// Legacy HDF5: the groups of `layer_names` in order, each with its `weight_names` in order.
struct LayerGroups {
  struct Weight {
    std::string name;
    std::size_t tensor = 0;  ///< Position in `Source::tensors`.
  };
  struct Group {
    std::string layer;
    std::vector<Weight> weights;
  };
  std::vector<Group> groups;
  std::vector<Weight> top_level;
};

/// `.keras` and `.weights.h5`: every `vars` group, with its datasets in numeric order.
struct VariableGroups {
  struct Group {
    std::string path;        ///< The owner's, such as "layers/lstm/cell": no "/vars", and "/" for "\".
    std::string layer_name;  ///< The `name` attribute, where there is one.
    std::vector<std::size_t> tensors;
  };
  std::vector<Group> groups;
};

/// TF2 checkpoints and SavedModels. Node 0 is the root. Children are valid positions, but may form cycles.
struct ObjectGraph {
  struct Child {
    std::string name;
    std::size_t node = 0;
  };
  struct Node {
    std::vector<Child> children;
    std::optional<std::size_t> tensor;
    std::string variable_name;                   ///< Such as "bn/gamma"; not unique.
    std::string keras_metadata;                  ///< The JSON that a SavedModel holds for a layer or model.
    std::shared_ptr<const StoredTable> table{};  ///< Of a lookup table whose contents the source holds.
  };
  std::vector<Node> nodes;
};

struct Source {
  std::string kind;                          ///< Such as "keras-h5" or "saved-model".
  std::filesystem::path path;                ///< As the user gave it, for messages.
  std::vector<std::filesystem::path> files;  ///< All that is read, none of which may be overwritten.
  std::vector<SourceTensor> tensors;
  std::vector<Attachment> attachments;
  std::optional<KerasConfig> config;
  std::string keras_version;  ///< Of the weights' writer, also where there is no config.
  std::string backend;
  std::variant<std::monostate, LayerGroups, VariableGroups, ObjectGraph> structure;
  std::shared_ptr<const tensorflow::StoredGraph> graph;  ///< TensorFlow's own computation, where the files hold it.
  std::vector<std::string> skipped;                      ///< What a container cannot hold, each as "name (why)".
  std::vector<std::string> notes;                        ///< Anything else that the summary should say.
  /// For after the tensors were streamed: checks a checksum that covers several, and that no file has changed.
  std::function<void()> check_whole;
};

/// A whole tensor in memory. For small ones.
std::vector<std::byte> read_all(const ByteStream& stream);

/// A stream over bytes that it owns.
ByteStream stream_of(std::vector<std::byte> bytes);

/// An attachment that owns a copy of `text`.
Attachment text_attachment(std::string name, std::string_view text);

}  // namespace weightmap::converter
