// Counters in Prometheus's text format. Their number has a bound, however many models there are.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "tools/cli/server/http/exchange.h"

namespace weightmap::server {

/// Safe to use from any thread.
class Metrics {
 public:
  /// A figure that is kept elsewhere. A name that ends in "_total" is a counter's.
  struct Figure {
    std::string_view name;
    std::string_view help;
    std::uint64_t value;
  };

  void count_response(Status status, Clock::duration time);
  /// Only for a model that exists.
  void count_prediction(const std::string& model, Status status);

  [[nodiscard]] std::string text(std::initializer_list<Figure> figures) const;

 private:
  static constexpr std::array<double, 12> kBucketSeconds = {0.0001, 0.00025, 0.001, 0.0025, 0.01, 0.025,
                                                            0.1,    0.25,    1,     2.5,    10,   30};
  using StatusCounts = std::map<Status, std::uint64_t>;

  mutable std::mutex mutex_;
  StatusCounts responses_;
  std::array<std::uint64_t, kBucketSeconds.size() + 1> buckets_{};
  double seconds_ = 0;
  std::map<std::string, std::map<std::string_view, std::uint64_t>> predictions_;  // By model and status.
};

}  // namespace weightmap::server
