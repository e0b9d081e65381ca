#include "greedy_decoder.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace deepspeech {

// DeepSpeech packs a count, then each label's number, length and bytes. The numbers have 16 bits, low byte first.
std::vector<std::string> read_alphabet(const weightmap::Model& model) {
  std::span<const std::byte> rest;
  for (const weightmap::Attachment& attachment : model.attachments()) {
    if (attachment.name == "metadata_alphabet") rest = attachment.bytes;
  }
  const auto take = [&](std::size_t size) {
    if (size > rest.size()) throw std::runtime_error(model.path() + ": DeepSpeech's alphabet is missing or cut off");
    return std::exchange(rest, rest.subspan(size)).first(size);
  };
  const auto take_number = [&] {
    const std::span<const std::byte> bytes = take(2);
    return std::to_integer<std::size_t>(bytes[0]) + 256 * std::to_integer<std::size_t>(bytes[1]);
  };

  std::vector<std::string> alphabet(take_number());
  for (std::size_t entry = 0; entry < alphabet.size(); ++entry) {
    const std::size_t label = take_number();
    const std::span<const std::byte> text = take(take_number());
    if (label >= alphabet.size()) throw std::runtime_error(model.path() + ": the alphabet's labels have gaps");
    alphabet[label].assign(reinterpret_cast<const char*>(text.data()), text.size());
  }
  return alphabet;
}

std::string_view GreedyDecoder::next(std::span<const float> probabilities) {
  if (probabilities.size() != alphabet_.size() + 1) throw std::runtime_error("the alphabet does not fit the network");
  const auto best =
      static_cast<std::size_t>(std::max_element(probabilities.begin(), probabilities.end()) - probabilities.begin());
  const bool repeated = best == std::exchange(previous_, best);
  if (repeated || best == alphabet_.size()) return {};
  return alphabet_[best];
}

}  // namespace deepspeech
