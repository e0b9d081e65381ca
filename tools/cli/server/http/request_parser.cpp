#include "tools/cli/server/http/request_parser.h"

// Boost 1.74 uses std::exchange without including this.
#include <utility>
//
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

namespace weightmap::server {

namespace beast = boost::beast;
namespace http = beast::http;

class RequestParser::Impl {
 public:
  explicit Impl(std::size_t max_body_bytes) : max_body_bytes_(max_body_bytes) {
    parser.header_limit(kMaxHeaderBytes);
    parser.body_limit(max_body_bytes);
  }

  // One step of the parser: as much as there is of the header, the body or a chunk. 0 if it needs more.
  std::size_t step(std::string_view bytes) {
    const bool in_header = !parser.is_header_done();
    beast::error_code error;
    const std::size_t taken = parser.put(boost::asio::const_buffer(bytes.data(), bytes.size()), error);
    if (in_header) header_bytes_ += taken;  // Beast's own limit starts again with each call.
    const bool is_stuck = error == http::error::need_more && bytes.size() - taken >= kMaxHeaderBytes;
    if (error == http::error::header_limit || header_bytes_ > kMaxHeaderBytes || is_stuck) {
      refuse(Status::headers_too_large, "the request line and the headers may have ", kMaxHeaderBytes, " bytes");
    }
    if (error == http::error::body_limit) {
      refuse(Status::too_large, "a request's body may have ", max_body_bytes_,
             " bytes; send fewer examples, or start the server with a larger --max-body");
    }
    if (error && error != http::error::need_more) bad_request("this is not a valid HTTP/1 request: ", error.message());
    if (in_header && parser.is_header_done()) read_header();
    return taken;
  }

  http::request_parser<http::string_body> parser;
  Request request;
  bool awaits_continue = false;

 private:
  // At once, so that the trailers of a chunked body cannot add to it.
  void read_header() {
    const auto& header = parser.get();
    const auto text = [](beast::string_view view) { return std::string(view.data(), view.size()); };
    // Beast would take any other coding for a request without a body, and the body for the next request.
    const std::size_t codings = header.count(http::field::transfer_encoding);
    if (codings > 1 || (codings == 1 && !beast::iequals(header[http::field::transfer_encoding], "chunked"))) {
      refuse(Status::not_implemented, "the only Transfer-Encoding is chunked; to compress, use Content-Encoding");
    }
    request.method = text(header.method_string());
    request.target = text(header.target());
    request.content_encoding = text(header[http::field::content_encoding]);
    if (const auto length = header.find("Inference-Header-Content-Length"); length != header.end()) {
      request.json_length = text(length->value());
    }
    awaits_continue = header.version() >= 11 && beast::iequals(header[http::field::expect], "100-continue");
  }

  std::size_t max_body_bytes_;
  std::size_t header_bytes_ = 0;
};

RequestParser::RequestParser(std::size_t max_body_bytes) : impl_(std::make_unique<Impl>(max_body_bytes)) {}
RequestParser::~RequestParser() = default;

std::size_t RequestParser::put(std::string_view bytes) {
  std::size_t total = 0;
  while (total < bytes.size() && !is_done()) {
    const std::size_t taken = impl_->step(bytes.substr(total));
    if (taken == 0) break;
    total += taken;
  }
  return total;
}

bool RequestParser::is_done() const { return impl_->parser.is_done(); }

std::size_t RequestParser::body_size() const { return impl_->parser.get().body().size(); }

bool RequestParser::take_expectation() { return std::exchange(impl_->awaits_continue, false); }

bool RequestParser::keep_alive() const { return impl_->parser.keep_alive(); }

Request RequestParser::take() {
  impl_->request.body = std::move(impl_->parser.get().body());
  return std::move(impl_->request);
}

}  // namespace weightmap::server
