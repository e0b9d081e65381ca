#include "speech_stream.h"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string>

namespace deepspeech {
namespace {

using weightmap::ArrayView;
using weightmap::Model;
using weightmap::Port;
using Names = std::vector<std::string>;

Names names_of(const std::vector<Port>& ports) {
  Names names;
  for (const Port& port : ports) names.push_back(port.name);
  return names;
}

// A predictor takes and gives its arrays by position, so the order is checked too.
std::vector<Port> checked_inputs(const Model& model, const Names& inputs, const Names& outputs) {
  weightmap::GraphInfo graph = weightmap::describe_graph(model);
  if (names_of(graph.inputs) == inputs && names_of(graph.outputs) == outputs) return std::move(graph.inputs);
  std::string options;
  for (const std::string& output : outputs) options += " --output-node " + output;
  throw std::runtime_error(model.path() + ": this is not the expected part of a DeepSpeech model; convert with" +
                           options);
}

int metadata_number(const Model& model, const std::string& name) {
  return model.tensor("metadata_" + name).values<std::int32_t>()[0];
}

void drop_first(std::vector<float>& values, std::size_t count) {
  values.erase(values.begin(), values.begin() + static_cast<std::ptrdiff_t>(count));
}

}  // namespace

SpeechStream::SpeechStream(const Model& features, const Model& network, Listener listener)
    : features_(features), network_(network), listener_(std::move(listener)) {
  const std::vector<Port> feature_inputs = checked_inputs(features, {"input_samples"}, {"mfccs"});
  const std::vector<Port> network_inputs =
      checked_inputs(network, {"input_lengths", "input_node", "previous_state_c", "previous_state_h"},
                     {"logits", "new_state_c", "new_state_h"});

  sample_rate_ = metadata_number(network, "sample_rate");
  window_size_ = static_cast<std::size_t>(feature_inputs[0].shape.at(0));
  window_step_ = static_cast<std::size_t>(sample_rate_) * metadata_number(network, "feature_win_step") / 1000;
  if (window_step_ == 0 || window_step_ > window_size_) {
    throw std::runtime_error(network.path() + ": its step does not fit the window of " + features.path());
  }
  chunk_shape_ = network_inputs[1].shape;
  steps_per_chunk_ = static_cast<std::size_t>(chunk_shape_.at(1));
  frame_size_ = static_cast<std::size_t>(chunk_shape_.at(3));
  context_size_ = static_cast<std::size_t>(chunk_shape_.at(2)) * frame_size_;

  context_.resize((context_size_ - frame_size_) / 2);  // Zeros stand for the frames before the first.
  state_c_.resize(static_cast<std::size_t>(network_inputs[2].shape.at(1)));
  state_h_.resize(state_c_.size());
}

void SpeechStream::feed(std::span<const float> samples) {
  for (const float sample : samples) {
    window_.push_back(sample);
    if (window_.size() == window_size_) process_window();
  }
}

void SpeechStream::finish() {
  window_.resize(window_size_);
  process_window();
  const std::vector<float> zeros(frame_size_);
  for (std::size_t frame = 0; frame < context_size_ / frame_size_ / 2; ++frame) add_frame(zeros);
  if (!chunk_.empty()) process_chunk();
}

void SpeechStream::process_window() {
  const weightmap::Outputs frame = features_.run({ArrayView(window_, {std::ssize(window_)})});
  drop_first(window_, window_step_);
  add_frame(frame[0].values<float>());
}

void SpeechStream::add_frame(std::span<const float> frame) {
  context_.insert(context_.end(), frame.begin(), frame.end());
  if (context_.size() < context_size_) return;
  chunk_.insert(chunk_.end(), context_.begin(), context_.end());
  drop_first(context_, frame_size_);
  if (chunk_.size() == steps_per_chunk_ * context_size_) process_chunk();
}

void SpeechStream::process_chunk() {
  const std::size_t steps = chunk_.size() / context_size_;
  const std::array<std::int32_t, 1> lengths = {static_cast<std::int32_t>(steps)};
  chunk_.resize(steps_per_chunk_ * context_size_);  // The last chunk is padded.
  const std::array<std::int64_t, 2> state_shape = {1, std::ssize(state_c_)};
  const weightmap::Outputs outputs = network_.run({ArrayView(lengths, {1}), ArrayView(chunk_, chunk_shape_),
                                                   ArrayView(state_c_, state_shape), ArrayView(state_h_, state_shape)});
  chunk_.clear();
  const std::span<const float> new_c = outputs[1].values<float>();
  const std::span<const float> new_h = outputs[2].values<float>();
  state_c_.assign(new_c.begin(), new_c.end());
  state_h_.assign(new_h.begin(), new_h.end());

  const std::span<const float> probabilities = outputs[0].values<float>();  // Though DeepSpeech calls them logits.
  const std::size_t classes = probabilities.size() / steps_per_chunk_;
  for (std::size_t step = 0; step < steps; ++step) listener_(probabilities.subspan(step * classes, classes));
}

}  // namespace deepspeech
