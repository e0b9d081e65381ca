// Answering the requests that need a model or the disk.
#pragma once

#include <weightmap/pooled_model.h>
#include <weightmap/predictor.h>

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "tools/cli/server/metrics.h"
#include "tools/cli/server/models/repository.h"
#include "tools/cli/server/options.h"
#include "tools/cli/server/sequences.h"

namespace weightmap::server {

/// What all requests share.
struct Backend {
  const ServeOptions& options;
  Repository& repository;
  Sequences& sequences;
  Metrics& metrics;
};

/// One request, on a worker's thread.
class Call {
 public:
  /// A prediction may use `threads`.
  Call(const Backend& backend, const Route& route, const Waiter& waiter, unsigned threads)
      : backend_(backend), route_(route), waiter_(waiter), threads_(threads) {}

  /// Answers the request, or leaves the waiter with a conversion.
  void run();

 private:
  // These return nothing if the request has been answered or waits, and throw a `Refusal` or an `Error`.
  std::optional<Response> respond();
  std::optional<Response> status();
  std::optional<Response> describe();
  std::optional<Response> predict();
  std::optional<Response> infer();
  void infer_in_sequence(const InferRequest& request, const SequenceStep& step);
  Response index();

  /// Sets `found_`. False if the request waits.
  bool find_model(std::string_view signature = kDefaultSignature);
  bool waits_for(const Resolution& resolution);
  void check_serves_signature() const;
  Outputs compute(const PooledModel& model, std::span<const InputTensor> inputs, PredictorState* state) const;
  std::string_view body();

  const Backend& backend_;
  const Route& route_;
  const Waiter& waiter_;
  const unsigned threads_;
  std::string decoded_body_;
  Resolution found_;  // It lasts until the answer is on its way, since letting a model go may evict others.
  bool model_exists_ = false;
};

/// Call in a catch block: the response for that exception.
Response response_for_current_error();

}  // namespace weightmap::server
