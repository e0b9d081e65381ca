// Any operation may meet a constant of 8 bits, in either layout. It must give about what the same values give as
// floats.
#include <functional>

#include "tests/runtime/operations/reference.h"
#include "tests/support/quantized.h"

namespace weightmap::test {
namespace {

int add_quantized(GraphBuilder& graph, const RandomQuantized& matrix, const Lengths& shape) {
  const int value = graph.constant(shape, matrix.values);
  TensorSpec& tensor = graph.container.tensors.back();
  tensor.dtype = DType::qint8;
  tensor.bytes = matrix.bytes;
  tensor.layout = matrix.layout.layout;
  tensor.row_axes = static_cast<std::uint8_t>(shape.size() - 1);
  return value;
}

// `tolerance` is for panels, whose products round their inputs to 8 bits.
void check_like_floats(const Lengths& input, const Lengths& shape, double tolerance,
                       const std::function<int(GraphBuilder&, int x, int weights)>& build) {
  for (const bool in_panels : {true, false}) {
    const RandomQuantized matrix(in_panels, std::ssize(noise(shape)) / shape.back(), shape.back(), 0.05F);
    const auto predict = [&](bool quantized) {
      GraphBuilder graph;
      const int x = graph.input(input);
      graph.output(
          build(graph, x, quantized ? add_quantized(graph, matrix, shape) : graph.constant(shape, matrix.values)));
      return values_of(Predictor(graph.model()).run({{noise(input), input}})[0]);
    };
    CAPTURE(in_panels, shape);
    CHECK(relative_error(predict(true), predict(false)) < (in_panels ? tolerance : 0) + 1e-5);
  }
}

int slice_rows(GraphBuilder& graph, int matrix, std::int64_t first, std::int64_t end) {
  return graph.add(schema::SliceT{.intervals = {{first, end, 1}, {0, 1 << 30, 1}}}, {matrix});
}

TEST_CASE("products and convolutions take 8-bit weights") {
  constexpr double kSteps = 0.01;
  check_like_floats({9, 300}, {300, 21}, kSteps, [](GraphBuilder& graph, int x, int w) {
    return graph.add(schema::DenseT{}, {x, w});
  });
  check_like_floats({3, 9, 30}, {3, 30, 21}, kSteps, [](GraphBuilder& graph, int x, int w) {
    return graph.add(schema::MatMulT{}, {x, w});
  });
  check_like_floats({2, 21}, {70, 21}, 0, [](GraphBuilder& graph, int x, int w) {
    return graph.add(schema::MatMulT{.transpose_b = true}, {x, w});
  });
  for (const int groups : {1, 2}) {
    check_like_floats({1, 8, 9, 16 * groups}, {3, 3, 16, 22}, kSteps, [&](GraphBuilder& graph, int x, int w) {
      schema::ConvT conv;
      conv.groups = groups;
      conv.window = std::make_unique<schema::WindowT>(schema::WindowT{.padding = schema::Padding::same});
      return graph.add(std::move(conv), {x, w});
    });
  }
}

TEST_CASE("an RNN takes both its kernels from the rows of one 8-bit matrix") {
  // The larger is read once for two steps.
  for (const std::int64_t units : {11, 1030}) {
    check_like_floats({1, 4, 7}, {7 + units, 4 * units}, 0.02, [&](GraphBuilder& graph, int x, int w) {
      schema::RecurrentT lstm;
      lstm.cell = schema::Cell::lstm;
      lstm.return_sequences = true;
      lstm.activation = std::make_unique<schema::UnaryT>(schema::UnaryT{.function = schema::UnaryFunction::tanh});
      lstm.gate_activation =
          std::make_unique<schema::UnaryT>(schema::UnaryT{.function = schema::UnaryFunction::sigmoid});
      const int kernel = slice_rows(graph, w, 0, 7);
      return graph.add(std::move(lstm), {x, kernel, slice_rows(graph, w, 7, 7 + units)});
    });
  }
}

TEST_CASE("other readers get the floats that 8-bit weights stand for") {
  check_like_floats({1}, {40, 19}, 0, [](GraphBuilder& graph, int, int w) {
    return graph.add(schema::GatherT{}, {w, graph.constant({3}, Ints{39, 0, 17})});
  });
  check_like_floats({19}, {40, 19}, 0,
                    [](GraphBuilder& graph, int x, int w) { return graph.binary(schema::BinaryFunction::add, x, w); });
  check_like_floats({1}, {40, 19}, 0, [](GraphBuilder& graph, int, int w) {
    return graph.add(schema::TransposeT{.order = {1, 0}}, {w});
  });
  check_like_floats({1}, {40, 19}, 0, [](GraphBuilder& graph, int, int w) { return slice_rows(graph, w, 3, 9); });
}

TEST_CASE("an 8-bit tensor reads as floats, and its entry must fit its layout") {
  const RandomQuantized matrix(GENERATE(true, false), 300, 19);
  GraphBuilder graph;
  add_quantized(graph, matrix, {300, 19});
  const Model model = graph.container.model();
  Floats some(600);
  model.tensors()[0].read_floats(some, 5100);
  CHECK(some == Floats(matrix.values.begin() + 5100, matrix.values.end()));
  CHECK_THROWS_WITH(model.tensors()[0].read_floats(some, 5101), mentions("has 5700 elements"));

  const auto refusal = [&](void (*damage)(TensorSpec&)) {
    ContainerBuilder damaged = graph.container;
    damage(damaged.tensors[0]);
    CHECK_THROWS_WITH(damaged.model(), mentions("the index is malformed"));
  };
  refusal([](TensorSpec& tensor) { tensor.bytes.resize(tensor.bytes.size() - 1); });
  refusal([](TensorSpec& tensor) { tensor.row_axes = 3; });
  refusal([](TensorSpec& tensor) { tensor.shape = {0, 19}; });
  refusal([](TensorSpec& tensor) { tensor.shape = {std::int64_t{1} << 61, 1}; });
  refusal([](TensorSpec& tensor) { tensor.layout = schema::Layout::row_major; });
  refusal([](TensorSpec& tensor) { tensor.dtype = DType::i8; });
}

}  // namespace
}  // namespace weightmap::test
