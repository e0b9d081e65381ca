// The bodies of TensorFlow Serving's REST API. All functions throw a `Refusal` for what does not fit.
#pragma once

#include <weightmap/array.h>
#include <weightmap/graph.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tools/cli/server/protocol/input_tensor.h"
#include "tools/cli/server/protocol/json_document.h"

namespace weightmap::server {

inline constexpr std::string_view kDefaultSignature = "serving_default";

class PredictRequest {
 public:
  explicit PredictRequest(std::string_view body);

  [[nodiscard]] std::string_view signature() const { return signature_; }
  /// In the order of the ports, and valid as long as this and those.
  [[nodiscard]] std::vector<InputTensor> inputs(std::span<const Port> ports) const;
  /// In rows or in columns, as the request was.
  [[nodiscard]] std::string reply(std::span<const Port> ports, std::span<const ArrayView> outputs,
                                  std::size_t max_bytes) const;

 private:
  JsonDocument document_;
  JsonValue tensors_;
  std::string_view signature_ = kDefaultSignature;
  bool in_rows_ = false;
};

struct VersionStatus {
  enum class State { available, loading, failed };

  std::int64_t version = 0;
  State state = State::available;
  std::string reason{};
};

std::string status_json(std::span<const VersionStatus> versions);

std::string signature_json(std::string_view model, std::int64_t version, std::string_view signature,
                           const GraphInfo& graph);

}  // namespace weightmap::server
