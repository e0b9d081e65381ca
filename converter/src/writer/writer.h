// Writing a container.
#pragma once

#include <weightmap/dtype.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "converter/src/graph/tensor_use.h"
#include "converter/src/source/source.h"
#include "converter/src/writer/encoder.h"

namespace weightmap::converter {

struct StoredTensor {
  SourceTensor source;
  TensorAccess access = TensorAccess::whole;
  /// The dtype to encode a float tensor as: see `make_encoder`.
  std::optional<DType> narrow_to;
  MatrixForm form{};
};

struct ContainerContents {
  std::vector<StoredTensor> tensors;  ///< Their names are distinct.
  std::vector<StoredTensor> derived;
  /// The order of the data, as positions in `tensors` followed by `derived`. Those left out come after.
  std::vector<std::size_t> first_use;
  std::vector<Attachment> attachments;
  std::vector<std::pair<std::string, std::string>> metadata;
  std::vector<std::uint8_t> graph;
  std::string no_graph_reason;
};

struct WriteResult {
  std::uint64_t file_size = 0;
  std::uint64_t shared_bytes = 0;  ///< Saved by storing equal tensors once.
  double largest_error = 0;        ///< The largest absolute change that rounding made to a value.
  std::string largest_error_tensor;
};

/// Either function may throw, which leaves the output as it was.
struct WriteHooks {
  /// Called with the source bytes read so far and in all.
  std::function<void(std::uint64_t done, std::uint64_t total)> progress = [](std::uint64_t, std::uint64_t) {};
  std::function<void()> before_commit = [] {};
};

/// Streams `contents` to a temporary file, syncs it and renames it to `output`, whatever is there. Equal contents
/// give equal bytes. `label` names the source in errors.
WriteResult write_container(const ContainerContents& contents, const std::filesystem::path& output,
                            const std::string& label = "model", const WriteHooks& hooks = {});

}  // namespace weightmap::converter
