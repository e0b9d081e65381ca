#include "tools/cli/server/options.h"

#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <utility>

#include "converter/src/io/decimal.h"
#include "runtime/src/system/cpus.h"
#include "runtime/src/system/file.h"
#include "tools/cli/common/sizes.h"
#include "tools/cli/server/protocol/json_document.h"

namespace weightmap::server {
namespace {

using cli::Option;
using cli::UsageError;

template <typename Size>
Option size_flag(const std::string& name, std::string help, Size& bytes) {
  return {name, std::move(help), [name, &bytes](const std::string& text) { bytes = cli::parse_size(name, text); },
          "SIZE"};
}

Option time_flag(const std::string& name, std::string help, Clock::duration& time, bool may_be_zero = false,
                 bool in_milliseconds = false) {
  const auto read = [=, &time](const std::string& text) {
    constexpr double kMostSeconds = 1e7;
    const double seconds = converter::parse_double(text).value_or(-1) / (in_milliseconds ? 1000 : 1);
    if (!(seconds >= 0 && seconds <= kMostSeconds) || (seconds == 0 && !may_be_zero)) {
      throw UsageError(concat(name, ": expected a number of ", in_milliseconds ? "milliseconds " : "seconds ",
                              may_be_zero ? "from" : "above", " 0, found ", quote(text)));
    }
    time = std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds));
  };
  return {name, std::move(help), read, in_milliseconds ? "MS" : "SECONDS"};
}

Option count_flag(std::string name, std::string help, unsigned& count) {
  return {.names = std::move(name), .help = std::move(help), .target = &count, .value_name = "N", .minimum = 1};
}

std::vector<Option> own_flags(ServeOptions& options) {
  HttpOptions& http = options.http;
  RepositoryOptions& models = options.models;
  return {
      {"FOLDER", "Holds NAME.wmap, NAME/VERSION/, or sources such as NAME.keras", &models.folder},
      {"--host", "The address to listen on (default: 127.0.0.1). There is no authentication or TLS", &http.host, "IP"},
      {"--http-port", "The port; 0 takes a free one (default: 8501)", &http.port, "PORT"},
      size_flag("--budget", "Memory for models and their predictors, such as 2GiB (default: no limit)",
                models.budget_bytes),
      {"--cache-dir", "Where converted sources are kept (default: ~/.cache/weightmap)", &models.cache_folder, "FOLDER"},
      count_flag("--threads", "Predictions that compute at once (default: one for each CPU)", options.threads),
      {"--paging", "How a model is brought in: lazy, background (default), prefault, lock or read",
       [&models](const std::string& text) {
         try {
           models.paging = parse_paging(text);
         } catch (const Error& error) {
           throw UsageError(error.what());
         }
       },
       "MODE"},
      time_flag("--poll", "How soon a new version or a changed source is noticed (default: 1)", models.poll, true),
      time_flag("--timeout", "For answering a request (default: 30)", http.timeout),
      time_flag("--client-timeout", "For a client to send a request, or take a response (default: 30)",
                http.client_timeout),
      time_flag("--stream-timeout", "After which an idle sequence ends (default: 60)", options.sequences.idle_time),
      time_flag("--drain-delay", "How long it still accepts after SIGTERM (default: 0)", http.drain_delay, true),
      count_flag("--max-connections", "Open connections (default: 1024)", http.max_connections),
      count_flag("--max-queue", "Requests that wait for a thread (default: 256)", options.max_queue),
      count_flag("--max-streams", "Open sequences (default: 10000)", options.sequences.max_count),
      size_flag("--max-stream-memory", "The state of all sequences (default: 1GiB)", options.sequences.max_bytes),
      size_flag("--max-body", "A request's body, also once decompressed (default: 64MiB)", http.max_body_bytes),
      size_flag("--max-response", "A prediction's results, and its response (default: 256MiB)",
                options.max_response_bytes),
      size_flag("--max-buffered", "The bodies of all requests and responses (default: 512MiB)",
                http.max_buffered_bytes),
      size_flag("--max-scratch", "One prediction's scratch memory (default: 1GiB)", options.max_scratch_bytes),
  };
}

std::vector<Option> tensorflow_serving_flags(ServeOptions& options) {
  const std::string same = "As in TensorFlow Serving";
  const auto ignored = [&options](const std::string& name, const std::string& why) {
    const auto note = [&options, text = concat(name, " is ignored: ", why)](const std::string&) {
      options.notes.push_back(text);
    };
    return Option{name, "Ignored: " + why, note, "X"};
  };
  return {
      {"--model_name", same, &options.model_name, "NAME"},
      {"--model_base_path", same, &options.model_base_path, "FOLDER"},
      {"--model_config_file", same, &options.model_config_file, "FILE"},
      {"--model_config_file_poll_wait_seconds", same, &options.config_poll_seconds, "SECONDS"},
      {"--monitoring_config_file", same, &options.monitoring_config_file, "FILE"},
      {"--rest_api_port", "The same as --http-port", &options.http.port, "PORT"},
      time_flag("--rest_api_timeout_in_ms", "The same as --timeout", options.http.timeout, false, true),
      ignored("--port", "there is no gRPC"),
      ignored("--batching_parameters_file", "requests are not batched"),
      ignored("--tensorflow_intra_op_parallelism", "see --threads"),
      ignored("--tensorflow_inter_op_parallelism", "see --threads"),
      ignored("--rest_api_num_threads", "see --threads"),
      ignored("--file_system_poll_wait_seconds", "see --poll"),
      {"--enable_batching", "Ignored: requests are not batched", &options.asks_for_batching},
      {"--allow_version_labels_for_unavailable_models", "Always so", &options.allows_any_label},
  };
}

std::string from_environment(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

// As the script of TensorFlow Serving's image has it, but without a name the whole folder is served.
void read_image_variables(ServeOptions& options) {
  const std::string base = from_environment("MODEL_BASE_PATH");
  const std::string name = from_environment("MODEL_NAME");
  if (name.empty()) {
    options.models.folder = base;
    return;
  }
  options.model_base_path = concat(base.empty() ? "/models" : base, '/', name);
  if (options.model_name.empty()) options.model_name = name;
}

void locate_models(ServeOptions& options) {
  RepositoryOptions& models = options.models;
  const bool is_configured = !options.model_config_file.empty() || !options.model_base_path.empty();
  if (!models.folder.empty() && (is_configured || !options.model_name.empty())) {
    throw UsageError("give either FOLDER, or TensorFlow Serving's flags that name the models");
  }
  if (models.folder.empty() && !is_configured) read_image_variables(options);
  if (!options.model_config_file.empty()) {
    models.configs = read_model_configs(options.model_config_file);
  } else if (!options.model_base_path.empty()) {
    const std::string name = options.model_name.empty() ? "default" : options.model_name;
    if (!is_model_name(name))
      throw UsageError(concat("--model_name: ", quote(name), " has a slash, or a dot in front"));
    if (options.model_base_path.find("://") != std::string::npos) {
      throw UsageError("--model_base_path: expected a folder on a mounted disk, found a URL");
    }
    models.configs[name] = {sys::absolute_path(options.model_base_path), 1};
  } else if (!models.folder.empty()) {
    models.folder = sys::absolute_path(models.folder);
  } else {
    throw UsageError("expected a FOLDER of models, --model_base_path or --model_config_file");
  }
}

std::string default_cache_folder() {
  if (const std::string cache = from_environment("XDG_CACHE_HOME"); cache.starts_with('/')) return cache + "/weightmap";
  const std::string home = from_environment("HOME");
  return home.starts_with('/') ? home + "/.cache/weightmap" : "";
}

// Opening a model needs a descriptor too, so connections must not take them all.
void fit_descriptor_limit(ServeOptions& options) {
  const rlim_t others = kMostRefusedConnections + 64 + rlim_t{4} * options.threads;
  const rlim_t wanted = options.http.max_connections + others;
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= wanted) return;
  const rlimit raised{std::min(wanted, limit.rlim_max), limit.rlim_max};
  if (::setrlimit(RLIMIT_NOFILE, &raised) == 0) limit = raised;
  if (limit.rlim_cur >= wanted) return;
  options.http.max_connections = static_cast<unsigned>(limit.rlim_cur > others ? limit.rlim_cur - others : 1);
  options.notes.push_back(concat("ulimit -n leaves room for ", options.http.max_connections, " connections"));
}

}  // namespace

std::vector<Option> serve_flags(ServeOptions& options) {
  std::vector<Option> flags = own_flags(options);
  for (Option& flag : tensorflow_serving_flags(options)) flags.push_back(std::move(flag));
  return flags;
}

void complete_options(ServeOptions& options) {
  constexpr unsigned kLastPort = 65535;
  if (options.http.port > kLastPort) throw UsageError("--http-port: expected a port from 0 to 65535");
  if (options.http.max_body_bytes > kMaxJsonBytes) throw UsageError("--max-body: expected less than 512MiB");
  if (options.threads == 0) options.threads = sys::usable_cpus();
  if (options.asks_for_batching) options.notes.emplace_back("--enable_batching is ignored: requests are not batched");
  locate_models(options);
  if (options.models.folder.empty() && options.http.host == HttpOptions().host) {
    options.notes.emplace_back("unlike TensorFlow Serving, it listens on loopback alone, unless given --host 0.0.0.0");
  }
  std::string& cache = options.models.cache_folder;
  cache = cache.empty() ? default_cache_folder() : sys::absolute_path(cache);
  if (!options.monitoring_config_file.empty()) options.metrics_path = read_metrics_path(options.monitoring_config_file);
  fit_descriptor_limit(options);
}

}  // namespace weightmap::server
