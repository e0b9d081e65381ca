// The flags of `weightmap serve`: its own, and those that TensorFlow Serving is started with.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "tools/cli/common/command.h"
#include "tools/cli/server/http/http_server.h"
#include "tools/cli/server/models/repository.h"
#include "tools/cli/server/sequences.h"

namespace weightmap::server {

struct ServeOptions {
  HttpOptions http;
  RepositoryOptions models;
  SequenceOptions sequences;
  unsigned threads = 0;
  unsigned max_queue = 256;
  std::size_t max_scratch_bytes = std::size_t{1} << 30;
  std::size_t max_response_bytes = std::size_t{256} << 20;

  // TensorFlow Serving's.
  std::string model_name;
  std::string model_base_path;
  std::string model_config_file;
  unsigned config_poll_seconds = 0;
  std::string monitoring_config_file;
  std::string metrics_path;
  bool asks_for_batching = false;
  bool allows_any_label = false;
  std::vector<std::string> notes;  ///< On flags that do less here than there.
};

/// They point into `options`.
std::vector<cli::Option> serve_flags(ServeOptions& options);

/// After parsing: reads the config files, and fills in what depends on the machine or the environment.
void complete_options(ServeOptions& options);

}  // namespace weightmap::server
