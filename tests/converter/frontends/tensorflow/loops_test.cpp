// What the fixtures of loops cannot show by their outputs alone.
#include <weightmap/convert.h>
#include <weightmap/weightmap.h>

#include <span>
#include <vector>

#include "tests/support/catch.h"
#include "tests/support/files.h"

namespace weightmap {
namespace {

TEST_CASE("A batch is split through the RNNs that loops became") {
  const test::ScratchFolder scratch;
  convert(test::fixture("graphs/keras_loops/streamed/graph.pb"), scratch / "model.wmap");
  PredictOptions options;
  options.batch_size = 1;
  options.profile = true;
  Predictor predictor(Model::open(scratch / "model.wmap"), options);
  const std::vector<std::int64_t> shape{3, 7, 3};
  const std::vector<float> x(3 * 7 * 3, 0.5F);
  predictor.run({ArrayView(DType::f32, shape, std::as_bytes(std::span(x)))});
  std::vector<std::int64_t> batches;
  for (const OperationTime& operation : predictor.profile()) {
    if (!operation.kind.starts_with("Recurrent")) continue;
    batches.insert(batches.end(), operation.kind == "Recurrent+Recurrent" ? 2 : 1, operation.output_shape.front());
  }
  CHECK(batches == std::vector<std::int64_t>{1, 1, 1, 1});
}

}  // namespace
}  // namespace weightmap
