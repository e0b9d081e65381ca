#include "tools/cli/server/http/message.h"

#include "tools/cli/common/json_writer.h"

namespace weightmap::server {
namespace {

std::string_view reason_phrase(Status status) {
  // clang-format off
  switch (status) {
    case Status::ok:                     return "OK";
    case Status::bad_request:            return "Bad Request";
    case Status::not_found:              return "Not Found";
    case Status::method_not_allowed:     return "Method Not Allowed";
    case Status::request_timeout:        return "Request Timeout";
    case Status::conflict:               return "Conflict";
    case Status::too_large:              return "Content Too Large";
    case Status::unsupported_media_type: return "Unsupported Media Type";
    case Status::headers_too_large:      return "Request Header Fields Too Large";
    case Status::internal_error:         return "Internal Server Error";
    case Status::not_implemented:        return "Not Implemented";
    case Status::unavailable:            return "Service Unavailable";
    case Status::deadline_exceeded:      return "Gateway Timeout";
  }
  // clang-format on
  return "";
}

}  // namespace

Response error_response(Status status, std::string_view message) {
  return {status, cli::JsonWriter().begin_object().field("error", printable(message)).end_object().text()};
}

std::string response_head(const Response& response, bool keep_alive) {
  std::string head = concat("HTTP/1.1 ", static_cast<int>(response.status), ' ', reason_phrase(response.status),
                            "\r\nContent-Type: ", response.content_type, "\r\nContent-Length: ", response.body.size(),
                            "\r\nConnection: ", keep_alive ? "keep-alive" : "close");
  if (response.json_length) head += concat("\r\nInference-Header-Content-Length: ", *response.json_length);
  if (!response.allow.empty()) head += concat("\r\nAllow: ", response.allow);
  head += "\r\n\r\n";
  return head;
}

}  // namespace weightmap::server
