// The containers of tests/fixtures/format1, which are never made again, must keep opening and predicting.
#include <weightmap/weightmap.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <map>
#include <set>

#include "runtime/src/base/message.h"
#include "runtime/src/container/container.h"
#include "runtime/src/graph/graph.h"
#include "tests/support/catch.h"
#include "tests/support/files.h"

namespace weightmap::test {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> stored_models() {
  return {fs::directory_iterator(fixture("format1/models")), fs::directory_iterator()};
}

template <typename T>
void check_values(const Model& model, std::string_view name, const std::vector<T>& expected) {
  INFO(name);
  const Tensor tensor = model.tensor(name);
  CHECK(dtype_name(tensor.dtype()) == name);
  CHECK(shape_text(tensor.shape()) == "(1, 3)");
  CHECK(std::ranges::equal(tensor.bytes(), std::as_bytes(std::span(expected))));
}

template <typename T>
void check_extremes(const Model& model, std::string_view name) {
  check_values<T>(model, name, {std::numeric_limits<T>::lowest(), 1, std::numeric_limits<T>::max()});
}

TEST_CASE("a stored container gives a tensor of every dtype") {
  const Model model = Model::open(fixture("format1/dtypes.wmap"));
  model.verify();
  check_extremes<float>(model, "float32");
  check_extremes<double>(model, "float64");
  check_values<std::uint16_t>(model, "float16", {0xFBFF, 0x3C00, 0x7BFF});
  check_values<std::uint16_t>(model, "bfloat16", {0xFF7F, 0x3F80, 0x7F7F});
  check_extremes<std::int8_t>(model, "int8");
  check_extremes<std::int16_t>(model, "int16");
  check_extremes<std::int32_t>(model, "int32");
  check_extremes<std::int64_t>(model, "int64");
  check_extremes<std::uint8_t>(model, "uint8");
  check_extremes<std::uint16_t>(model, "uint16");
  check_extremes<std::uint32_t>(model, "uint32");
  check_extremes<std::uint64_t>(model, "uint64");
  check_values<std::uint8_t>(model, "bool", {0, 1, 1});
  check_values<std::complex<float>>(model, "complex64", {{1, 2}, {3, 4}, {5, 6}});
  check_values<std::complex<double>>(model, "complex128", {{1, 2}, {3, 4}, {5, 6}});
  CHECK(model.tensor("scalar").shape().empty());
  CHECK(model.tensor("scalar").values<double>()[0] == 2.5);
  CHECK(shape_text(model.tensor("empty").shape()) == "(0, 3)");
  CHECK(model.metadata("source_kind") == "npz");
  for (const schema::DType dtype : schema::EnumValuesDType()) {
    // A stored model has those of 8 bits.
    if (dtype != schema::DType::string && dtype != schema::DType::qint8)
      CHECK(model.find(dtype_name(static_cast<DType>(dtype))));
  }
}

std::vector<double> elements_of(const ArrayView& array) {
  const auto widened = [](auto values) { return std::vector<double>(values.begin(), values.end()); };
  if (array.dtype() == DType::boolean) return widened(array.values<bool>());
  if (array.dtype() == DType::i32) return widened(array.values<std::int32_t>());
  if (array.dtype() == DType::i64) return widened(array.values<std::int64_t>());
  return widened(array.values<float>());
}

// Strings are recorded as an axis of bytes, padded with zeros. `views` keeps what the result points to.
ArrayView as_strings(const ArrayView& recorded, std::vector<std::string_view>& views) {
  const auto width = static_cast<std::size_t>(recorded.shape().back());
  for (std::size_t start = 0; start < recorded.bytes().size(); start += width) {
    const std::string_view padded(reinterpret_cast<const char*>(recorded.bytes().data()) + start, width);
    views.push_back(padded.substr(0, padded.find('\0')));
  }
  return {views, recorded.shape().first(recorded.shape().size() - 1)};
}

void check_close(const ArrayView& found, const ArrayView& keras) {
  if (found.dtype() == DType::string) {
    std::vector<std::string_view> views;
    const ArrayView expected = as_strings(keras, views);
    CHECK(shape_text(found.shape()) == shape_text(expected.shape()));
    CHECK(std::ranges::equal(found.values<std::string_view>(), views));
    return;
  }
  if (found.dtype() == DType::i64)
    CHECK(std::ranges::equal(found.bytes(), keras.bytes()));  // A hash is exact or wrong.
  REQUIRE(concat(found.dtype(), shape_text(found.shape())) == concat(keras.dtype(), shape_text(keras.shape())));
  const std::vector<double> expected = elements_of(keras);
  const double tolerance = 1e-4 * std::abs(std::ranges::max(expected, {}, [](double x) { return std::abs(x); }));
  CHECK(std::ranges::equal(elements_of(found), expected,
                           [&](double x, double y) { return std::abs(x - y) <= tolerance; }));
}

// The arrays whose names start with `prefix`, which are stored in the model's order.
std::vector<ArrayView> arrays_named(const Model& recorded, const std::string& prefix) {
  std::vector<ArrayView> arrays;
  for (const Tensor tensor : recorded.tensors()) {
    if (tensor.name().starts_with(prefix)) arrays.emplace_back(tensor.dtype(), tensor.shape(), tensor.bytes());
  }
  return arrays;
}

TEST_CASE("stored containers predict what Keras or TensorFlow did") {
  const fs::path path = GENERATE(from_range(stored_models()));
  const Model model = Model::open(path);
  const Model recorded = Model::open(fixture("format1/recorded") / path.filename());
  model.verify();
  Predictor predictor(model);
  for (int run = 0; run == 0 || recorded.find(concat(run, ".input.0")); ++run) {
    std::vector<ArrayView> inputs = arrays_named(recorded, concat(run, ".input."));
    std::vector<std::vector<std::string_view>> views(inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (describe_graph(model).inputs.at(i).dtype == DType::string) inputs[i] = as_strings(inputs[i], views[i]);
    }
    const Outputs outputs = predictor.run(inputs);
    const std::vector<ArrayView> expected = arrays_named(recorded, concat(run, ".output."));
    REQUIRE(outputs.size() == expected.size());
    for (std::size_t i = 0; i < expected.size(); ++i) {
      INFO(path.filename() << ", run " << run << ", output " << i);
      check_close(outputs[i], expected[i]);
    }
  }
}

class Coverage {
 public:
  void add(const Model& model) {
    const schema::Graph& graph = graph::checked_graph(model);
    for (const schema::Constant* constant : *graph.constants()) {
      add(container_of(model).entry(constant->tensor()).dtype());
      add(container_of(model).index().entry(constant->tensor()).layout());
    }
    for (const schema::Operation* operation : *graph.operations()) add(*operation);
  }

  template <typename Enum, std::size_t kCount>
  void check_has(const Enum (&values)[kCount]) {
    for (const Enum value : values) {
      INFO(typeid(Enum).name() << ' ' << static_cast<int>(value));
      CHECK(seen_[typeid(Enum).name()].contains(static_cast<int>(value)));
    }
  }

  template <typename Enum>
  void add(Enum value) requires std::is_enum_v<Enum> {
    seen_[typeid(Enum).name()].insert(static_cast<int>(value));
  }

 private:
  void add(const schema::Operation& operation) {
    add(operation.kind_type());
    if (const auto* unary = operation.kind_as_Unary()) add(unary->function());
    if (const auto* binary = operation.kind_as_Binary()) add(binary->function());
    if (const auto* reduce = operation.kind_as_Reduce()) add(reduce->function());
    if (const auto* conv = operation.kind_as_Conv()) add(conv->window()->padding());
    if (const auto* pool = operation.kind_as_Pool()) add(pool->function());
    if (const auto* pad = operation.kind_as_Pad()) add(pad->mode());
    if (const auto* resize = operation.kind_as_Resize()) add(resize->interpolation());
    if (const auto* resize = operation.kind_as_Resize()) add(resize->sampling());
    if (const auto* fourier = operation.kind_as_Fourier()) add(fourier->transform());
    if (const auto* edit = operation.kind_as_EditText()) add(edit->function());
    if (const auto* split = operation.kind_as_Split()) add(split->rule());
    if (const auto* hash = operation.kind_as_Hash()) add(hash->function());
    if (const auto* lengths = operation.kind_as_Lengths()) {
      for (const schema::Term* term : *lengths->terms()) add(term->kind());
    }
    if (const auto* recurrent = operation.kind_as_Recurrent()) {
      add(recurrent->cell());
      add(recurrent->gate_order());
      add(recurrent->activation()->function());
    }
  }

  std::map<std::string, std::set<int>> seen_;
};

// So an operation that is added to the schema needs a new container beside the old ones.
TEST_CASE("the stored containers use all that the schema defines") {
  Coverage coverage;
  for (const fs::path& path : stored_models()) coverage.add(Model::open(path));
  coverage.add(schema::Kind::NONE);
  coverage.check_has(schema::EnumValuesKind());
  coverage.check_has(schema::EnumValuesUnaryFunction());
  coverage.check_has(schema::EnumValuesBinaryFunction());
  coverage.check_has(schema::EnumValuesReduceFunction());
  coverage.check_has(schema::EnumValuesPadding());
  coverage.check_has(schema::EnumValuesPoolFunction());
  coverage.check_has(schema::EnumValuesPadMode());
  coverage.check_has(schema::EnumValuesInterpolation());
  coverage.check_has(schema::EnumValuesSampling());
  coverage.check_has(schema::EnumValuesCell());
  coverage.check_has(schema::EnumValuesGateOrder());
  coverage.check_has(schema::EnumValuesFourierTransform());
  coverage.check_has(schema::EnumValuesTermKind());
  coverage.check_has(schema::EnumValuesTextFunction());
  coverage.check_has(schema::EnumValuesSplitRule());
  coverage.check_has(schema::EnumValuesHashFunction());
  coverage.check_has({DType::f32, DType::f16, DType::bf16, DType::qint8, DType::i32});
  coverage.check_has(schema::EnumValuesLayout());
}

}  // namespace
}  // namespace weightmap::test
