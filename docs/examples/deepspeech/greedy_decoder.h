// Turns a CTC model's probabilities into text, without a language model.
#pragma once

#include <weightmap/model.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace deepspeech {

/// The UTF-8 text of each label, from the alphabet that the container keeps. Throws if it has none.
std::vector<std::string> read_alphabet(const weightmap::Model& model);

/// Takes the likeliest class of each step, then drops repeats and blanks. One for each utterance.
class GreedyDecoder {
 public:
  explicit GreedyDecoder(std::vector<std::string> alphabet) : alphabet_(std::move(alphabet)) {}

  /// The text that this step adds, often none. It is valid as long as the decoder.
  std::string_view next(std::span<const float> probabilities);

 private:
  std::vector<std::string> alphabet_;
  std::size_t previous_ = alphabet_.size();  // The blank is the class after the last label.
};

}  // namespace deepspeech
