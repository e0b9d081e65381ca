// Building a small graph by hand, to look at it or to run it.
#pragma once

#include <weightmap/predictor.h>

#include <numeric>

#include "converter/src/graph/builder.h"
#include "converter/src/writer/writer.h"
#include "tests/converter/graph/dump.h"
#include "tests/support/files.h"

namespace weightmap::test {

/// A float tensor that holds 0, 1, 2, ...
inline converter::SourceTensor counting(const std::string& name, const std::vector<std::int64_t>& shape) {
  std::vector<float> elements(converter::lowering::element_count(shape));
  std::iota(elements.begin(), elements.end(), 0.F);
  converter::SourceTensor tensor = converter::lowering::tensor_holding(elements, shape);
  tensor.name = tensor.source_name = name;
  return tensor;
}

struct Sketch {
  explicit Sketch(std::vector<converter::SourceTensor> own = {}) : tensors(std::move(own)), graph(tensors) {}

  /// Makes `value` the output, named y.
  Sketch& finish(const converter::lowering::Value& value) {
    graph.output("y", value);
    lowered = graph.finish();
    return *this;
  }
  [[nodiscard]] std::string text() const { return dump(lowered, tensors); }
  /// Without the operations' fields.
  [[nodiscard]] std::string outline() const { return dump(lowered, tensors, false); }
  [[nodiscard]] unsigned version() const { return schema::GetGraph(lowered.graph.data())->version(); }

  /// Writes the container into `folder`.
  [[nodiscard]] Model open(const ScratchFolder& folder) const {
    converter::ContainerContents contents;
    for (const converter::SourceTensor& tensor : tensors) contents.tensors.push_back({tensor});
    for (const converter::SourceTensor& tensor : lowered.derived) contents.derived.push_back({tensor});
    contents.graph = lowered.graph;
    converter::write_container(contents, folder.path() / "m.wmap");
    return Model::open(folder.path() / "m.wmap");
  }

  /// The shape and the elements of the output, for a float input of `shape` that holds 0, 1, 2, ...
  [[nodiscard]] std::string run(const std::vector<std::int64_t>& shape) const {
    const ScratchFolder folder;
    const std::vector<std::byte> input = converter::read_all(counting("x", shape).stream);
    Predictor predictor(open(folder));
    const auto outputs = predictor.run({ArrayView(DType::f32, shape, input)});
    const ArrayView y = outputs[0];
    converter::SourceTensor result;
    result.dtype = y.dtype();
    result.shape.assign(y.shape().begin(), y.shape().end());
    result.stream = converter::stream_of({y.bytes().begin(), y.bytes().end()});
    std::string text = shape_text(result.shape);
    for (const double element : converter::lowering::read_numbers(result)) text += concat(' ', element);
    return text;
  }

  std::vector<converter::SourceTensor> tensors;
  converter::lowering::GraphBuilder graph;
  converter::lowering::Lowered lowered;
};

}  // namespace weightmap::test
