#include "tools/cli/server/call.h"

#include <algorithm>
#include <new>
#include <utility>
#include <vector>

#include "tools/cli/common/json_writer.h"
#include "tools/cli/server/protocol/encodings.h"

namespace weightmap::server {
namespace {

Status status_of_failed_run(const Error& error) {
  if (error.code() == ErrorCode::deadline_exceeded || error.code() == ErrorCode::cancelled) {
    return Status::deadline_exceeded;
  }
  if (error.fault() == Fault::limit) return Status::too_large;
  // A model that loads and is `unsupported` has been asked for what it cannot do, such as to stream.
  const bool is_requests_fault = error.fault() == Fault::input || error.code() == ErrorCode::unsupported;
  return is_requests_fault ? Status::bad_request : Status::unavailable;
}

std::span<const ArrayView> arrays_of(const Outputs& outputs) { return {outputs.begin(), outputs.end()}; }

}  // namespace

Response response_for_current_error() {
  try {
    throw;
  } catch (const Refusal& refusal) {
    return error_response(refusal.status(), refusal.what());
  } catch (const Error& error) {
    return error_response(Status::unavailable, error.what());
  } catch (const std::bad_alloc&) {
    return error_response(Status::unavailable, "the server is out of memory");
  } catch (const std::exception& error) {
    return error_response(Status::internal_error, error.what());
  }
}

void Call::run() {
  constexpr int kMostTries = 3;
  std::optional<Response> response;
  for (int tries = 1;; ++tries) {
    try {
      response = respond();
    } catch (const Error& error) {
      // The file changed under the request. If it is whole by now, the next try finds that.
      if (error.code() == ErrorCode::io && tries < kMostTries) continue;
      response = response_for_current_error();
    } catch (const std::exception&) {
      response = response_for_current_error();
    }
    break;
  }
  if (!response) return;
  if (model_exists_ && (route_.endpoint == Endpoint::predict || route_.endpoint == Endpoint::infer)) {
    backend_.metrics.count_prediction(route_.model.name, response->status);
  }
  waiter_.exchange->answer(*std::move(response));
}

std::optional<Response> Call::respond() {
  found_ = {};
  switch (route_.endpoint) {
    case Endpoint::predict:
      return predict();
    case Endpoint::infer:
      return infer();
    case Endpoint::status:
      return status();
    case Endpoint::index:
      return index();
    case Endpoint::unload:
      if (backend_.repository.unload(route_.model.name)) return Response{.body = "{}"};
      refuse(Status::not_found, "there is no model ", quote(route_.model.name));
    default:
      return describe();
  }
}

std::string_view Call::body() {
  return decoded_body(waiter_.exchange->request, backend_.options.http.max_body_bytes, decoded_body_);
}

bool Call::waits_for(const Resolution& resolution) {
  if (resolution.model || resolution.converting.empty()) return false;
  backend_.repository.conversions().wait(resolution.converting, waiter_);
  return true;
}

bool Call::find_model(std::string_view signature) {
  const ModelSpec& spec = route_.model;
  found_ = backend_.repository.resolve(spec, std::string(signature));
  if (found_.tried.empty()) {
    const auto labelled = found_.listing->labels.find(spec.label.value_or(""));
    const bool is_labelled = spec.label && labelled != found_.listing->labels.end();
    refuse(Status::not_found, "Servable not found for request: ",
           spec.version || is_labelled
               ? concat("Specific(", spec.name, ", ", is_labelled ? labelled->second : *spec.version, ')')
               : concat("Latest(", spec.name, ')'));
  }
  model_exists_ = true;
  if (waits_for(found_)) return false;
  if (found_.model) return true;
  refuse(Status::unavailable, "model ", quote(spec.name), " cannot be served: ", found_.tried.front().reason);
}

// TensorFlow Serving's clients mean the signature, and would take the Keras model's results for its.
void Call::check_serves_signature() const {
  if (const auto note = found_.model->model().metadata("signature_note")) {
    bad_request("model ", quote(route_.model.name), " is not served through /v1, since ", *note);
  }
}

Outputs Call::compute(const PooledModel& model, std::span<const InputTensor> inputs, PredictorState* state) const {
  const Exchange& exchange = *waiter_.exchange;
  // A stateful model goes on from its state as it does in Keras. Any other takes one sequence in chunks.
  const PredictOptions options{.streaming = state != nullptr && !model.graph().stateful,
                               .max_scratch_bytes = backend_.options.max_scratch_bytes};
  const RunOptions limits{.deadline = exchange.deadline,
                          .should_stop = [&exchange] { return exchange.is_settled(); },
                          .threads = threads_,
                          .max_output_bytes = backend_.options.max_response_bytes};
  const std::vector<ArrayView> arrays = views_of(inputs);
  try {
    return state != nullptr ? model.run(*state, arrays, options, limits) : model.run(arrays, options, limits);
  } catch (const Error& error) {
    if (error.fault() == Fault::system) throw;
    // A client knows the model by its name, not by its file.
    std::string_view message = error.what();
    if (const std::string file = printable(model.model().path()) + ": "; message.starts_with(file)) {
      message.remove_prefix(file.size());
    }
    refuse(status_of_failed_run(error), "model ", quote(route_.model.name), ": ", message);
  }
}

std::optional<Response> Call::predict() {
  const PredictRequest request(body());
  if (!find_model(request.signature())) return std::nullopt;
  check_serves_signature();
  const GraphInfo& graph = found_.model->graph();
  const Outputs outputs = compute(*found_.model, request.inputs(graph.inputs), nullptr);
  return Response{.body = request.reply(graph.outputs, arrays_of(outputs), backend_.options.max_response_bytes)};
}

std::optional<Response> Call::infer() {
  const InferRequest request(body(), waiter_.exchange->request.json_length);
  if (const std::optional<SequenceStep> step = request.sequence()) {
    infer_in_sequence(request, *step);
    return std::nullopt;
  }
  if (!find_model()) return std::nullopt;
  const GraphInfo& graph = found_.model->graph();
  const auto wanted = request.wanted_outputs(graph.outputs);
  const Outputs outputs = compute(*found_.model, request.inputs(graph.inputs), nullptr);
  return request.reply(route_.model.name, found_.version(), graph.outputs, arrays_of(outputs), wanted,
                       backend_.options.max_response_bytes);
}

// The state moves on only together with a successful answer, and before that is sent.
void Call::infer_in_sequence(const InferRequest& request, const SequenceStep& step) {
  const ModelSpec& spec = route_.model;
  if (step.starts && !find_model()) return;
  std::optional<Sequences::Turn> turn(std::in_place, backend_.sequences, spec.name, step);
  std::optional<OpenStream>& stream = turn->stream();
  model_exists_ = true;
  if (stream && spec.version && *spec.version != stream->version) {
    bad_request("sequence ", step.id, " runs on version ", stream->version, ", not ", *spec.version);
  }
  Response response;
  std::optional<OpenStream> next;
  try {
    if (stream) found_.model = backend_.repository.pool().use(stream->content);
    const PooledModel& model = *found_.model;
    next = stream ? *stream : OpenStream{model.version(), found_.version(), {}};
    const GraphInfo& graph = model.graph();
    const auto wanted = request.wanted_outputs(graph.outputs);
    const Outputs outputs = compute(model, request.inputs(graph.inputs), &next->state);
    response = request.reply(spec.name, next->version, graph.outputs, arrays_of(outputs), wanted,
                             backend_.options.max_response_bytes);
    next->content = model.version();
  } catch (const Error& error) {
    if (!stream || error.fault() == Fault::limit) throw;
    stream.reset();
    refuse(Status::conflict, "sequence ", step.id, " has lost its model, and must start again: ", error.what());
  }
  step.ends ? next.reset() : turn->reserve(next->state.size_bytes());
  if (!waiter_.exchange->settle()) return;
  stream = std::move(next);
  turn.reset();
  backend_.metrics.count_prediction(spec.name, Status::ok);
  response.has_changed_state = true;
  waiter_.exchange->deliver(std::move(response));
}

// Only the version that would serve is loaded. Those below it count as available until a request shows otherwise.
std::optional<Response> Call::status() {
  const ModelSpec spec{route_.model.name, route_.model.version};
  found_ = backend_.repository.resolve(spec, std::string(kDefaultSignature));
  if (found_.tried.empty()) {
    refuse(Status::not_found, spec.version ? concat("Could not find version ", *spec.version, " of model ", spec.name)
                                           : concat("Could not find any versions of model ", spec.name));
  }
  if (waits_for(found_)) return std::nullopt;
  std::vector<VersionStatus> versions = found_.tried;
  for (const StoredVersion& stored : found_.listing->offered()) {
    if (!spec.version && stored.number < found_.version()) versions.push_back({stored.number});
  }
  return Response{.body = status_json(versions)};
}

std::optional<Response> Call::describe() {
  if (!find_model()) return std::nullopt;
  const std::string& name = route_.model.name;
  const GraphInfo& graph = found_.model->graph();
  if (route_.endpoint == Endpoint::signature) {
    check_serves_signature();
    return Response{.body = signature_json(name, found_.version(), kDefaultSignature, graph)};
  }
  if (route_.endpoint != Endpoint::model_metadata) {
    return Response{.body =
                        cli::JsonWriter().begin_object().field("name", name).field("ready", true).end_object().text()};
  }
  std::vector<std::int64_t> versions;
  for (const StoredVersion& stored : found_.listing->offered()) versions.push_back(stored.number);
  std::reverse(versions.begin(), versions.end());
  return Response{.body = model_metadata_json(name, versions, graph)};
}

// Nothing is opened, so READY means that a request would try.
Response Call::index() {
  Catalog& catalog = backend_.repository.catalog();
  cli::JsonWriter json;
  json.begin_array();
  for (const std::string& name : catalog.names()) {
    if (waiter_.exchange->is_settled()) break;
    try {
      const std::shared_ptr<const Listing> listing = catalog.find(name, false);
      for (const StoredVersion& stored : listing->offered()) {
        json.begin_object().field("name", name).field("version", std::to_string(stored.number));
        json.field("state", "READY").end_object();
      }
    } catch (const Error& error) {
      json.begin_object().field("name", name).field("state", "UNAVAILABLE").field("reason", error.what()).end_object();
    }
  }
  return {.body = json.end_array().text()};
}

}  // namespace weightmap::server
