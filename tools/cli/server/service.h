// The server's parts, put together.
#pragma once

#include "tools/cli/server/call.h"
#include "tools/cli/server/dispatcher.h"
#include "tools/cli/server/http/http_server.h"
#include "tools/cli/server/metrics.h"
#include "tools/cli/server/models/log.h"
#include "tools/cli/server/models/repository.h"
#include "tools/cli/server/options.h"
#include "tools/cli/server/sequences.h"

namespace weightmap::server {

class Service {
 public:
  /// Listens, but opens no model. The options must outlive it.
  explicit Service(const ServeOptions& options);

  [[nodiscard]] const HttpServer& http() const { return http_; }

  /// Serves until it has drained after a signal, and then ends the process: a thread that waits for a dead disk could
  /// not be joined.
  [[noreturn]] void run();

 private:
  // On the HTTP server's thread.
  void on_request(const ExchangePtr& exchange);
  void on_response(const Response& response, Clock::duration time);
  void on_drain();
  [[nodiscard]] Response answer_at_once(Endpoint endpoint);
  [[nodiscard]] Response metrics_response();

  // On any thread.
  void enqueue(const ExchangePtr& exchange, const Route& route);
  void sweep();
  void reload_config();

  const ServeOptions& options_;
  Log log_;
  Metrics metrics_;
  Sequences sequences_;
  Repository repository_;
  const Backend backend_{options_, repository_, sequences_, metrics_};
  HttpServer http_;
  Dispatcher dispatcher_;
  bool draining_ = false;
};

}  // namespace weightmap::server
