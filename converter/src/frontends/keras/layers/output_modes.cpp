#include "converter/src/frontends/keras/layers/output_modes.h"

#include "converter/src/frontends/keras/layers/consumers.h"
#include "converter/src/operators/arithmetic.h"
#include "converter/src/operators/categories.h"
#include "converter/src/operators/layout.h"

namespace weightmap::converter::lowering {
namespace {

constexpr std::pair<std::string_view, OutputMode> kOutputModes[] = {
    {"int", OutputMode::ids},          {"one_hot", OutputMode::one_hot}, {"multi_hot", OutputMode::multi_hot},
    {"binary", OutputMode::multi_hot}, {"count", OutputMode::count},     {"tf_idf", OutputMode::tf_idf},
    {"tf-idf", OutputMode::tf_idf},
};

}  // namespace

OutputMode read_output_mode(LayerCall& call, OutputMode otherwise) {
  if (call.options.flag("sparse")) expect_consumers_of_sparse(call);
  const std::string_view name = call.options.text("output_mode");
  if (name.empty()) return otherwise;
  for (const auto& [known, mode] : kOutputModes) {
    if (name == known) return mode;
  }
  call.options.refuse_option("output_mode");
}

Value encode_ids(LayerCall& call, Value ids, OutputMode mode, std::int64_t depth, std::optional<Value> weights) {
  const bool is_encoding_layer = call.layer.class_name == "CategoryEncoding";
  if (mode == OutputMode::one_hot) {
    if (ids.ragged) refuse("'one_hot' of rows that differ in length is not supported");
    const bool is_column = ids.rank() > 1 && ids.length(-1) == 1 &&
                           !((is_encoding_layer || call.layer.class_name == "Discretization") &&
                             call.has(quirk::one_hot_keeps_axis_of_one));
    return multi_hot(is_column ? ids : expand(ids, -1), depth);
  }
  if (ids.rank() > (ids.ragged ? 1 : 2)) {
    if (ids.ragged || !(is_encoding_layer || call.has(quirk::counts_run_along_second_axis))) {
      refuse("it counts ids that have more than two axes");
    }
    ids = move_axis(ids, 1, -1);
    if (weights) weights = move_axis(*weights, 1, -1);
  }
  const bool is_vector = ids.rank() == 1 && !ids.ragged;
  if (is_vector &&
      call.has(is_encoding_layer ? quirk::category_encoding_expands_vectors : quirk::lookup_expands_vectors)) {
    ids = expand(ids, -1);
    if (weights) weights = reshape(*weights, lengths_of(ids));
  }
  return mode == OutputMode::multi_hot ? multi_hot(ids, depth) : count_ids(ids, depth, weights);
}

Value in_output_mode(LayerCall& call, const Value& ids, OutputMode mode, std::int64_t depth) {
  const DType stated = find_dtype(call.layer.dtype).value_or(DType::f32);
  const bool is_heeded = is_integer(stated) && call.has(quirk::categories_have_layers_dtype);
  if (mode == OutputMode::ids) return cast(ids, is_heeded ? stated : DType::i64);
  if (mode == OutputMode::tf_idf) call.options.refuse_option("output_mode");
  return cast(encode_ids(call, ids, mode, depth), is_heeded ? stated : DType::f32);
}

std::optional<std::size_t> find_adapted_floats(LayerCall& call, std::size_t rank) {
  for (const keras::Weight& weight : call.layer.weights) {
    if (!weight.tensor) continue;
    const SourceTensor& tensor = call.graph.source(*weight.tensor);
    if (is_float(tensor.dtype) && tensor.shape.size() == rank) return weight.tensor;
  }
  return std::nullopt;
}

}  // namespace weightmap::converter::lowering
