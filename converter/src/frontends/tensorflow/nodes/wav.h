// A graph that begins with DecodeWav. Its container takes the samples in place of the file.
//
// A first evaluation finds out which string inputs are decoded, and to what shape. The next feeds those as `WavFile`s.
#pragma once

#include <string>

#include "converter/src/frontends/tensorflow/evaluation/operand.h"

namespace weightmap::converter::lowering::tf {

/// What is assumed where the graph reads the file's rate, unless that node is fixed.
inline constexpr double kUsualSampleRate = 16000;

/// Tells which input a string is.
struct FedString : Opaque {
  explicit FedString(std::string input) : name(std::move(input)) {}
  [[nodiscard]] std::string_view description() const override { return "the contents of a file"; }

  std::string name;
};

struct WavFile : Opaque {
  explicit WavFile(Value decoded) : samples(std::move(decoded)) {}
  [[nodiscard]] std::string_view description() const override { return "a WAV file, which only DecodeWav can read"; }

  Value samples;
};

}  // namespace weightmap::converter::lowering::tf
