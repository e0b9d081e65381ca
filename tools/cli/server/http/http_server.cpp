#include "tools/cli/server/http/http_server.h"

#include <fcntl.h>

#include "tools/cli/server/http/connection.h"
// After that, which includes what Boost 1.74 forgets.
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <csignal>

namespace weightmap::server {

class HttpServer::Impl {
 public:
  Impl(const HttpOptions& options, HttpHandlers handlers) : hub{options, std::move(handlers)} {
    std::signal(SIGPIPE, SIG_IGN);
    SocketError error;
    const asio::ip::address address =
        asio::ip::make_address(options.host == "localhost" ? "127.0.0.1" : options.host, error);
    if (error) {
      fail(ErrorCode::invalid_argument, "--host: expected an IP address, such as 0.0.0.0 for all, found ",
           quote(options.host));
    }
    const asio::ip::tcp::endpoint wanted(address, static_cast<unsigned short>(options.port));
    acceptor_.open(wanted.protocol(), error);
    if (!error) acceptor_.set_option(asio::socket_base::reuse_address(true), error);
    if (!error) acceptor_.bind(wanted, error);
    if (!error) acceptor_.listen(asio::socket_base::max_listen_connections, error);
    if (!error) endpoint = acceptor_.local_endpoint(error);
    if (error) {
      fail(ErrorCode::io, "cannot listen on ", printable(options.host), " port ", options.port, ": ", error.message(),
           "; choose another --host or --http-port");
    }
    ::fcntl(acceptor_.native_handle(), F_SETFD, FD_CLOEXEC);
  }

  void run() {
    await_signal();
    accept();
    schedule_tick();
    hub.context.run();
  }

  ConnectionHub hub;
  asio::ip::tcp::endpoint endpoint;

 private:
  using Executor = asio::io_context::executor_type;

  static constexpr std::chrono::milliseconds kTick{50};
  // A client that has kept the server waiting this long gives way when there is no room for a new one.
  static constexpr std::chrono::seconds kGiveWayAfter{1};

  void accept() {
    accepting_ = true;
    acceptor_.async_accept([this](SocketError error, Socket socket) {
      accepting_ = false;
      if (error) return;  // Perhaps for lack of descriptors, so it waits for the next tick.
      admit(std::move(socket));
      if (acceptor_.is_open()) accept();
    });
  }

  void admit(Socket socket) {
    const std::size_t limit = hub.options.max_connections;
    std::optional<Response> refusal;
    if (hub.connections.size() >= limit && !close_longest_waiting()) {
      refusal = error_response(Status::unavailable,
                               "the server has as many connections as --max-connections allows; try again later");
    }
    if (hub.connections.size() >= limit + kMostRefusedConnections) return;
    SocketError ignored;
    socket.set_option(asio::ip::tcp::no_delay(true), ignored);
    ::fcntl(socket.native_handle(), F_SETFD, FD_CLOEXEC);
    std::make_shared<Connection>(hub, std::move(socket))->start(std::move(refusal));
  }

  bool close_longest_waiting() {
    std::shared_ptr<Connection> victim;
    Clock::time_point earliest = Clock::now() - kGiveWayAfter;
    for (const auto& connection : hub.connections) {
      const std::optional<Clock::time_point> since = connection->waiting_since();
      if (!since || *since >= earliest) continue;
      earliest = *since;
      victim = connection;
    }
    if (victim) victim->close();
    return victim != nullptr;
  }

  void schedule_tick() {
    timer_.expires_after(kTick);
    timer_.async_wait([this](SocketError) {
      tick(Clock::now());
      schedule_tick();
    });
  }

  void tick(Clock::time_point now) {
    const bool closing = now >= stop_accepting_at_;
    SocketError ignored;
    if (closing) acceptor_.close(ignored);
    if (acceptor_.is_open() && !accepting_) accept();
    for (auto next = hub.connections.begin(); next != hub.connections.end();) {
      const std::shared_ptr<Connection> connection = *next++;
      closing && connection->is_idle() ? connection->close() : connection->tick(now);
    }
    if (closing && hub.connections.empty()) hub.context.stop();
  }

  void await_signal() {
    signals_.async_wait([this](SocketError, int number) {
      if (std::exchange(hub.draining, true)) return hub.context.stop();
      stop_accepting_at_ = Clock::now() + (number == SIGTERM ? hub.options.drain_delay : Clock::duration());
      hub.handlers.on_drain();
      await_signal();
    });
  }

  asio::basic_socket_acceptor<asio::ip::tcp, Executor> acceptor_{hub.context};
  asio::basic_waitable_timer<Clock, asio::wait_traits<Clock>, Executor> timer_{hub.context};
  asio::basic_signal_set<Executor> signals_{hub.context, SIGTERM, SIGINT};
  bool accepting_ = false;
  Clock::time_point stop_accepting_at_ = Clock::time_point::max();
};

HttpServer::HttpServer(const HttpOptions& options, HttpHandlers handlers)
    : impl_(std::make_unique<Impl>(options, std::move(handlers))) {}
HttpServer::~HttpServer() = default;

std::string HttpServer::host() const { return impl_->endpoint.address().to_string(); }
unsigned HttpServer::port() const { return impl_->endpoint.port(); }
std::size_t HttpServer::connection_count() const { return impl_->hub.connections.size(); }
std::size_t HttpServer::buffered_bytes() const { return impl_->hub.buffered; }
void HttpServer::run() { impl_->run(); }

}  // namespace weightmap::server
