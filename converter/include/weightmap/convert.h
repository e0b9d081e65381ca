// Converting a model into a container. Link weightmap::converter.
//
// These functions read HDF5 in the calling process, and libhdf5 can crash on a damaged file. For files from
// strangers run `weightmap convert`, which reads each in a process of its own. They may be called from several
// threads; calls into libhdf5 take turns.
#pragma once

#include <weightmap/dtype.h>
#include <weightmap/error.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace weightmap {

/// Called often, on the calling thread, with the bytes read so far and in all; `total` is 0 while it is unknown.
/// Returning false stops the work with `ErrorCode::cancelled`.
using ConvertProgress = std::function<bool(std::uint64_t done, std::uint64_t total)>;

struct ConvertOptions {
  /// A `to_json()` file, or any source with a Keras config, to join to the weights.
  std::filesystem::path architecture{};
  bool keep_training_state = false;
  /// Fail rather than write a container that cannot predict.
  bool require_graph = false;
  /// f16, bf16 or qint8, which i8 also means: round large float matrices to it.
  std::optional<DType> dtype{};
  ConvertProgress progress{};

  // These four choose what to run. With `signature` or `fix`, or with a name that is no Keras layer, it is the
  // TensorFlow graph and not the Keras config.

  /// A SavedModel's signature. Empty means the Keras config or else `serving_default`.
  std::string signature{};
  /// Keras layers, nodes or a signature's keys to feed, in the order of the inputs. "x[?,28,28]" also gives a shape.
  std::vector<std::string> input_nodes{};
  /// The same for the outputs. Inputs that none of them needs are left out.
  std::vector<std::string> output_nodes{};
  /// Values for scalars, such as a training flag (0 or 1) or a keep rate.
  std::map<std::string, double> fix{};

  /// What a Lambda, a custom layer or a custom activation computes, by the name of the layer, class or activation:
  /// an expression such as "x / 127.5 - 1", or a built-in class to treat it as, such as "Dense".
  std::map<std::string, std::string> define{};
};

struct TensorSummary {
  std::string name;
  std::string source_name;
  DType dtype = DType::f32;
  std::vector<std::int64_t> shape;
  std::uint64_t size = 0;
};

/// An input or output of a TensorFlow graph, as its file declares it.
struct PortSummary {
  std::string name;
  std::string dtype;  ///< Such as "float32" or "string".
  /// With -1 for an open length. Nothing if the rank is unknown.
  std::optional<std::vector<std::int64_t>> shape;
};

struct SignatureSummary {
  std::string name;
  std::vector<PortSummary> inputs;
  std::vector<PortSummary> outputs;
};

struct ConvertSummary {
  std::string kind;  ///< Such as "keras-h5" or "saved-model".
  std::string keras_version;
  std::vector<std::filesystem::path> source_files;
  std::vector<TensorSummary> tensors;  ///< As the container lists them.
  std::vector<TensorSummary> dropped;  ///< Training state that was left out.
  std::vector<std::string> attachments;
  std::vector<std::string> skipped;  ///< What a container cannot hold, each as "name (why)".
  std::vector<std::string> notes;
  std::string no_graph_reason;  ///< Empty if the container can predict.
  std::uint64_t file_size = 0;
  std::uint64_t shared_bytes = 0;     ///< Saved by storing equal tensors once.
  std::uint64_t rounded_tensors = 0;  ///< How many `dtype` changed.
  double largest_error = 0;           ///< The largest absolute change that it made to a value.
  std::string largest_error_tensor;
  std::string signature{};  ///< The one that the container runs, if any.
  /// What a TensorFlow graph offers to run. Only `describe_source` fills in these three.
  std::vector<SignatureSummary> signatures{};
  std::vector<PortSummary> placeholders{};
  std::vector<std::string> likely_outputs{};
};

/// Writes `output` whole or not at all. An older container there is replaced; any other file is an error.
ConvertSummary convert(const std::filesystem::path& source, const std::filesystem::path& output,
                       const ConvertOptions& options = {});

/// What `convert` would keep and drop. Writes nothing, so the file's size, the shared bytes and the error stay 0.
ConvertSummary describe_source(const std::filesystem::path& source, const ConvertOptions& options = {});

/// Compares a container with its source, or the same model in another format: the weights bit for bit, and the Keras
/// architecture. Returns a sentence for each difference. A rounded tensor must be its source's values, rounded.
std::vector<std::string> compare_with_source(const std::filesystem::path& container,
                                             const std::filesystem::path& source, const ConvertProgress& progress = {});

}  // namespace weightmap
