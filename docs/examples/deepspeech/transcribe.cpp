// transcribe FEATURES.wmap NETWORK.wmap AUDIO.wav
// Prints what a DeepSpeech model hears, while the audio is still being read. See docs/deepspeech.md.
#include <iostream>
#include <numeric>
#include <sndfile.hh>
#include <stdexcept>

#include "greedy_decoder.h"
#include "speech_stream.h"

namespace {

constexpr sf_count_t kFramesPerRead = 1024;

void transcribe(const std::string& features_path, const std::string& network_path, const std::string& audio_path) {
  SndfileHandle audio(audio_path);
  if (audio.error() != SF_ERR_NO_ERROR) throw std::runtime_error(audio_path + ": " + audio.strError());

  const auto network = weightmap::Model::open(network_path, {.paging = weightmap::Paging::background});
  deepspeech::GreedyDecoder decoder(deepspeech::read_alphabet(network));
  deepspeech::SpeechStream stream(weightmap::Model::open(features_path), network,
                                  [&](std::span<const float> step) { std::cout << decoder.next(step) << std::flush; });
  if (audio.samplerate() != stream.sample_rate()) {
    const std::string wanted = std::to_string(stream.sample_rate());
    throw std::runtime_error(audio_path + ": it has " + std::to_string(audio.samplerate()) +
                             " samples a second, and the model needs " + wanted +
                             "; resample it, as by: sox IN.wav -r " + wanted + " OUT.wav");
  }

  const int channels = audio.channels();
  std::vector<float> interleaved(static_cast<std::size_t>(kFramesPerRead * channels));
  std::vector<float> mono;
  while (const sf_count_t frames = audio.readf(interleaved.data(), kFramesPerRead)) {
    mono.clear();
    for (sf_count_t frame = 0; frame < frames; ++frame) {
      const auto first = interleaved.begin() + frame * channels;
      mono.push_back(std::accumulate(first, first + channels, 0.0F) / static_cast<float>(channels));
    }
    stream.feed(mono);
  }
  if (audio.error() != SF_ERR_NO_ERROR) throw std::runtime_error(audio_path + ": " + audio.strError());
  stream.finish();
  std::cout << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) {
    std::cerr << "usage: transcribe FEATURES.wmap NETWORK.wmap AUDIO.wav\n";
    return 2;
  }
  try {
    transcribe(argv[1], argv[2], argv[3]);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
