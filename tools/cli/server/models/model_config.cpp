#include "tools/cli/server/models/model_config.h"

#include <algorithm>
#include <span>
#include <string_view>
#include <utility>

#include "converter/src/readers/tensorflow/text_tokens.h"
#include "runtime/src/base/message.h"
#include "runtime/src/system/file.h"
#include "tools/cli/server/protocol/routes.h"

namespace weightmap::server {
namespace {

class TextMessageReader {
 public:
  using OnField = std::function<void(std::string_view name)>;

  explicit TextMessageReader(std::string_view text) : tokens_(text) {}

  /// `on_field` reads one value. It is called for each element of a list.
  void document(const OnField& on_field) {
    while (!tokens_.at_end()) field(on_field);
  }

  void message(const OnField& on_field) {
    constexpr int kDeepest = 32;
    const char closing = tokens_.accept('{') ? '}' : tokens_.accept('<') ? '>' : '\0';
    if (closing == '\0' || ++depth_ > kDeepest) tokens_.unexpected("a message in braces");
    while (!tokens_.accept(closing)) field(on_field);
    --depth_;
  }

  std::string string() { return tokens_.string(); }
  std::string_view word() { return tokens_.word(); }

  std::int64_t number() {
    const std::optional<std::int64_t> value = parse_digits(tokens_.word());
    if (!value) tokens_.unexpected("a whole number before this");
    return *value;
  }

  void skip() {
    const char next = tokens_.peek();
    if (next == '{' || next == '<') return message([this](std::string_view) { skip(); });
    if (tokens_.word().empty()) tokens_.string();
  }

  /// A misspelt field must not pass, since it may be the one that holds a version back.
  [[noreturn]] void unknown(std::string_view name) const {
    tokens_.unexpected(concat("another field than ", quote(name)));
  }

 private:
  void field(const OnField& on_field) {
    const std::string_view name = tokens_.word();
    if (name.empty()) tokens_.unexpected("a field's name");
    tokens_.accept(':');
    if (tokens_.accept('[')) {
      for (; !tokens_.accept(']'); tokens_.accept(',')) on_field(name);
    } else {
      on_field(name);
    }
    if (!tokens_.accept(',')) tokens_.accept(';');
  }

  converter::tensorflow::TextTokens tokens_;
  int depth_ = 0;
};

void read_version_policy(TextMessageReader& reader, ModelConfig& config) {
  reader.message([&](std::string_view policy) {
    if (policy != "latest" && policy != "all" && policy != "specific") reader.unknown(policy);
    if (policy != "latest") config.latest_versions = std::numeric_limits<std::size_t>::max();
    if (policy == "specific") config.specific_versions.emplace();
    reader.message([&](std::string_view name) {
      if (policy == "latest" && name == "num_versions") {
        config.latest_versions = static_cast<std::size_t>(std::max<std::int64_t>(reader.number(), 1));
      } else if (policy == "specific" && name == "versions") {
        config.specific_versions->insert(reader.number());
      } else {
        reader.unknown(name);
      }
    });
  });
}

void read_version_label(TextMessageReader& reader, ModelConfig& config) {
  std::pair<std::string, std::int64_t> label;
  reader.message([&](std::string_view name) {
    if (name == "key") {
      label.first = reader.string();
    } else if (name == "value") {
      label.second = reader.number();
    } else {
      reader.unknown(name);
    }
  });
  config.labels[label.first] = label.second;
}

void read_one_model(TextMessageReader& reader, ModelConfigs& configs) {
  std::string model;
  ModelConfig config{.latest_versions = 1};
  reader.message([&](std::string_view name) {
    if (name == "name") {
      model = reader.string();
    } else if (name == "base_path") {
      config.base_path = reader.string();
    } else if (name == "model_version_policy") {
      read_version_policy(reader, config);
    } else if (name == "version_labels") {
      read_version_label(reader, config);
    } else if (name == "model_platform" || name == "model_type" || name == "logging_config") {
      reader.skip();
    } else {
      reader.unknown(name);
    }
  });
  if (!is_model_name(model)) fail(ErrorCode::invalid_argument, quote(model), " is not a model's name");
  if (!config.base_path.starts_with('/')) {
    fail(ErrorCode::invalid_argument, "model ", quote(model),
         ": expected an absolute base_path on a mounted disk, found ", quote(config.base_path));
  }
  if (!configs.emplace(model, std::move(config)).second) {
    fail(ErrorCode::invalid_argument, "model ", quote(model), " is listed twice");
  }
}

// Reads the fields of the one message that such a file holds. An empty file is refused: it is being written.
void read_config_file(const std::string& path, std::string_view outermost,
                      const std::function<void(TextMessageReader&, std::string_view)>& on_field) {
  constexpr std::uint64_t kLargest = std::uint64_t{64} << 20;
  const sys::File file(path);
  if (file.status().size > kLargest) fail(ErrorCode::limit_exceeded, printable(path), ": it may have 64 MiB");
  std::string text(file.status().size, '\0');
  file.read(0, std::as_writable_bytes(std::span(text)));
  try {
    TextMessageReader reader(text);
    bool found = false;
    reader.document([&](std::string_view name) {
      if (name != outermost) reader.unknown(name);
      found = true;
      reader.message([&](std::string_view field) { on_field(reader, field); });
    });
    if (!found) fail(ErrorCode::invalid_argument, "expected ", outermost, " { ... }");
  } catch (const Error& error) {
    fail(ErrorCode::invalid_argument, printable(path), ": ", error.what());
  }
}

}  // namespace

ModelConfigs read_model_configs(const std::string& path) {
  ModelConfigs configs;
  read_config_file(path, "model_config_list", [&](TextMessageReader& reader, std::string_view name) {
    if (name != "config") reader.unknown(name);
    read_one_model(reader, configs);
  });
  return configs;
}

std::string read_metrics_path(const std::string& path) {
  bool enabled = false;
  std::string url;
  read_config_file(path, "prometheus_config", [&](TextMessageReader& reader, std::string_view name) {
    if (name == "enable") {
      const std::string_view word = reader.word();
      enabled = word == "true" || word == "True" || word == "t" || word == "1";
    } else if (name == "path") {
      url = reader.string();
    } else {
      reader.unknown(name);
    }
  });
  if (!enabled) return "";
  return url.empty() ? "/monitoring/prometheus/metrics" : url;
}

}  // namespace weightmap::server
