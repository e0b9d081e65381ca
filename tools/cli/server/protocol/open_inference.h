// The bodies of the Open Inference Protocol, with Triton's binary tensors and sequences. All functions throw a
// `Refusal` for what does not fit.
#pragma once

#include <weightmap/array.h>
#include <weightmap/graph.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tools/cli/server/http/message.h"
#include "tools/cli/server/protocol/input_tensor.h"
#include "tools/cli/server/protocol/json_document.h"

namespace weightmap::server {

/// A request's place in a stream.
struct SequenceStep {
  std::string id;  ///< Digits for a number, and in quotes for a string, so that the two differ.
  bool starts = false;
  bool ends = false;
};

class InferRequest {
 public:
  struct WantedOutput {
    std::size_t position;
    bool binary;
  };

  /// The body must outlive this. `json_length` is the header that says where binary tensors start.
  InferRequest(std::string_view body, const std::optional<std::string>& json_length);

  [[nodiscard]] std::optional<SequenceStep> sequence() const;
  /// In the order of the ports, and valid as long as this and those.
  [[nodiscard]] std::vector<InputTensor> inputs(std::span<const Port> ports) const;
  [[nodiscard]] std::vector<WantedOutput> wanted_outputs(std::span<const Port> ports) const;

  [[nodiscard]] Response reply(std::string_view model, std::int64_t version, std::span<const Port> ports,
                               std::span<const ArrayView> outputs, std::span<const WantedOutput> wanted,
                               std::size_t max_bytes) const;

 private:
  std::string_view binary_;
  JsonDocument document_;
  std::optional<JsonValue> id_;
  std::optional<JsonValue> parameters_;
};

std::string server_metadata_json();

std::string model_metadata_json(std::string_view model, std::span<const std::int64_t> versions, const GraphInfo& graph);

}  // namespace weightmap::server
