// Accepting connections, and moving their bytes on one thread. Only its source file includes Asio.
#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "tools/cli/server/http/exchange.h"

namespace weightmap::server {

/// Past `max_connections`, this many more are told so. The rest are closed without a word.
inline constexpr unsigned kMostRefusedConnections = 64;

struct HttpOptions {
  std::string host = "127.0.0.1";
  unsigned port = 8501;
  unsigned max_connections = 1024;
  std::size_t max_body_bytes = std::size_t{64} << 20;
  /// For the bodies of all requests and responses together.
  std::size_t max_buffered_bytes = std::size_t{512} << 20;
  /// From a request's last byte to its answer.
  Clock::duration timeout = std::chrono::seconds(30);
  /// For a client to send a request once it has begun, and to take the response.
  Clock::duration client_timeout = std::chrono::seconds(30);
  /// How long it goes on accepting after SIGTERM.
  Clock::duration drain_delay{};
};

/// All are called on the server's thread, so none may wait.
struct HttpHandlers {
  std::function<void(const ExchangePtr&)> on_request;
  /// For every response, with the time since its request was whole.
  std::function<void(const Response&, Clock::duration)> on_response;
  std::function<void()> on_drain;
};

class HttpServer {
 public:
  /// Listens, and takes over SIGTERM and SIGINT. Throws an `Error` if the address cannot be had.
  HttpServer(const HttpOptions& options, HttpHandlers handlers);
  ~HttpServer();

  /// The address and the port that it listens on.
  [[nodiscard]] std::string host() const;
  [[nodiscard]] unsigned port() const;
  /// Only on the server's thread.
  [[nodiscard]] std::size_t connection_count() const;
  [[nodiscard]] std::size_t buffered_bytes() const;

  /// Returns after a signal, once every request that had begun is answered, or at a second signal.
  void run();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace weightmap::server
