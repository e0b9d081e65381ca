#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

namespace weightmap {

namespace executor {
struct SavedState;
}

/// What a predictor carries from run to run, held outside it: the state of RNNs, the history of convolutions, and
/// variables. `Predictor::take_state` makes one. It refers to no predictor and keeps no model alive, a copy is
/// independent, and any number of threads may read one.
class PredictorState {
 public:
  /// The start of a stream, which fits every predictor. A state that was moved from is this too.
  PredictorState() noexcept;
  PredictorState(const PredictorState& other);
  PredictorState(PredictorState&& other) noexcept;
  PredictorState& operator=(const PredictorState& other);
  PredictorState& operator=(PredictorState&& other) noexcept;
  ~PredictorState();

  /// That of the numbers it holds.
  [[nodiscard]] std::size_t size_bytes() const noexcept;

  /// With a checksum, for another process that runs the same release.
  [[nodiscard]] std::vector<std::byte> to_bytes() const;
  /// Throws `ErrorCode::damaged` for bytes that `to_bytes` did not give, and `unsupported` for another release's.
  [[nodiscard]] static PredictorState from_bytes(std::span<const std::byte> bytes);

 private:
  friend class Predictor;
  std::unique_ptr<executor::SavedState> saved_;
};

}  // namespace weightmap
