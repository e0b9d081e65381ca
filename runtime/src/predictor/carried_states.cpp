#include "runtime/src/predictor/carried_states.h"

#include <algorithm>
#include <utility>

#include "runtime/src/base/message.h"

namespace weightmap::executor {

void CarriedStates::prepare(std::size_t count) {
  if (count == states_.size()) return;
  if (std::any_of(states_.begin(), states_.end(), [](const CarriedState& state) { return !state.current.empty(); })) {
    fail(ErrorCode::invalid_argument, printable(model_.path()), ": the predictor carries a state of ", states_.size(),
         " parts, but these inputs need ", count, "; reset the predictor to change that");
  }
  states_.assign(count, {});
}

void CarriedStates::commit() noexcept {
  for (CarriedState& state : states_) state.commit();
}

void CarriedStates::reset() noexcept {
  for (CarriedState& state : states_) state.current.clear();
}

std::size_t CarriedStates::memory_bytes() const noexcept {
  std::size_t count = 0;
  for (const CarriedState& state : states_) count += state.current.capacity() + state.next.capacity();
  if (spare_) {
    for (const SavedState::Part& part : spare_->parts) count += part.values.capacity();
  }
  return count * sizeof(float);
}

std::unique_ptr<SavedState> CarriedStates::take() {
  if (!spare_) spare_ = std::make_unique<SavedState>();
  spare_->content_hash = model_.content_hash();
  spare_->streaming = streaming_;
  spare_->parts.resize(states_.size());
  exchange(*spare_);
  reset();
  return std::move(spare_);
}

void CarriedStates::put(std::unique_ptr<SavedState>& saved) {
  if (!saved) return reset();
  check_origin(*saved);
  if (saved->parts.empty()) {
    reset();
  } else {
    states_.resize(saved->parts.size());
    exchange(*saved);
  }
  spare_ = std::move(saved);
}

void CarriedStates::put_copy(const SavedState* saved) {
  if (saved == nullptr) return reset();
  std::unique_ptr<SavedState> copy = spare_ ? std::move(spare_) : std::make_unique<SavedState>();
  *copy = *saved;
  put(copy);
}

void CarriedStates::check_origin(const SavedState& saved) const {
  if (saved.content_hash != model_.content_hash()) {
    fail(ErrorCode::invalid_argument, printable(model_.path()),
         ": this state was taken from another model, or from another version of this file; put it into a predictor of "
         "that model, or start the stream again");
  }
  if (saved.streaming != streaming_) {
    fail(ErrorCode::invalid_argument, printable(model_.path()), ": this state was taken from a predictor ",
         saved.streaming ? "with" : "without", " streaming, and fits only such a one");
  }
}

void CarriedStates::exchange(SavedState& saved) noexcept {
  for (std::size_t i = 0; i < states_.size(); ++i) {
    states_[i].current.swap(saved.parts[i].values);
    std::swap(states_[i].current_shape, saved.parts[i].shape);
  }
}

}  // namespace weightmap::executor
