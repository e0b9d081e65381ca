// What a request's method and URL ask for.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace weightmap::server {

enum class Endpoint {
  // Answered without the disk.
  alive,
  live,
  ready,
  server_metadata,
  metrics,
  // TensorFlow Serving's.
  status,
  signature,
  predict,
  // The Open Inference Protocol's.
  model_ready,
  model_metadata,
  infer,  // This and the rest are posted to.
  index,
  load,
  unload,
};

/// A model as a URL names it.
struct ModelSpec {
  std::string name;
  std::optional<std::int64_t> version{};
  std::optional<std::string> label{};
};

struct Route {
  Endpoint endpoint = Endpoint::alive;
  ModelSpec model{};
  std::string_view allow{};  ///< Set if the method is the wrong one, to those that are right.
};

/// Whether `name` stays within a folder, and is not that of a hidden file.
bool is_model_name(std::string_view name);

/// Digits alone, as in a URL or a folder's name: "00000123" is 123.
std::optional<std::int64_t> parse_digits(std::string_view text);

/// Throws a `Refusal` for a URL that is not served. Metrics are at /metrics, and at `metrics_path`.
Route find_route(std::string_view method, std::string_view target, std::string_view metrics_path);

}  // namespace weightmap::server
