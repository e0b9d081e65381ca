// TensorFlow Serving's config files, which are protobuf text. The functions throw an `Error` that names the file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <string>

namespace weightmap::server {

struct ModelConfig {
  std::string base_path;
  std::size_t latest_versions = std::numeric_limits<std::size_t>::max();  ///< How many may be asked for by number.
  std::optional<std::set<std::int64_t>> specific_versions{};
  std::map<std::string, std::int64_t> labels{};
};

using ModelConfigs = std::map<std::string, ModelConfig, std::less<>>;

/// --model_config_file.
ModelConfigs read_model_configs(const std::string& path);

/// From --monitoring_config_file: where it wants the metrics, or "" if it does not.
std::string read_metrics_path(const std::string& path);

}  // namespace weightmap::server
