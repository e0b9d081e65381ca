// Builds a model from operations, without the converter.
#pragma once

#include <weightmap/predictor.h>

#include <cmath>
#include <string>
#include <vector>

#include "schema/graph_generated.h"
#include "schema/header.h"
#include "tests/support/container_builder.h"

namespace weightmap::test {

using Lengths = std::vector<std::int64_t>;

/// Repeatable values between -`scale` and `scale`.
inline std::vector<float> noise(const Lengths& shape, float scale = 1) {
  std::size_t count = 1;
  for (const std::int64_t length : shape) count *= length;
  std::vector<float> values(count);
  auto state = static_cast<std::uint32_t>(count);
  for (float& value : values) {
    state = state * 1664525 + 1013904223;
    value = (static_cast<float>(state >> 8) * 0x1p-23F - 1) * scale;
  }
  return values;
}

template <typename T = float>
std::vector<T> values_of(const ArrayView& array) {
  const std::span<const T> values = array.values<T>();
  return {values.begin(), values.end()};
}

inline Lengths shape_of(const ArrayView& array) { return {array.shape().begin(), array.shape().end()}; }

/// The largest difference, relative to the largest expected value. Infinite for other sizes, NaN for a NaN.
inline double relative_error(const std::vector<float>& found, const std::vector<float>& expected) {
  if (found.size() != expected.size()) return INFINITY;
  double error = 0, largest = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (std::isnan(found[i] - expected[i])) return NAN;
    error = std::max<double>(error, std::abs(found[i] - expected[i]));
    largest = std::max<double>(largest, std::abs(expected[i]));
  }
  return error / largest;
}

/// Operations are named "layer_<position>".
struct GraphBuilder {
  schema::GraphT graph;
  ContainerBuilder container;

  GraphBuilder() { graph.version = schema::kNewestGraphVersion; }

  int input(const Lengths& shape, DType dtype = DType::f32) {
    graph.inputs.push_back(port("input_" + std::to_string(graph.inputs.size()), next_value(), dtype, shape));
    return graph.inputs.back()->value;
  }

  void output(int value, DType dtype = DType::f32) { graph.outputs.push_back(port("output", value, dtype, {})); }

  template <typename T>
  int constant(const Lengths& shape, const std::vector<T>& values) {
    graph.constants.emplace_back(next_value(),
                                 container.add("tensor_" + std::to_string(graph.constants.size()), shape, values));
    return graph.constants.back().value();
  }

  int weights(const Lengths& shape, float scale = 0.3F) { return constant(shape, noise(shape, scale)); }

  /// Returns the first output; the others follow it.
  template <typename Kind>
  int add(Kind kind, const std::vector<int>& inputs, int outputs = 1) {
    auto operation = std::make_unique<schema::OperationT>();
    operation->name = "layer_" + std::to_string(graph.operations.size());
    operation->kind.Set(std::move(kind));
    operation->inputs = inputs;
    for (int i = 0; i < outputs; ++i) operation->outputs.push_back(next_value());
    graph.operations.push_back(std::move(operation));
    return graph.operations.back()->outputs[0];
  }

  int unary(schema::UnaryFunction function, int x, float alpha = 0, float beta = 0) {
    return add(schema::UnaryT{.function = function, .alpha = alpha, .beta = beta}, {x});
  }

  int binary(schema::BinaryFunction function, int a, int b) {
    return add(schema::BinaryT{.function = function}, {a, b});
  }

  int dense(int x, std::int64_t from, std::int64_t to) {
    return add(schema::DenseT{}, {x, weights({from, to}), weights({to})});
  }

  int conv(int x, const Lengths& kernel, schema::Padding padding = schema::Padding::same) {
    schema::ConvT conv;
    conv.window = std::make_unique<schema::WindowT>();
    conv.window->padding = padding;
    return add(std::move(conv), {x, weights(kernel), weights({kernel.back()})});
  }

  /// Along axis 1, with a kernel of [size, from, to].
  int causal_conv(int x, const Lengths& kernel, int dilation = 1, int stride = 1) {
    const int y = conv(x, kernel, schema::Padding::listed);
    schema::WindowT& window = *graph.operations.back()->kind.AsConv()->window;
    window.strides = {stride};
    window.dilations = {dilation};
    window.before = {static_cast<int>(kernel[0] - 1) * dilation};
    return y;
  }

  /// An LSTM that returns sequences, unless `edit` says otherwise.
  int lstm(int x, std::int64_t from, std::int64_t units, void (*edit)(schema::RecurrentT&) = nullptr, int mask = -1) {
    schema::RecurrentT lstm;
    lstm.cell = schema::Cell::lstm;
    lstm.activation = std::make_unique<schema::UnaryT>(schema::UnaryT{.function = schema::UnaryFunction::tanh});
    lstm.gate_activation = std::make_unique<schema::UnaryT>(schema::UnaryT{.function = schema::UnaryFunction::sigmoid});
    lstm.return_sequences = true;
    if (edit != nullptr) edit(lstm);
    return add(std::move(lstm),
               {x, weights({from, 4 * units}), weights({units, 4 * units}), weights({4 * units}), mask});
  }

  [[nodiscard]] std::vector<std::uint8_t> serialised() const {
    flatbuffers::FlatBufferBuilder builder;
    schema::FinishGraphBuffer(builder, schema::Graph::Pack(builder, &graph));
    return {builder.GetBufferPointer(), builder.GetBufferPointer() + builder.GetSize()};
  }

  Model model() {
    const std::vector<std::uint8_t> bytes = serialised();
    container.graph.assign(bytes.begin(), bytes.end());
    return container.model();
  }

 private:
  int next_value() { return static_cast<int>(graph.value_count++); }

  static std::unique_ptr<schema::PortT> port(const std::string& name, int value, DType dtype, const Lengths& shape) {
    return std::make_unique<schema::PortT>(
        schema::PortT{.name = name, .value = value, .dtype = static_cast<schema::DType>(dtype), .shape = shape});
  }
};

}  // namespace weightmap::test
