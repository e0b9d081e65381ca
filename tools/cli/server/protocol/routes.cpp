#include "tools/cli/server/protocol/routes.h"

#include <charconv>
#include <utility>

#include "tools/cli/server/http/message.h"
#include "tools/cli/server/protocol/encodings.h"

namespace weightmap::server {
namespace {

bool skip_prefix(std::string_view& path, std::string_view prefix) {
  if (!path.starts_with(prefix)) return false;
  path.remove_prefix(prefix.size());
  return true;
}

// It is cut before it is decoded, so that an encoded slash or colon stays a part of it.
std::string take_segment(std::string_view& path, std::string_view ends) {
  const std::string_view segment = path.substr(0, path.find_first_of(ends));
  path.remove_prefix(segment.size());
  return percent_decoded(segment);
}

ModelSpec take_model(std::string_view& path, std::string_view ends) {
  ModelSpec model{take_segment(path, ends)};
  if (!is_model_name(model.name)) {
    bad_request(quote(model.name), " is not a model's name, which has 1 to 240 bytes, no slash, and no dot in front");
  }
  if (skip_prefix(path, "/versions/")) {
    const std::string digits = take_segment(path, ends);
    model.version = parse_digits(digits);
    if (!model.version) bad_request("expected a version's number, found ", quote(digits));
  }
  return model;
}

std::optional<Route> tensorflow_route(std::string_view path, bool is_post) {
  if (!skip_prefix(path, "models/") || path.empty()) return std::nullopt;
  ModelSpec model = take_model(path, "/:");
  if (!model.version && skip_prefix(path, "/labels/")) model.label = take_segment(path, "/:");
  if (is_post && (path == ":classify" || path == ":regress")) {
    refuse(Status::not_implemented, "classify and regress take tf.Example, which weightmap does not parse; ",
           "export a signature that takes tensors, and use :predict");
  }
  if (is_post && path == ":predict") return Route{Endpoint::predict, std::move(model)};
  if (!is_post && path == "/metadata") return Route{Endpoint::signature, std::move(model)};
  if (!is_post && path.empty()) return Route{Endpoint::status, std::move(model)};
  return std::nullopt;
}

std::optional<Route> other_route(std::string_view path, std::string_view metrics_path) {
  if (path == "/") return Route{Endpoint::alive};
  if (path == "/metrics" || path == metrics_path) return Route{Endpoint::metrics};
  if (path == "/v2" || path == "/v2/") return Route{Endpoint::server_metadata};
  if (path == "/v2/health/live") return Route{Endpoint::live};
  if (path == "/v2/health/ready") return Route{Endpoint::ready};
  if (path == "/v2/repository/index") return Route{Endpoint::index};
  if (skip_prefix(path, "/v2/repository/models/")) {
    ModelSpec model = take_model(path, "/");
    if (path == "/load") return Route{Endpoint::load, std::move(model)};
    if (path == "/unload") return Route{Endpoint::unload, std::move(model)};
  } else if (skip_prefix(path, "/v2/models/")) {
    ModelSpec model = take_model(path, "/");
    if (path == "/infer") return Route{Endpoint::infer, std::move(model)};
    if (path == "/ready") return Route{Endpoint::model_ready, std::move(model)};
    if (path.empty()) return Route{Endpoint::model_metadata, std::move(model)};
  }
  return std::nullopt;
}

}  // namespace

bool is_model_name(std::string_view name) {
  constexpr std::size_t kLongest = 240;  // A file's name may have 255 bytes with its ending.
  return !name.empty() && name.size() <= kLongest && !name.starts_with('.') &&
         name.find_first_of(std::string_view("/\0", 2)) == std::string_view::npos;
}

std::optional<std::int64_t> parse_digits(std::string_view text) {
  std::int64_t version = 0;
  const char* const end = text.data() + text.size();
  const std::from_chars_result read = std::from_chars(text.data(), end, version);
  if (text.starts_with('-') || read.ec != std::errc() || read.ptr != end) return std::nullopt;
  return version;
}

Route find_route(std::string_view method, std::string_view target, std::string_view metrics_path) {
  const std::string_view whole = target.substr(0, target.find('?'));
  const bool is_post = method == "POST";
  const bool is_get = method == "GET" || method == "HEAD";
  if (std::string_view path = whole; skip_prefix(path, "/v1/")) {
    std::optional<Route> route = is_post || is_get ? tensorflow_route(path, is_post) : std::nullopt;
    if (!route) bad_request("Malformed request: ", method.substr(0, 20), ' ', whole.substr(0, 300));
    return *std::move(route);
  }
  std::optional<Route> route = other_route(whole, metrics_path);
  if (!route) refuse(Status::not_found, "nothing is served at ", quote(whole));
  const bool needs_post = route->endpoint >= Endpoint::infer;
  if (needs_post ? !is_post : !is_get) route->allow = needs_post ? "POST" : "GET, HEAD";
  return *std::move(route);
}

}  // namespace weightmap::server
