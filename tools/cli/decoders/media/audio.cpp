// From WAV files to what a model's input takes.
#include <sndfile.h>

#include <algorithm>
#include <mutex>
#include <numeric>

#include "converter/src/io/decimal.h"
#include "converter/src/io/input_file.h"
#include "runtime/src/base/message.h"
#include "tools/cli/common/text.h"
#include "tools/cli/decoders/media/file_examples.h"
#include "tools/cli/decoders/media/readers.h"

namespace weightmap::cli {
namespace {

/// How an input holds a sound.
struct SoundForm {
  std::int64_t frames = -1;  ///< -1 keeps the file's.
  std::int64_t channels = 1;
  bool has_channel_axis = false;
  bool has_batch_axis = true;
  bool follows_decode_wav = false;  ///< That fits the length and the channels by itself.
  double sample_rate = 0;           ///< 0 if it is unknown.
};

SoundForm sound_form_of(const Port& port, const ReaderContext& context) {
  constexpr std::int64_t kMostChannels = 8;
  const std::vector<std::int64_t>& shape = port.shape;
  const bool is_decoded = shape.size() == 2 && context.model.metadata(concat("wav_input:", port.name));
  SoundForm form;
  if (shape.size() == 1) {
    form = {.frames = shape[0], .has_batch_axis = false};
  } else if (shape.size() == 2 && (is_decoded || shape[1] == 1 || shape[1] == 2)) {
    form = {shape[0], shape[1], true, false, is_decoded};
  } else if (shape.size() == 2) {
    form = {.frames = shape[1]};
  } else if (shape.size() == 3 && shape[2] <= kMostChannels) {
    form = {shape[1], shape[2], true};
  }
  if (shape.empty() || shape.size() > 3 || (shape.size() == 3 && !form.has_channel_axis) ||
      (port.dtype != DType::f32 && port.dtype != DType::f64 && port.dtype != DType::f16)) {
    fail(ErrorCode::invalid_argument, printable(context.model.path()), ": the input ", quote(port.name), " is ",
         port.dtype, ' ', shape_text(shape),
         ", which is no waveform of floats; if it takes features such as a spectrogram, give ", "those as a .npy");
  }
  form.sample_rate = converter::parse_double(context.model.metadata("wav_sample_rate").value_or("")).value_or(0);
  if (const unsigned given = context.arguments.audio.sample_rate; given > 0) {
    if (form.sample_rate > 0 && form.sample_rate != given) {
      fail(ErrorCode::invalid_argument, printable(context.model.path()), ": was converted for ", form.sample_rate,
           " Hz, which --sample-rate contradicts; convert it again with --fix NODE:1=", given,
           " for its DecodeWav node");
    }
    form.sample_rate = given;
  }
  return form;
}

// libsndfile would take what is there. A program that writes to a pipe leaves a huge length, which is no fault.
void refuse_cut_off(const converter::InputFile& file) {
  constexpr std::uint32_t kUnknownLength = 0x7FFF0000;
  const std::string start = file.read(0, std::min<std::uint64_t>(file.size(), 8));
  std::uint32_t length = 0;
  if (start.size() == 8 && start.starts_with("RIFF")) start.copy(reinterpret_cast<char*>(&length), 4, 4);
  // Some programs count the eight bytes before the length's end as well.
  if (length < kUnknownLength && length > file.size()) {
    fail(ErrorCode::damaged, file.label(), ": is cut off: it has ", file.size(), " bytes of ", length + 8,
         "; copy it again");
  }
}

struct Sound {
  SF_INFO info{};
  std::vector<float> samples;  ///< [frame, channel]
};

Sound read_sound(const std::string& path, std::int64_t most_frames) {
  constexpr std::int64_t kMostSamples = std::int64_t{1} << 29;
  const converter::InputFile file(path);
  refuse_cut_off(file);
  Sound sound;
  std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> handle(nullptr, sf_close);
  {
    static std::mutex opening;  // The library keeps the reason of a failure in a global.
    const std::lock_guard lock(opening);
    handle.reset(sf_open(path.c_str(), SFM_READ, &sound.info));
    if (!handle) fail(ErrorCode::damaged, file.label(), ": is no sound WAV file: ", printable(sf_strerror(nullptr)));
  }
  const std::int64_t frames = std::min<std::int64_t>(sound.info.frames, most_frames);
  if (frames <= 0) fail(ErrorCode::invalid_argument, file.label(), ": holds no sample");
  if (frames > kMostSamples / sound.info.channels) {
    fail(ErrorCode::limit_exceeded, file.label(), ": has more than the limit of ", number_text(kMostSamples),
         " samples; cut it into parts");
  }
  sound.samples.resize(frames * sound.info.channels);
  if (sf_readf_float(handle.get(), sound.samples.data(), frames) != frames) {
    fail(ErrorCode::damaged, file.label(), ": its samples end early; copy it again");
  }
  return sound;
}

Example read_audio(const std::string& path, const SoundForm& form, const AudioOptions& options) {
  const Sound sound = read_sound(path, form.frames > 0 ? form.frames : INT64_MAX);
  const SF_INFO& info = sound.info;
  const auto refuse = [&](const auto&... parts) { fail(ErrorCode::invalid_argument, printable(path), ": ", parts...); };
  if (form.sample_rate > 0 && info.samplerate != form.sample_rate) {
    refuse("has ", info.samplerate, " samples a second, but the model takes ", form.sample_rate, "; resample it");
  }
  const std::int64_t own_channels = options.mono ? 1 : info.channels;
  const std::int64_t frames = form.frames > 0 ? form.frames : info.frames;
  const std::int64_t channels = form.channels > 0 ? form.channels : own_channels;
  if (!form.follows_decode_wav && own_channels != channels) {
    refuse("has ", count_text(own_channels, "channel"), ", but the model takes ", channels,
           channels == 1 ? "; --mono averages them" : "");
  }
  if (!form.follows_decode_wav && !options.fit_length && info.frames != frames) {
    refuse("is ", info.frames, " samples long, but the model takes ", frames, "; --fit-length cuts or pads its end");
  }
  Example example{{frames}, std::vector<float>(frames * channels)};
  if (form.has_channel_axis) example.shape.push_back(channels);
  for (std::int64_t i = 0; i < std::min<std::int64_t>(frames, info.frames) * channels; ++i) {
    const float* const frame = sound.samples.data() + i / channels * info.channels;
    // DecodeWav keeps the first channels, and repeats the last if it needs more.
    example.values[i] = options.mono
                            ? std::accumulate(frame, frame + info.channels, 0.0F) / static_cast<float>(info.channels)
                            : frame[std::min(i % channels, own_channels - 1)];
  }
  if (form.sample_rate == 0) {
    example.note =
        concat("audio of ", info.samplerate, " Hz is given to the model as it is. The container does not know ",
               "its own rate, so name that with --sample-rate to have the files checked");
  }
  return example;
}

}  // namespace

std::unique_ptr<ExampleReader> open_audio(std::vector<std::string> paths, const Port& port,
                                          const ReaderContext& context) {
  const SoundForm form = sound_form_of(port, context);
  const auto decode = [form, options = context.arguments.audio](const std::string& path) {
    return read_audio(path, form, options);
  };
  return read_files(std::move(paths), port, {decode, form.has_batch_axis, form.frames > 0 && form.channels > 0},
                    context);
}

}  // namespace weightmap::cli
