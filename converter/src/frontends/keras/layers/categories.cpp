// CategoryEncoding and Discretization.
#include "converter/src/operators/categories.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "converter/src/frontends/keras/layers/layer_classes.h"
#include "converter/src/frontends/keras/layers/output_modes.h"
#include "converter/src/graph/derived.h"
#include "converter/src/operators/arithmetic.h"
#include "converter/src/operators/tables.h"

namespace weightmap::converter::lowering {
namespace {

constexpr std::int64_t kMostBins = std::int64_t{1} << 24;

/// TensorFlow 2.3 and 2.4 call it `max_tokens`, and 2.3 keeps an adapted one as a weight.
std::int64_t read_token_count(LayerCall& call) {
  if (!call.options.is_none("max_tokens")) {
    return call.options.count(call.layer.options.contains("max_tokens") ? "max_tokens" : "num_tokens");
  }
  call.options.ignore("max_tokens");
  for (const keras::Weight& weight : call.layer.weights) {
    const SourceTensor& tensor = call.graph.source(weight.tensor.value_or(0));
    if (is_integer(tensor.dtype) && tensor.shape.empty()) return narrow(read_integers(tensor).front());
  }
  call.options.refuse_option("max_tokens");
}

KerasTensors category_encoding(LayerCall& call) {
  const OutputMode mode = read_output_mode(call, OutputMode::multi_hot);
  const std::int64_t depth = read_token_count(call);
  if (mode == OutputMode::ids) call.options.refuse_option("output_mode");
  LayerInputs& inputs = call.finish_options();
  call.ignore_all_weights();
  Value ids = inputs.only().value;
  if (!is_integer(ids.dtype)) ids = cast(ids, DType::i32);
  if (call.has(quirk::category_encoding_checks_range)) {
    const Value is_not_negative = binary(BinaryFunction::greater_equal, ids, 0);
    const Value is_below_depth = binary(BinaryFunction::less, ids, static_cast<double>(depth));
    ids = require_that(ids, logical_and(is_not_negative, is_below_depth), ids,
                       concat("is not among the categories 0 to ", depth - 1));
  }
  if (const Operand& weights = call.arguments.take(1, "count_weights"); !weights.is_none()) {
    if (mode != OutputMode::count) call.options.refuse_option("output_mode");
    return {encode_ids(call, ids, mode, depth, as_float(inputs.first_in(weights).value))};
  }
  if (mode != OutputMode::tf_idf) return {in_output_mode(call, ids, mode, depth)};
  const std::optional<std::size_t> frequencies = find_adapted_floats(call, 1);
  if (!frequencies) refuse("its inverse document frequencies are not in this source");
  const Value counts = encode_ids(call, ids, mode, depth);
  return {counts * call.graph.stored(*frequencies)};
}

/// NumPy's `interp` at one point.
double interpolate(double x, const std::vector<float>& xs, std::span<const double> ys) {
  const auto next = static_cast<std::size_t>(std::upper_bound(xs.begin(), xs.end(), x) - xs.begin());
  if (next == 0 || next == xs.size()) return next == 0 ? ys.front() : ys.back();
  const double left = xs[next - 1];
  if (x == left) return ys[next - 1];
  const double slope = (ys[next] - ys[next - 1]) / (xs[next] - left);
  const double rise = slope * (x - left);  // Apart from the sum, so that no compiler fuses them.
  return rise + ys[next - 1];
}

/// tf.keras saves no adapted boundaries, but a summary of the data: sorted values, and then the weight of each. This
/// takes its quantiles with the same roundings as Keras, since data often lies exactly on a boundary.
std::vector<double> quantiles_of(const std::vector<double>& summary, std::int64_t bins) {
  const std::size_t count = summary.size() / 2;
  const auto values = std::span(summary).first(count);
  const double step = 1.0 / static_cast<double>(bins);
  if (static_cast<double>(count) * step < 1) return {values.begin(), values.end() - (count == 0 ? 0 : 1)};
  std::vector<float> shares(summary.begin() + std::ssize(values), summary.end());
  std::partial_sum(shares.begin(), shares.end(), shares.begin());
  const float total = shares.back();
  for (float& share : shares) share /= total;
  std::vector<double> quantiles(static_cast<std::size_t>(std::ceil(1 / step)) - 1);
  for (std::size_t i = 0; i < quantiles.size(); ++i) {
    const double below = static_cast<double>(i) * step;
    quantiles[i] = interpolate(step + below, shares, values);
  }
  return quantiles;
}

std::vector<double> read_boundaries(LayerCall& call) {
  const json::Value& listed = call.options.take(call.layer.options.contains("bins") ? "bins" : "bin_boundaries");
  call.options.ignore({"num_bins", "epsilon"});
  const auto adapted = [&](std::size_t position) {
    const SourceTensor& tensor = call.graph.source(position);
    if (element_count(tensor.shape) > kMostBins) refuse("tensor ", quote(tensor.name), " is too large");
    return read_numbers(tensor);
  };
  if (const auto bins = find_adapted_floats(call, 1)) return adapted(*bins);
  if (listed.is_array()) return Numbers(listed).elements;
  const auto summary = find_adapted_floats(call, 2);
  if (!summary || call.graph.source(*summary).shape.front() != 2) {
    refuse("its boundaries are not in this source; adapt the layer before the model is saved");
  }
  const std::int64_t bins = call.options.count("num_bins");
  if (bins > kMostBins) call.options.refuse_option("num_bins");
  return quantiles_of(adapted(*summary), bins);
}

/// How many of the boundaries lie strictly below each element.
Value count_boundaries_below(const Value& x, std::vector<float> boundaries) {
  std::reverse(boundaries.begin(), boundaries.end());
  for (float& boundary : boundaries) boundary = -boundary;
  const Value not_below = bucketize(as_float(x) * -1.0, boundaries);
  return x.graph->scalar(static_cast<double>(boundaries.size()), DType::i32) - not_below;
}

KerasTensors discretization(LayerCall& call) {
  const OutputMode mode = read_output_mode(call, OutputMode::ids);
  const std::vector<double> exact = read_boundaries(call);
  const std::vector<float> boundaries(exact.begin(), exact.end());
  Value x = call.finish_options().only().value;
  call.ignore_all_weights();
  if (!computes_in_float(call.layer) && call.has(quirk::discretization_casts_input)) {
    x = cast(x, parse_dtype(call.layer.dtype));
  }
  const bool closed_above = !exact.empty() && exact.back() == kInfinity && call.has(quirk::bins_may_be_closed_above);
  const Value ids = closed_above ? count_boundaries_below(x, boundaries) : bucketize(x, boundaries);
  if (mode == OutputMode::ids && call.has(quirk::bins_are_int32)) return {ids};
  if (mode == OutputMode::ids && computes_in_float(call.layer) && call.has(quirk::bins_may_be_floats)) {
    return {as_float(ids)};
  }
  return {in_output_mode(call, ids, mode, std::ssize(boundaries) + 1)};
}

}  // namespace

LayerClasses category_classes() {
  return {
      {.names = {"CategoryEncoding"}, .weights = keras::unknown_weights, .lower = category_encoding},
      {.names = {"Discretization"}, .weights = keras::unknown_weights, .lower = discretization},
  };
}

}  // namespace weightmap::converter::lowering
