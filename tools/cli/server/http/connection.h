// One client's requests, in turn. It is all in a header so that Asio is compiled once, with http_server.cpp.
#pragma once

#include <sys/socket.h>

// Boost 1.74 uses std::exchange without including this.
#include <utility>
//
#include <algorithm>
#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/write.hpp>
#include <cerrno>
#include <list>
#include <memory>
#include <optional>

#include "tools/cli/server/http/http_server.h"
#include "tools/cli/server/http/request_parser.h"

namespace weightmap::server {

namespace asio = boost::asio;
using Socket = asio::basic_stream_socket<asio::ip::tcp, asio::io_context::executor_type>;
using SocketError = boost::system::error_code;

class Connection;

/// What a server's connections share. Only `buffered` and `context` are used from other threads.
struct ConnectionHub {
  HttpOptions options;
  HttpHandlers handlers;
  std::atomic<std::size_t> buffered = 0;
  asio::io_context context{1};
  std::list<std::shared_ptr<Connection>> connections{};
  bool draining = false;
};

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(ConnectionHub& hub, Socket socket) : hub_(hub), socket_(std::move(socket)), charge_(hub.buffered) {}

  /// With a `refusal`, that is all that the client gets.
  void start(std::optional<Response> refusal) {
    place_ = hub_.connections.insert(hub_.connections.end(), shared_from_this());
    refusal ? give_up(*std::move(refusal)) : await_request();
  }

  /// Enforces the time limits. One timer for all connections costs less than setting one for each request.
  void tick(Clock::time_point now) {
    if (phase_ == Phase::working) {
      if (now >= deadline_) {
        exchange_->answer(error_response(Status::deadline_exceeded, kTooLate));
      } else if (client_has_left()) {
        close();
      }
    } else if (now >= deadline_) {
      phase_ == Phase::receiving ? give_up(error_response(Status::request_timeout, kTooSlow)) : close();
    }
  }

  [[nodiscard]] bool is_idle() const { return phase_ == Phase::idle && peek() <= 0; }
  /// Since when it has been the client's turn, or nothing while it is the server's.
  [[nodiscard]] std::optional<Clock::time_point> waiting_since() const {
    return phase_ == Phase::working ? std::nullopt : std::optional(since_);
  }

  /// The caller must hold a pointer to this.
  void close() {
    if (std::exchange(phase_, Phase::closed) == Phase::closed) return;
    if (exchange_) static_cast<void>(std::exchange(exchange_, nullptr)->settle());
    SocketError ignored;
    socket_.close(ignored);
    hub_.connections.erase(place_);
  }

 private:
  enum class Phase { idle, receiving, working, sending, lingering, closed };

  // Smaller reads make a large body several times dearer.
  static constexpr std::size_t kBufferSize = std::size_t{64} << 10;
  // Longer than load balancers keep a connection, so that it is they who close it.
  static constexpr std::chrono::seconds kIdleTime{620};
  static constexpr std::chrono::seconds kLingerTime{2};
  static constexpr std::string_view kTooLate = "the request was not answered within the server's --timeout";
  static constexpr std::string_view kTooSlow = "the request did not arrive within the server's --client-timeout";

  void enter(Phase phase, Clock::duration limit) {
    phase_ = phase;
    since_ = Clock::now();
    deadline_ = since_ + limit;
  }

  void await_request() {
    enter(Phase::idle, kIdleTime);
    filled_ > 0 ? parse() : read();
  }

  void read() {
    reading_ = true;
    socket_.async_read_some(asio::buffer(buffer_.get() + filled_, kBufferSize - filled_),
                            [self = shared_from_this()](SocketError error, std::size_t n) { self->on_read(error, n); });
  }

  void on_read(SocketError error, std::size_t count) {
    reading_ = false;
    if (phase_ == Phase::sending || phase_ == Phase::closed) return;  // The read outlasted its request's time.
    if (error) return close();
    if (phase_ == Phase::lingering) return read();
    filled_ += count;
    parse();
  }

  void parse() {
    try {
      if (phase_ == Phase::idle) {
        enter(Phase::receiving, hub_.options.client_timeout);
        parser_.emplace(hub_.options.max_body_bytes);
      }
      const std::size_t taken = parser_->put({buffer_.get(), filled_});
      if (taken > 0) std::copy(buffer_.get() + taken, buffer_.get() + filled_, buffer_.get());
      filled_ -= taken;
      charge(parser_->body_size());
      if (parser_->is_done()) return hand_over();
    } catch (const Refusal& refusal) {
      return give_up(error_response(refusal.status(), refusal.what()));
    } catch (const std::bad_alloc&) {
      return give_up(error_response(Status::unavailable, "the server is out of memory"));
    }
    if (parser_->take_expectation() && !send_continue()) return close();
    read();
  }

  // Small bodies always pass, so that a few large transfers cannot shut out everyone else.
  void charge(std::size_t bytes) {
    charge_.set(bytes);
    if (bytes > kBufferSize && hub_.buffered > hub_.options.max_buffered_bytes) {
      refuse(Status::unavailable, "the server holds as many bytes of requests and responses as --max-buffered allows; ",
             "try again later");
    }
  }

  // It fits the socket's buffer, unless the client has left earlier responses unread.
  bool send_continue() {
    constexpr std::string_view kLine = "HTTP/1.1 100 Continue\r\n\r\n";
    return ::send(socket_.native_handle(), kLine.data(), kLine.size(), MSG_DONTWAIT) == std::ssize(kLine);
  }

  void hand_over() {
    keep_alive_ = parser_->keep_alive();
    enter(Phase::working, hub_.options.timeout);
    const auto deliver = [&context = hub_.context, weak = weak_from_this()](Response response) {
      asio::post(context, [weak, response = std::move(response)]() mutable {
        const auto self = weak.lock();
        if (self && self->phase_ == Phase::working) self->send(std::move(response));
      });
    };
    exchange_ = std::make_shared<Exchange>(parser_->take(), deadline_, std::move(charge_), deliver);
    parser_.reset();
    hub_.handlers.on_request(exchange_);
  }

  // Where the next request starts is unknown, so the connection ends.
  void give_up(Response response) {
    keep_alive_ = false;
    parser_.reset();
    since_ = Clock::now();
    send(std::move(response));
  }

  void send(Response response) {
    try {
      charge(response.body.size());
    } catch (const Refusal& refusal) {
      if (!response.has_changed_state) response = error_response(refusal.status(), refusal.what());
      charge_.set(response.body.size());
    }
    hub_.handlers.on_response(response, Clock::now() - since_);
    keep_alive_ = keep_alive_ && !hub_.draining;
    head_ = response_head(response, keep_alive_);
    if (!exchange_ || exchange_->request.method != "HEAD") body_ = std::move(response.body);
    exchange_.reset();
    enter(Phase::sending, hub_.options.client_timeout);
    asio::async_write(socket_, std::array<asio::const_buffer, 2>{asio::buffer(head_), asio::buffer(body_)},
                      [self = shared_from_this()](SocketError error, std::size_t) { self->on_sent(error); });
  }

  void on_sent(SocketError error) {
    std::string().swap(body_);
    charge_.set(0);
    if (error || phase_ == Phase::closed) return close();
    if (keep_alive_) return await_request();
    // Closing with bytes unread would reset the connection, and the client might lose the response.
    socket_.shutdown(Socket::shutdown_send, error);
    enter(Phase::lingering, kLingerTime);
    filled_ = 0;
    if (!reading_) read();
  }

  [[nodiscard]] ssize_t peek() const {
    char byte = 0;
    return ::recv(const_cast<Socket&>(socket_).native_handle(), &byte, 1, MSG_PEEK | MSG_DONTWAIT);
  }

  [[nodiscard]] bool client_has_left() const {
    const ssize_t count = peek();
    return count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR);
  }

  ConnectionHub& hub_;
  Socket socket_;
  std::list<std::shared_ptr<Connection>>::iterator place_;
  Phase phase_ = Phase::idle;
  Clock::time_point since_;
  Clock::time_point deadline_;
  std::unique_ptr<char[]> buffer_{new char[kBufferSize]};  // Not zeroed, so an idle client takes few pages.
  std::size_t filled_ = 0;
  bool reading_ = false;
  bool keep_alive_ = false;
  std::optional<RequestParser> parser_;
  BufferCharge charge_;
  ExchangePtr exchange_;
  std::string head_;
  std::string body_;
};

}  // namespace weightmap::server
