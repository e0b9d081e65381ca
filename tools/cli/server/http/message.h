// Requests and responses, free of the libraries that carry them.
#pragma once

#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "runtime/src/base/message.h"

namespace weightmap::server {

enum class Status {
  ok = 200,
  bad_request = 400,
  not_found = 404,
  method_not_allowed = 405,
  request_timeout = 408,
  conflict = 409,
  too_large = 413,
  unsupported_media_type = 415,
  headers_too_large = 431,
  internal_error = 500,
  not_implemented = 501,
  unavailable = 503,
  deadline_exceeded = 504,
};

struct Request {
  std::string method;
  std::string target;
  std::string content_encoding;
  std::optional<std::string> json_length;  ///< Inference-Header-Content-Length.
  std::string body;
};

/// No header holds text from a request or a model.
struct Response {
  Status status = Status::ok;
  std::string body;
  std::string_view content_type = "application/json";  ///< A literal.
  std::optional<std::size_t> json_length{};            ///< Set if binary tensors follow the JSON.
  std::string_view allow{};                            ///< A literal, for `method_not_allowed`.
  bool has_changed_state = false;  ///< It must not give way to an error, which would invite the same request again.
};

/// A request that is answered with this status and message.
class Refusal : public std::runtime_error {
 public:
  Refusal(Status status, const std::string& message) : std::runtime_error(message), status_(status) {}

  [[nodiscard]] Status status() const noexcept { return status_; }

 private:
  Status status_;
};

template <typename... Parts>
[[noreturn, gnu::cold]] void refuse(Status status, const Parts&... parts) {
  throw Refusal(status, concat(parts...));
}

template <typename... Parts>
[[noreturn, gnu::cold]] void bad_request(const Parts&... parts) {
  refuse(Status::bad_request, parts...);
}

/// {"error": MESSAGE}, as both protocols have it.
Response error_response(Status status, std::string_view message);

/// The status line and the headers, up to the empty line.
std::string response_head(const Response& response, bool keep_alive);

}  // namespace weightmap::server
