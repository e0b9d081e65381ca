// What the C interface's handles hold, and how its functions keep exceptions in.
#pragma once

#include <weightmap/c.h>
#include <weightmap/weightmap.h>

#include <mutex>
#include <optional>

#include "runtime/src/base/message.h"

struct weightmap_error {
  std::int32_t code;
  std::string message;
};

struct weightmap_options {
  std::optional<weightmap::Paging> paging;
  weightmap::PredictOptions predict;
  weightmap::PoolOptions pool;
  std::chrono::milliseconds timeout{};

  /// For a run that starts now.
  [[nodiscard]] weightmap::RunOptions limits() const;
};

struct weightmap_model {
  explicit weightmap_model(weightmap::Model opened) : model(std::move(opened)) {}

  weightmap::Model model;
  // The rest is made when first asked for, so that opening stays as quick as in C++. It never changes afterwards.
  mutable std::mutex mutex;
  mutable std::vector<std::unique_ptr<std::string>> tensor_names;  ///< The container's own have no NUL at the end.
  mutable std::optional<weightmap::GraphInfo> graph;
  mutable std::vector<weightmap_port> ports;  ///< The inputs, and then the outputs.
};

struct weightmap_state {
  weightmap::PredictorState state;
  std::vector<std::byte> bytes{};
};

namespace weightmap::c {

/// Call in a catch block.
weightmap_error* current_error() noexcept;

template <typename Action>
weightmap_error* guarded(const Action& action) noexcept {
  try {
    action();
    return nullptr;
  } catch (...) {
    return current_error();
  }
}

/// Throws if the argument `name` is NULL.
template <typename T>
T* given(T* pointer, std::string_view name) {
  if (pointer == nullptr) fail(ErrorCode::invalid_argument, "the argument ", quote(name), " is NULL");
  return pointer;
}

/// Sets `*result` to what `make` returns. `make` is not called without a place for that.
template <typename T, typename Make>
weightmap_error* produce(T* result, const Make& make) noexcept {
  return guarded([&] {
    T* const place = given(result, "result");
    *place = make();
  });
}

inline weightmap_options or_defaults(const weightmap_options* options) {
  return options != nullptr ? *options : weightmap_options();
}

/// `data` may be NULL if there are none.
inline std::span<const std::byte> bytes_at(const void* data, std::size_t size) {
  return {static_cast<const std::byte*>(size == 0 ? data : given(data, "data")), size};
}

void check_position(std::size_t position, std::size_t count, std::string_view what);

}  // namespace weightmap::c
