// Images and sounds as examples, one in each file.
#pragma once

#include "tools/cli/predict/examples.h"

namespace weightmap::cli {

/// JPEG and PNG, with the values that `keras.utils.load_img` gives.
std::unique_ptr<ExampleReader> open_images(std::vector<std::string> paths, const Port& port,
                                           const ReaderContext& context);

/// WAV, with samples from -1 to 1, as TensorFlow's DecodeWav gives them.
std::unique_ptr<ExampleReader> open_audio(std::vector<std::string> paths, const Port& port,
                                          const ReaderContext& context);

}  // namespace weightmap::cli
