// Running a hand-built graph on strings.
#pragma once

#include <functional>

#include "converter/src/operators/arithmetic.h"
#include "converter/src/operators/categories.h"
#include "converter/src/operators/layout.h"
#include "converter/src/operators/ragged.h"
#include "converter/src/operators/tables.h"
#include "converter/src/operators/text.h"
#include "tests/converter/graph/sketch.h"
#include "tests/support/errors.h"

namespace weightmap::converter::lowering {

using Strings = std::vector<std::string>;

inline Value integer(const Value& x, std::int64_t number) { return x.graph->integers({number}, {}, DType::i64); }

template <typename T, typename Element = T>
std::vector<T> elements_in(const ArrayView& array) {
  return {array.values<Element>().begin(), array.values<Element>().end()};
}
inline Strings strings_in(const ArrayView& array) { return elements_in<std::string, std::string_view>(array); }

/// A model of one input, which is a batch of single elements.
struct TextSketch {
  explicit TextSketch(const std::function<Value(const Value&)>& formula, DType dtype = DType::string)
      : model(sketch.finish(formula(sketch.graph.input("x", dtype, {kUnknown}))).open(folder)) {}

  template <typename T>
  [[nodiscard]] Outputs run(const std::vector<T>& elements, const PredictOptions& options = {}) const {
    return Predictor(model, options).run({ArrayView(elements, {std::ssize(elements)})});
  }
  [[nodiscard]] Outputs run(const Strings& texts, const PredictOptions& options = {}) const {
    return run(string_views(texts), options);
  }

  test::ScratchFolder folder;
  test::Sketch sketch;
  Model model;
};

}  // namespace weightmap::converter::lowering
