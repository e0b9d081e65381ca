// Hashing, and the crossing of features.
#include "converter/src/frontends/keras/layers/hashing.h"

#include <algorithm>

#include "converter/src/frontends/keras/layers/layer_classes.h"
#include "converter/src/frontends/keras/layers/output_modes.h"
#include "converter/src/frontends/keras/layers/vocabulary.h"
#include "converter/src/operators/arithmetic.h"
#include "converter/src/operators/layout.h"
#include "converter/src/operators/tables.h"
#include "converter/src/operators/text.h"

namespace weightmap::converter::lowering {
namespace {

/// Ids may pass 32 bits, but a vector with an element for each may not.
std::int64_t read_bins(LayerCall& call, OutputMode mode) {
  if (mode != OutputMode::ids) return call.options.count("num_bins");
  const json::Value& bins = call.options.take("num_bins");
  if (!bins.is_number() || bins.as_integer() < 1) call.options.refuse_option("num_bins");
  return bins.as_integer();
}

Value as_text(const Value& x) {
  if (x.dtype == DType::boolean) refuse("its input is of truth values");
  return x.dtype == DType::string ? x : as_string(cast(x, DType::i64));
}

Value equals_mask(LayerCall& call, const Value& x, const json::Value& mask) {
  if (mask.is_number() == (x.dtype == DType::string)) call.options.refuse_option("mask_value");
  if (is_float(x.dtype)) return binary(BinaryFunction::equal, x, mask.as_number());
  const Value token = mask.is_number() ? call.graph.integers({Length(mask.as_integer())}, {}, DType::i64)
                                       : string_scalar(call.graph, token_text(mask));
  return binary(BinaryFunction::equal, x, token);
}

KerasTensors hashing(LayerCall& call) {
  constexpr std::uint64_t kUnusedSalt = 0xDECAFCAFFE;
  const OutputMode mode = read_output_mode(call, OutputMode::ids);
  const std::int64_t bins = read_bins(call, mode);
  const json::Value& mask = call.options.take("mask_value");
  Salt salt = read_salt(call);
  if (salt == std::array{kUnusedSalt, kUnusedSalt} && call.has(quirk::hashing_saves_unused_salt)) salt.reset();
  Value x = call.finish_options().only().value;
  const bool ends_in_ones = !x.ragged && x.rank() > 2 && x.length(-1) == 1 && x.length(-2) == 1;
  if (mode == OutputMode::one_hot && ends_in_ones) x = squeeze(x, {-1});  // Keras drops both.

  const bool has_mask = !mask.is_null() && bins > 1;
  Value ids = hash_bucket(as_text(x), has_mask ? bins - 1 : bins, salt);
  if (has_mask) {
    const Value is_mask = equals_mask(call, x, mask);
    const Value zero = call.graph.scalar(0, DType::i64);
    ids = select(is_mask, zero, ids + 1);
  }
  return {in_output_mode(call, ids, mode, bins)};
}

/// One value of each feature for each example.
std::vector<Value> features_to_cross(LayerCall& call) {
  std::vector<Value> features;
  for (const KerasTensor* input : call.finish_options().all()) {
    const Value& x = input->value;
    if (x.rank() > 2 || (x.rank() == 2 && x.length(1) != 1))
      refuse("it crosses a feature of shape ", shape_text(x.shape));
    if (x.dtype != DType::string && !is_integer(x.dtype)) refuse("it crosses a feature of ", x.dtype);
    features.push_back(x);
  }
  return features;
}

KerasTensors hashed_crossing(LayerCall& call) {
  const OutputMode mode = read_output_mode(call, OutputMode::ids);
  const std::int64_t bins = read_bins(call, mode);
  const std::vector<Value> features = features_to_cross(call);
  for (const Value& feature : features) feature.expect_rank(features.front().rank());
  return {in_output_mode(call, hashed_cross(features, bins), mode, bins)};
}

/// Of TensorFlow 2.3 to 2.6. It has a column for each combination of so many features as a depth says.
KerasTensors category_crossing(LayerCall& call) {
  const std::string_view separator = call.options.text("separator", "_X_");
  const bool is_range = call.options.take("depth").is_number();
  Integers depths = call.options.integers("depth", {});
  std::vector<Value> features = features_to_cross(call);
  for (Value& feature : features) feature = as_text(feature.rank() == 1 ? expand(feature, 1) : feature);
  const auto is_impossible = [&](std::int64_t depth) { return depth < 1 || depth > std::ssize(features); };
  if (std::ranges::any_of(depths, is_impossible)) call.options.refuse_option("depth");
  if (is_range) depths = count_from(1, depths.front() + 1);
  if (depths.empty()) depths = {std::ssize(features)};

  std::vector<Value> columns;
  for (const std::int64_t depth : depths) {
    std::vector<int> chosen(features.size());
    std::fill_n(chosen.begin(), depth, 1);
    do {
      call.graph.count_work(features.size());
      std::vector<Value> parts;
      for (std::size_t i = 0; i < features.size(); ++i) {
        if (chosen[i] != 0) parts.push_back(features[i]);
      }
      columns.push_back(join(parts, separator));
    } while (std::prev_permutation(chosen.begin(), chosen.end()));
  }
  return {concatenate(columns, 1)};
}

}  // namespace

Salt read_salt(LayerCall& call) {
  const json::Value& salt = call.options.take("salt");
  if (salt.is_null()) return std::nullopt;
  const json::Array halves = salt.is_array() ? salt.as_array() : json::Array{salt, salt};
  if (halves.size() != 2 || !halves[0].is_integer() || !halves[1].is_integer()) call.options.refuse_option("salt");
  return std::array{static_cast<std::uint64_t>(halves[0].as_integer()),
                    static_cast<std::uint64_t>(halves[1].as_integer())};
}

LayerClasses hashing_classes() {
  return {
      {.names = {"Hashing"}, .lower = hashing},
      {.names = {"HashedCrossing"}, .lower = hashed_crossing},
      {.names = {"CategoryCrossing"},
       .weights = keras::unknown_weights,
       .lower = category_crossing,
       .telltale_option = "depth"},
  };
}

}  // namespace weightmap::converter::lowering
