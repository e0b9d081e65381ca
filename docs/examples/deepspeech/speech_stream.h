// Feeds audio to a converted DeepSpeech model, in the windows and chunks that DeepSpeech's own client uses.
#pragma once

#include <weightmap/weightmap.h>

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace deepspeech {

/// One utterance, for one thread at a time. Any number of streams may share the two models.
class SpeechStream {
 public:
  /// Receives the probability of each label, and last of the blank, for one step of 20 ms. They are valid during
  /// the call.
  using Listener = std::function<void(std::span<const float> probabilities)>;

  /// Throws unless the models have the ports that docs/deepspeech.md gives them.
  SpeechStream(const weightmap::Model& features, const weightmap::Model& network, Listener listener);

  [[nodiscard]] int sample_rate() const { return sample_rate_; }

  /// Takes any number of samples, from -1 to 1.
  void feed(std::span<const float> samples);
  /// Pads the end of the audio and reports the last steps. Call it once, after the last `feed`.
  void finish();

 private:
  void process_window();
  void add_frame(std::span<const float> frame);
  void process_chunk();

  weightmap::Predictor features_;
  weightmap::Predictor network_;
  Listener listener_;
  int sample_rate_ = 0;
  std::size_t window_size_ = 0;
  std::size_t window_step_ = 0;
  std::vector<std::int64_t> chunk_shape_;  // 1, steps, frames of context, coefficients.
  std::size_t steps_per_chunk_ = 0;
  std::size_t frame_size_ = 0;
  std::size_t context_size_ = 0;

  std::vector<float> window_;   // Samples that wait to become a frame of coefficients.
  std::vector<float> context_;  // The latest frames: a step reads its own, and 9 on each side.
  std::vector<float> chunk_;    // The contexts of the steps that wait for the network.
  std::vector<float> state_c_;
  std::vector<float> state_h_;
};

}  // namespace deepspeech
