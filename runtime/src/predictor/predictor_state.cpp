// As bytes, a state is 64-bit words: the release, the model, whether it streams, and the number of parts. For each part
// follow its rank, its lengths, the number of its values, and those in 32 bits. A checksum of all that comes last. The
// start of a stream has only the release and the checksum.
#include <weightmap/predictor_state.h>

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "runtime/src/base/hash.h"
#include "runtime/src/base/message.h"
#include "runtime/src/predictor/carried_states.h"

namespace weightmap {
namespace {

using executor::SavedState;

// What the parts mean may change with any release.
std::uint64_t release_word() { return hash_bytes(std::as_bytes(std::span(std::string_view(WEIGHTMAP_VERSION)))); }

void append_word(std::vector<std::byte>& bytes, std::uint64_t word) {
  const auto more = std::as_bytes(std::span(&word, 1));
  bytes.insert(bytes.end(), more.begin(), more.end());
}

class StateReader {
 public:
  explicit StateReader(std::span<const std::byte> bytes) : rest_(bytes) {}

  static void require(bool condition, std::string_view problem) {
    if (!condition) fail(ErrorCode::damaged, "the predictor's state is damaged: ", problem, "; start the stream again");
  }

  [[nodiscard]] bool at_end() const { return rest_.empty(); }

  std::uint64_t word() {
    std::uint64_t word = 0;
    fill(std::as_writable_bytes(std::span(&word, 1)));
    return word;
  }

  SavedState::Part part() {
    SavedState::Part part;
    const std::uint64_t rank = word();
    require(rank <= schema::kMaxGraphRank, "a part has too many axes");
    for (std::uint64_t axis = 0; axis < rank; ++axis) part.shape.push_back(static_cast<executor::Index>(word()));
    const std::uint64_t count = word();
    require(count <= rest_.size() / sizeof(float), "it is cut off");
    part.values.resize(count);
    fill(std::as_writable_bytes(std::span(part.values)));
    return part;
  }

 private:
  void fill(std::span<std::byte> target) {
    require(target.size() <= rest_.size(), "it is cut off");
    std::copy_n(rest_.begin(), target.size(), target.begin());
    rest_ = rest_.subspan(target.size());
  }

  std::span<const std::byte> rest_;
};

}  // namespace

PredictorState::PredictorState() noexcept = default;
PredictorState::PredictorState(const PredictorState& other)
    : saved_(other.saved_ ? std::make_unique<SavedState>(*other.saved_) : nullptr) {}
PredictorState::PredictorState(PredictorState&& other) noexcept = default;
PredictorState& PredictorState::operator=(const PredictorState& other) { return *this = PredictorState(other); }
PredictorState& PredictorState::operator=(PredictorState&& other) noexcept = default;
PredictorState::~PredictorState() = default;

std::size_t PredictorState::size_bytes() const noexcept {
  if (!saved_) return 0;
  std::size_t count = 0;
  for (const SavedState::Part& part : saved_->parts) count += part.values.size();
  return count * sizeof(float);
}

std::vector<std::byte> PredictorState::to_bytes() const {
  std::vector<std::byte> bytes;
  append_word(bytes, release_word());
  if (saved_) {
    append_word(bytes, saved_->content_hash);
    append_word(bytes, saved_->streaming ? 1 : 0);
    append_word(bytes, saved_->parts.size());
    for (const SavedState::Part& part : saved_->parts) {
      append_word(bytes, part.shape.rank());
      for (const executor::Index length : part.shape) append_word(bytes, length);
      append_word(bytes, part.values.size());
      const auto values = std::as_bytes(std::span(part.values));
      bytes.insert(bytes.end(), values.begin(), values.end());
    }
  }
  append_word(bytes, hash_bytes(bytes));
  return bytes;
}

PredictorState PredictorState::from_bytes(std::span<const std::byte> bytes) {
  const std::size_t checked = bytes.size() - std::min(bytes.size(), sizeof(std::uint64_t));
  StateReader::require(StateReader(bytes.subspan(checked)).word() == hash_bytes(bytes.first(checked)),
                       "its checksum does not match");
  StateReader reader(bytes.first(checked));
  if (reader.word() != release_word()) {
    fail(ErrorCode::unsupported, "the predictor's state was saved by another release of weightmap than ",
         WEIGHTMAP_VERSION, "; start the stream again");
  }
  PredictorState state;
  if (reader.at_end()) return state;
  state.saved_ = std::make_unique<SavedState>();
  state.saved_->content_hash = reader.word();
  const std::uint64_t streaming = reader.word();
  StateReader::require(streaming <= 1, "a flag is neither 0 nor 1");
  state.saved_->streaming = streaming == 1;
  for (std::uint64_t left = reader.word(); left > 0; --left) state.saved_->parts.push_back(reader.part());
  StateReader::require(reader.at_end(), "bytes follow its last part");
  return state;
}

}  // namespace weightmap
