#include "tools/cli/server/metrics.h"

#include <algorithm>
#include <chrono>

namespace weightmap::server {
namespace {

// As TensorFlow Serving labels its counter.
std::string_view tensorflow_status_name(Status status) {
  switch (status) {
    case Status::ok:
      return "OK";
    case Status::too_large:
      return "RESOURCE_EXHAUSTED";
    case Status::conflict:
      return "ABORTED";
    case Status::unavailable:
      return "UNAVAILABLE";
    case Status::deadline_exceeded:
      return "DEADLINE_EXCEEDED";
    default:
      return status < Status::internal_error ? "INVALID_ARGUMENT" : "INTERNAL";
  }
}

// After `printable` there is no line break left to escape.
std::string label_value(std::string_view text) {
  std::string escaped;
  for (const char letter : printable(text)) {
    if (letter == '"' || letter == '\\') escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

std::string metric_heading(std::string_view name, std::string_view type, std::string_view help) {
  return concat("# HELP ", name, ' ', help, "\n# TYPE ", name, ' ', type, '\n');
}

}  // namespace

void Metrics::count_response(Status status, Clock::duration time) {
  const double seconds = std::chrono::duration<double>(time).count();
  const std::lock_guard lock(mutex_);
  ++responses_[status];
  ++buckets_[std::lower_bound(kBucketSeconds.begin(), kBucketSeconds.end(), seconds) - kBucketSeconds.begin()];
  seconds_ += seconds;
}

void Metrics::count_prediction(const std::string& model, Status status) {
  constexpr std::size_t kMostNamed = 100;
  static const std::string kOthers = "/other";  // No model has a slash in its name.
  const std::string label = label_value(model);
  const std::lock_guard lock(mutex_);
  const bool is_named = predictions_.size() < kMostNamed || predictions_.contains(label);
  ++predictions_[is_named ? label : kOthers][tensorflow_status_name(status)];
}

std::string Metrics::text(std::initializer_list<Figure> figures) const {
  std::string text;
  for (const auto& [name, help, value] : figures) {
    text += concat(metric_heading(name, name.ends_with("_total") ? "counter" : "gauge", help), name, ' ', value, '\n');
  }
  const std::lock_guard lock(mutex_);
  constexpr std::string_view kResponses = "weightmap_responses_total";
  text += metric_heading(kResponses, "counter", "Responses, by HTTP status.");
  for (const auto& [status, count] : responses_) {
    text += concat(kResponses, "{code=\"", static_cast<int>(status), "\"} ", count, '\n');
  }

  constexpr std::string_view kTimes = "weightmap_response_seconds";
  text += metric_heading(kTimes, "histogram", "From the end of a request to the start of its response.");
  std::uint64_t total = 0;
  for (std::size_t i = 0; i < buckets_.size(); ++i) {
    const std::string bound = i < kBucketSeconds.size() ? concat(kBucketSeconds[i]) : "+Inf";
    text += concat(kTimes, "_bucket{le=\"", bound, "\"} ", total += buckets_[i], '\n');
  }
  text += concat(kTimes, "_sum ", seconds_, '\n', kTimes, "_count ", total, '\n');

  constexpr std::string_view kPredictions = ":tensorflow:serving:request_count";
  text += metric_heading(kPredictions, "counter", "Predictions of the first 100 models to be used, and of all others.");
  for (const auto& [model, counts] : predictions_) {
    for (const auto& [status, count] : counts) {
      text += concat(kPredictions, "{model_name=\"", model, "\",status=\"", status, "\"} ", count, '\n');
    }
  }
  return text;
}

}  // namespace weightmap::server
