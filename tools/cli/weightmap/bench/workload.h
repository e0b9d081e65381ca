// What a measurement does with an open model.
#pragma once

#include <weightmap/array.h>
#include <weightmap/model.h>

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace weightmap::cli {

using Shape = std::vector<std::int64_t>;

struct ExampleInput {
  Shape shape;
  bool is_text = false;
};

/// One example, with a typical length for each axis that the model leaves open.
std::vector<ExampleInput> example_inputs(const Model& model);

/// Inputs of all ones, which are valid as numbers, as masks and as ids. Each string is the same sentence.
class SyntheticInputs {
 public:
  explicit SyntheticInputs(const std::vector<ExampleInput>& inputs);
  SyntheticInputs(const SyntheticInputs&) = delete;
  SyntheticInputs& operator=(const SyntheticInputs&) = delete;

  void predict(const Model& model, std::size_t max_scratch_bytes) const;

 private:
  std::vector<float> ones_;
  std::vector<std::string_view> sentences_;
  std::vector<ArrayView> views_;
};

void read_every_byte(std::span<const std::byte> bytes);
void read_every_weight(const Model& model);

class Stopwatch {
 public:
  [[nodiscard]] double milliseconds() const {
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace weightmap::cli
