#pragma once

#include <weightmap/array.h>
#include <weightmap/lifetime.h>
#include <weightmap/model.h>
#include <weightmap/predictor_state.h>

#include <chrono>
#include <cstddef>
#include <functional>
#include <initializer_list>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weightmap {

struct PredictOptions {
  /// The most threads that a run uses, the caller's included. 0 means one per CPU that the process may use.
  unsigned threads = 0;
  /// Keeps the state of every RNN and the history of every causal convolution between runs, so that a sequence fed in
  /// chunks along axis 1 gives what the whole would. Refused where the graph makes that untrue.
  bool streaming = false;
  /// Examples computed at a time; 0 chooses by the size of their activations. A graph that mixes
  /// examples or carries state always runs whole.
  std::size_t batch_size = 0;
  /// A run that needs more scratch memory than this is refused.
  std::size_t max_scratch_bytes = std::size_t{8} << 30;
  /// Records the time of each operation for `Predictor::profile`.
  bool profile = false;
  /// Asked on the calling thread: between the pieces of a batch, and every few milliseconds of work between operations
  /// and between the steps of an RNN. True ends the run with `ErrorCode::cancelled`.
  std::function<bool()> should_stop{};
  /// Shown the floats or ints that each operation gives, on the calling thread, for each piece of a batch. The array is
  /// valid during the call. No operations are fused then, so a run is slower and its last bits may differ.
  std::function<void(std::string_view layer, const ArrayView& values)> observe{};
};

/// What may differ between the runs of one predictor.
struct RunOptions {
  /// Checked at the start, and whenever `should_stop` is asked. Past it the run ends with
  /// `ErrorCode::deadline_exceeded`.
  std::chrono::steady_clock::time_point deadline = std::chrono::steady_clock::time_point::max();
  /// Unless empty or 0, these two take the place of the predictor's own.
  std::function<bool()> should_stop{};
  unsigned threads = 0;
  /// A run whose results would take more than this is refused before it starts. The text of strings does not count.
  std::size_t max_output_bytes = std::numeric_limits<std::size_t>::max();
  /// Told on the calling thread, between the pieces of a batch, how many of its examples are done.
  std::function<void(std::size_t done, std::size_t total)> progress{};
};

/// The results of one run, in the model's order. They own their memory, the text of strings included: copies share
/// it, it outlives the predictor, and no later run changes it.
class WEIGHTMAP_OWNER Outputs {
 public:
  /// An array of an `Outputs` that is about to end. It differs from its base only in what compilers warn of.
  struct WEIGHTMAP_VIEW Expiring : ArrayView {
    explicit Expiring(const ArrayView& array) : ArrayView(array) {}
    [[nodiscard]] std::span<const std::byte> bytes() const noexcept WEIGHTMAP_LIFETIMEBOUND {
      return ArrayView::bytes();
    }
    template <typename T>
    [[nodiscard]] std::span<const T> values() const WEIGHTMAP_LIFETIMEBOUND {
      return ArrayView::values<T>();
    }
  };

  [[nodiscard]] std::size_t size() const noexcept { return arrays_.size(); }
  [[nodiscard]] const ArrayView& operator[](std::size_t position) const& { return arrays_[position]; }
  [[nodiscard]] const Expiring& operator[](std::size_t position) const&& WEIGHTMAP_LIFETIMEBOUND {
    return expiring_[position];
  }
  /// The first output of that name or alias. Throws `ErrorCode::not_found`, with the names, if there is none.
  [[nodiscard]] const ArrayView& at(std::string_view name) const& { return arrays_[position_of(name)]; }
  [[nodiscard]] const Expiring& at(std::string_view name) const&& WEIGHTMAP_LIFETIMEBOUND {
    return expiring_[position_of(name)];
  }
  [[nodiscard]] std::size_t position_of(std::string_view name) const;
  [[nodiscard]] const std::string& name(std::size_t position) const WEIGHTMAP_LIFETIMEBOUND;
  [[nodiscard]] std::span<const ArrayView>::iterator begin() const noexcept WEIGHTMAP_LIFETIMEBOUND {
    return arrays_.begin();
  }
  [[nodiscard]] std::span<const ArrayView>::iterator end() const noexcept WEIGHTMAP_LIFETIMEBOUND {
    return arrays_.end();
  }

 private:
  friend class Predictor;
  Outputs(std::shared_ptr<const void> owner, std::span<const ArrayView> arrays, const Expiring* expiring)
      : owner_(std::move(owner)), arrays_(arrays), expiring_(expiring) {}

  std::shared_ptr<const void> owner_;
  std::span<const ArrayView> arrays_;
  const Expiring* expiring_;  // The same arrays.
};

struct OperationTime {
  std::string layer;
  std::string kind;  ///< With whatever was fused into it, as in "Conv+ScaleShift+clip".
  std::vector<std::int64_t> output_shape;
  double seconds = 0;
  double multiply_adds = 0;  ///< 0 for operations that are not matrix products or convolutions.
};

/// Runs a model's graph on the mapped weights. It holds plans and state, so use one per
/// thread; any number may share a model, which each keeps alive.
class Predictor {
 public:
  /// Checks the graph. Throws `ErrorCode::unsupported`, with the reason, if the model has none.
  explicit Predictor(Model model, PredictOptions options = {});
  Predictor(Predictor&& other) noexcept;
  Predictor& operator=(Predictor&& other) noexcept;
  ~Predictor();

  /// Takes one array per input, in the model's order, each with all the axes of its `Port`. Any real
  /// dtype is converted; an integer input refuses values that it cannot hold exactly, and a string input takes only
  /// strings. The inputs are read only during the call. From the third run with the same shapes on, a run allocates
  /// nothing, unless its text has new lengths, its results take 16 MiB or more, or those of more than one earlier run
  /// are still held. A failed run leaves the state as it was.
  Outputs run(std::span<const ArrayView> inputs);
  Outputs run(std::initializer_list<ArrayView> inputs) { return run({inputs.begin(), inputs.size()}); }
  Outputs run(std::span<const ArrayView> inputs, const RunOptions& options);
  Outputs run(std::initializer_list<ArrayView> inputs, const RunOptions& options) {
    return run({inputs.begin(), inputs.size()}, options);
  }

  /// As `run`, with the inputs in any order.
  Outputs run_named(std::span<const NamedInput> inputs, const RunOptions& options = {});
  Outputs run_named(std::initializer_list<NamedInput> inputs, const RunOptions& options = {}) {
    return run_named({inputs.begin(), inputs.size()}, options);
  }

  /// Forgets the state of RNNs and convolutions, and gives variables that the graph assigns to their initial values.
  void reset() noexcept;

  /// Moves the state out, which leaves the predictor as `reset` does.
  [[nodiscard]] PredictorState take_state();
  /// Replaces the state. One from another model, or from a predictor that differs in `streaming`, is refused with
  /// `ErrorCode::invalid_argument`, and both then stay as they were. Moving it in copies no numbers.
  void put_state(PredictorState&& state);
  void put_state(const PredictorState& state);

  /// The operations of the last run, if `PredictOptions::profile` is set.
  [[nodiscard]] std::vector<OperationTime> profile() const;

  /// An estimate of what it keeps between runs: scratch memory, plans, state, and room for results.
  [[nodiscard]] std::size_t memory_bytes() const noexcept;

  [[nodiscard]] const Model& model() const noexcept WEIGHTMAP_LIFETIMEBOUND;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace weightmap
