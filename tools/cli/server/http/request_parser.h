// From the bytes of a connection to one request. Only its source file includes Beast.
#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include "tools/cli/server/http/message.h"

namespace weightmap::server {

/// For the request line and the headers together, and for the line that starts a chunk.
inline constexpr std::size_t kMaxHeaderBytes = std::size_t{16} << 10;

class RequestParser {
 public:
  explicit RequestParser(std::size_t max_body_bytes);
  ~RequestParser();

  /// Returns how many of the bytes it took; the rest must start the next call. It leaves fewer than `kMaxHeaderBytes`
  /// unless it is done. Throws a `Refusal`, after which the connection is of no more use.
  std::size_t put(std::string_view bytes);

  [[nodiscard]] bool is_done() const;
  [[nodiscard]] std::size_t body_size() const;
  /// True once, when the client awaits "100 Continue" before it sends the body.
  bool take_expectation();

  // Once it is done.
  [[nodiscard]] bool keep_alive() const;
  Request take();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace weightmap::server
