#include <algorithm>
#include <cmath>
#include <cstring>
#include <sndfile.hh>

#include "greedy_decoder.h"
#include "speech_stream.h"
#include "tests/support/catch.h"
#include "tests/support/program.h"

namespace weightmap::test {
namespace {

// The two containers, made by the commands of docs/deepspeech.md.
struct Replica {
  Replica() {
    const std::string source = fixture("deepspeech/output_graph.pbmm");
    REQUIRE(run_weightmap({"convert", source, "-o", features, "--require-graph", "--output-node", "mfccs"}).status ==
            0);
    REQUIRE(run_weightmap({"convert", source, "-o", network, "--require-graph", "--output-node", "logits",
                           "--output-node", "new_state_c", "--output-node", "new_state_h"})
                .status == 0);
  }

  [[nodiscard]] ProgramResult transcribe(const std::string& audio) const {
    return run_program({built_program("transcribe"), features, network, audio});
  }

  ScratchFolder folder;
  std::string features = folder / "features.wmap";
  std::string network = folder / "network.wmap";
};

std::vector<float> fixture_sound() {
  SndfileHandle file(fixture("deepspeech/sound.wav").string());
  std::vector<float> samples(static_cast<std::size_t>(file.frames()));
  file.readf(samples.data(), file.frames());
  return samples;
}

void write_wav(const std::string& path, const std::vector<float>& samples, int channels, int rate) {
  SndfileHandle(path, SFM_WRITE, SF_FORMAT_WAV | SF_FORMAT_FLOAT, channels, rate)
      .write(samples.data(), std::ssize(samples));
}

TEST_CASE("a speech stream gives TensorFlow's probabilities, however the audio is cut") {
  const Replica replica;
  const std::string bytes = read_file(fixture("deepspeech/probabilities.f32"));
  std::vector<float> expected(bytes.size() / sizeof(float));
  std::memcpy(expected.data(), bytes.data(), bytes.size());
  const std::vector<float> sound = fixture_sound();

  for (const std::size_t piece : {std::size_t{77}, sound.size()}) {
    std::vector<float> found;
    deepspeech::SpeechStream stream(Model::open(replica.features), Model::open(replica.network),
                                    [&](auto step) { found.insert(found.end(), step.begin(), step.end()); });
    for (std::size_t start = 0; start < sound.size(); start += piece) {
      stream.feed(std::span(sound).subspan(start, std::min(piece, sound.size() - start)));
    }
    CHECK(found.size() == 3 * 16 * 29);  // Whole chunks are reported before the end.
    stream.finish();
    CHECK(std::equal(found.begin(), found.end(), expected.begin(), expected.end(),
                     [](float ours, float theirs) { return std::abs(ours - theirs) <= 2e-5F; }));
  }
}

TEST_CASE("transcribe prints the text that TensorFlow's greedy decoder gives") {
  const Replica replica;
  const std::string transcript = read_file(fixture("deepspeech/transcript.txt"));
  const ProgramResult mono = replica.transcribe(fixture("deepspeech/sound.wav"));
  CHECK(mono.status == 0);
  CHECK(mono.output == transcript);

  std::vector<float> right_only;
  for (const float sample : fixture_sound()) right_only.insert(right_only.end(), {0.0F, 2 * sample});
  write_wav(replica.folder / "stereo.wav", right_only, 2, 16000);
  CHECK(replica.transcribe(replica.folder / "stereo.wav").output == transcript);
}

TEST_CASE("transcribe names what is wrong with its files") {
  const Replica replica;
  write_wav(replica.folder / "fast.wav", {0.0F}, 1, 44100);
  const ProgramResult fast = replica.transcribe(replica.folder / "fast.wav");
  CHECK(fast.status == 1);
  CHECK_THAT(fast.errors, mentions("fast.wav: it has 44100 samples a second, and the model needs 16000"));
  CHECK_THAT(replica.transcribe(replica.folder / "absent.wav").errors, mentions("absent.wav: "));

  const ProgramResult swapped =
      run_program({built_program("transcribe"), replica.network, replica.features, fixture("deepspeech/sound.wav")});
  CHECK_THAT(swapped.errors, mentions("network.wmap: this is not the expected part"));
  CHECK_THAT(swapped.errors, mentions("--output-node mfccs"));
}

TEST_CASE("greedy decoding drops a repeated label unless a blank comes between") {
  deepspeech::GreedyDecoder decoder({"l", "é"});
  std::string text;
  for (const std::size_t likeliest : {2, 1, 1, 0, 0, 2, 0, 1, 2}) {
    std::vector<float> probabilities(3, 0.2F);
    probabilities[likeliest] = 0.6F;
    text += decoder.next(probabilities);
  }
  CHECK(text == "éllé");
}

}  // namespace
}  // namespace weightmap::test
