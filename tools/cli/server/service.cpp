#include "tools/cli/server/service.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <thread>
#include <utility>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace weightmap::server {
namespace {

// Each chore has a thread of its own, since any may wait for a disk. It lasts as long as the process.
void repeat_forever(Clock::duration interval, Log& log, std::function<void()> chore) {
  std::thread([interval, &log, chore = std::move(chore)] {
    while (true) {
      std::this_thread::sleep_for(interval);
      try {
        chore();
      } catch (const std::exception& error) {
        log.write_rarely("failed", {{"reason", error.what()}});
      }
    }
  }).detach();
}

}  // namespace

Service::Service(const ServeOptions& options)
    : options_(options),
      sequences_(options.sequences),
      repository_(options.models, options.max_queue, log_),
      http_(options.http, {[this](const ExchangePtr& exchange) { on_request(exchange); },
                           [this](const Response& response, Clock::duration time) { on_response(response, time); },
                           [this] { on_drain(); }}),
      dispatcher_(options.threads, options.max_queue) {}

void Service::run() {
  using std::chrono::milliseconds;
  using std::chrono::seconds;
  const auto within_reason = [](Clock::duration time) {
    return std::clamp<Clock::duration>(time, milliseconds(100), seconds(60));
  };
  repeat_forever(within_reason(5 * options_.models.poll), log_, [this] { sweep(); });
  repeat_forever(within_reason(options_.sequences.idle_time / 10), log_, [this] { sequences_.expire(); });
  if (!options_.model_config_file.empty() && options_.config_poll_seconds > 0) {
    repeat_forever(seconds(options_.config_poll_seconds), log_, [this] { reload_config(); });
  }
  int status = 0;
  try {
    http_.run();
    log_.write("stopped", {});
  } catch (const std::exception& error) {
    log_.write("stopped", {{"reason", error.what()}});
    status = cli::kExitFailure;
  }
  repository_.conversions().stop();
  log_.flush();
  ::_exit(status);
}

void Service::on_request(const ExchangePtr& exchange) {
  try {
    const Route route = find_route(exchange->request.method, exchange->request.target, options_.metrics_path);
    if (!route.allow.empty()) {
      Response response = error_response(Status::method_not_allowed, concat("this URL takes only ", route.allow));
      response.allow = route.allow;
      exchange->answer(std::move(response));
    } else if (route.endpoint <= Endpoint::metrics) {
      exchange->answer(answer_at_once(route.endpoint));  // A probe must not wait behind predictions.
    } else {
      enqueue(exchange, route);
    }
  } catch (const std::exception&) {
    exchange->answer(response_for_current_error());
  }
}

void Service::enqueue(const ExchangePtr& exchange, const Route& route) {
  const auto work = [this, exchange, route] {
    // A prediction spreads over the threads only while no other wants them.
    const Dispatcher::Load load = dispatcher_.load();
    const unsigned threads = load.queued + load.running > 1 ? 1 : options_.threads;
    const Waiter waiter{exchange, [this, exchange, route] { enqueue(exchange, route); }};
    Call(backend_, route, waiter, threads).run();
  };
  dispatcher_.submit(route.model.name, {exchange, work});
}

void Service::on_response(const Response& response, Clock::duration time) {
  metrics_.count_response(response.status, time);
  if (response.status >= Status::internal_error) {
    log_.write_rarely("refused",
                      {{"status", std::to_string(static_cast<int>(response.status))}, {"body", response.body}});
  }
}

void Service::on_drain() {
  draining_ = true;
  log_.write("draining", {});
}

Response Service::answer_at_once(Endpoint endpoint) {
  switch (endpoint) {
    case Endpoint::alive:
      return {.body = R"({"status": "alive"})"};
    case Endpoint::live:
      return {.body = R"({"live": true})"};
    case Endpoint::ready:
      return draining_ ? Response{Status::unavailable, R"({"ready": false})"} : Response{.body = R"({"ready": true})"};
    case Endpoint::server_metadata:
      return {.body = server_metadata_json()};
    default:
      return metrics_response();
  }
}

Response Service::metrics_response() {
  const PoolStats pool = repository_.pool().stats();
  const Dispatcher::Load load = dispatcher_.load();
  const Sequences::Totals streams = sequences_.totals();
  return {.body = metrics_.text({
              {"weightmap_hits_total", "Requests whose model was in memory.", pool.hits},
              {"weightmap_misses_total", "Requests that brought a model in.", pool.misses},
              {"weightmap_evictions_total", "Models that made room.", pool.evictions},
              {"weightmap_replacements_total", "Files that took the place of another.", pool.replacements},
              {"weightmap_rejected_replacements_total", "Bad files that did not.", pool.rejected_replacements},
              {"weightmap_open_models", "Models that are mapped, in memory or not.", pool.open_models},
              {"weightmap_model_bytes", "What models are charged against the budget.", pool.charged_bytes},
              {"weightmap_scratch_bytes", "What predictors are charged against the budget.", pool.scratch_bytes},
              {"weightmap_connections", "Open connections.", http_.connection_count()},
              {"weightmap_buffered_bytes", "The bodies of requests and responses.", http_.buffered_bytes()},
              {"weightmap_queued_requests", "Requests that wait for a thread.", load.queued},
              {"weightmap_running_requests", "Requests that have a thread.", load.running},
              {"weightmap_streams", "Open sequences.", streams.count},
              {"weightmap_stream_bytes", "The state of the open sequences.", streams.bytes},
          }),
          .content_type = "text/plain; version=0.0.4; charset=utf-8"};
}

void Service::sweep() {
  repository_.sweep();
#ifdef __GLIBC__
  ::malloc_trim(0);  // Otherwise what a burst of large requests took stays with the process.
#endif
}

// A file that cannot be read leaves the models as they are.
void Service::reload_config() { repository_.catalog().configure(read_model_configs(options_.model_config_file)); }

}  // namespace weightmap::server
