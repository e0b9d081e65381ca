#include <algorithm>
#include <cmath>

#include "converter/src/frontends/keras/layers/activations.h"
#include "converter/src/frontends/keras/layers/layer_classes.h"
#include "converter/src/operators/einsum.h"
#include "converter/src/operators/layout.h"
#include "converter/src/operators/network.h"
#include "converter/src/operators/shaping.h"

namespace weightmap::converter::lowering {
namespace {

constexpr std::size_t kKeyword = CallArguments::kKeywordOnly;

/// Which queries may attend to which positions: the conjunction of all the masks so far.
struct Allowed {
  void narrow_to(const Value& other) {
    mask = mask ? logical_and(*mask, other) : other;
    only_causal = false;
  }

  void narrow_to_past(const Value& query, const Value& value, std::int64_t axis) {
    if (query.rank() < 3) refuse("it is causal, but its query has no axis of steps");
    const bool first = !mask;
    narrow_to(expand(causal_mask(Length(query, axis), Length(value, axis), *query.graph), 0));
    only_causal = first;
  }

  void narrow_to_neighbours(const Value& query, const Value& value, std::int64_t reach) {
    if (query.rank() < 3) refuse("it has a sliding window, but its query has no axis of steps");
    const Value rows = expand(positions(*query.graph, Length(query, 1)), -1);
    const Value distances = unary(rows - positions(*value.graph, Length(value, 1)), UnaryFunction::abs);
    narrow_to(expand(binary(BinaryFunction::less, distances, static_cast<double>(reach)), 0));
  }

  std::optional<Value> mask;
  bool only_causal = false;  ///< Then every query attends to something, and all releases agree.
};

void attention_weights(WeightList& list) {
  if (list.flag("use_scale", false)) list.add("scale");
  if (list.option("score_mode").text() == "concat") list.add("concat_score_weight", Shape());
}

KerasTensors attention(LayerCall& call) {
  const bool additive = call.layer.class_name == "AdditiveAttention";
  const bool use_scale = call.options.flag("use_scale");
  const std::string_view mode = call.options.text("score_mode", "dot");
  if (mode != "dot" && mode != "concat") call.options.refuse_option("score_mode");
  const bool always_causal = call.options.flag("causal");
  call.options.ignore("dropout");
  LayerInputs& inputs = call.finish_options();
  const std::vector<KerasTensor*> tensors = inputs.all();
  if (tensors.size() < 2 || tensors.size() > 3) refuse("expected two or three inputs, found ", tensors.size());
  const Value query = as_float(tensors[0]->value);
  const Value value = as_float(tensors[1]->value);
  const Value key = as_float(tensors.back()->value);

  const auto scale = call.weight_if(use_scale, "scale", additive ? Shape{query.length(-1)} : Shape());
  const auto scaled = [&](const Value& x) { return scale ? x * *scale : x; };
  Value scores;
  if (!additive && mode == "dot") {
    scores = scaled(matmul(query, key, true));
  } else {
    const Value rows = expand(query, -2);
    const Value sums = rows + expand(key, -3);
    const Value terms = additive ? scaled(unary(sums, UnaryFunction::tanh)) : unary(scaled(sums), UnaryFunction::tanh);
    scores = reduce(ReduceFunction::sum, terms, {-1});
    if (!additive) scores = scores * call.weight("concat_score_weight", {});
  }

  Allowed allowed;
  if (const auto value_mask = inputs.mask(1)) allowed.narrow_to(expand(as_truth(*value_mask), -2));
  if (call.arguments.flag(kKeyword, "use_causal_mask") || always_causal) allowed.narrow_to_past(query, key, -2);
  if (allowed.mask) scores = scores + as_float(logical_not(*allowed.mask)) * -1e9;
  const Value weights = softmax(scores, {-1});
  KerasTensors results{KerasTensor(matmul(weights, value), inputs.mask_to_pass_on())};
  KerasTensor& output = results.front();
  if (const auto mask = inputs.mask(0)) output.value = zero_unless(expand(*mask, -1), output.value);
  if (call.arguments.flag(kKeyword, "return_attention_scores")) results.emplace_back(weights);
  return results;
}

/// Contracts the last `inner_rank` axes of `x` with the kernel of a part, giving axes of `shape` in their place.
Value project(LayerCall& call, std::string_view role, const Value& x, std::int64_t inner_rank, const Shape& shape,
              bool use_bias) {
  Value y;
  call.read_part(call.part(role), [&](LayerCall& part) {
    const std::int64_t first = x.axis(-inner_rank);
    const Value kernel = part.weight("kernel", joined(Shape(x.shape.begin() + first, x.shape.end()), shape));
    const Lengths lengths = lengths_of(kernel, inner_rank, kernel.rank());
    auto bias = part.weight_if(use_bias, "bias", {kernel.shape.begin() + inner_rank, kernel.shape.end()});
    if (bias) bias = merge_axes(*bias, 0, bias->rank());
    const Value matrix = merge_axes(merge_axes(kernel, inner_rank, std::ssize(shape)), 0, inner_rank);
    y = split_axis(dense(merge_axes(x, first, inner_rank), matrix, bias), -1, lengths);
    part.options.ignore_all();  // The layer's own options say it all.
  });
  return y;
}

/// Letters for the axes of the projected query, the projected key or value, and the scores.
struct HeadAxes {
  /// `attended` are axes of the query before its projection.
  HeadAxes(std::int64_t projected_rank, const Integers& attended) : query("abcdefgh", projected_rank), source(query) {
    std::string targets;
    std::string sources;
    for (const std::int64_t axis : attended) {
      targets += query[axis];
      source[axis] = static_cast<char>('s' + axis);
      sources += source[axis];
    }
    for (std::int64_t axis = 0; axis < projected_rank - 1; ++axis) {
      if (query[axis] == source[axis]) scores += query[axis];
    }
    scores += targets + sources;
  }

  std::string query;
  std::string source;
  std::string scores;
};

KerasTensor& only_tensor(const Operand& operand) {
  if (operand.kind != Operand::Kind::tensor) refuse("one of its arguments is no tensor");
  return operand.first_tensor();
}

/// The mask of the query, key or value, which Keras 3 passes as an argument, or else the tensor's own.
std::optional<Value> mask_of(LayerCall& call, std::string_view keyword, const KerasTensor& tensor,
                             bool ignores_argument = false) {
  const Operand& given = call.arguments.take(keyword);
  if (!given.is_none() && !ignores_argument) return only_tensor(given).value;
  return call.has(quirk::attention_uses_input_masks) ? tensor.mask : std::nullopt;
}

Allowed read_masks(LayerCall& call, const KerasTensor& query, const KerasTensor& value, const KerasTensor& key,
                   bool consumes_masks) {
  Allowed allowed;
  if (const auto mask = mask_of(call, "query_mask", query, consumes_masks))
    allowed.narrow_to(expand(as_truth(*mask), -1));
  for (const auto& mask : {mask_of(call, "value_mask", value), mask_of(call, "key_mask", key)}) {
    if (mask) allowed.narrow_to(expand(as_truth(*mask), -2));
  }
  if (call.arguments.flag(kKeyword, "use_causal_mask")) allowed.narrow_to_past(query.value, value.value, 1);
  if (const Operand& given = call.arguments.take("attention_mask"); !given.is_none()) {
    const Value mask = call.finish_options().first_in(given).value;
    allowed.narrow_to(call.has(quirk::attention_casts_mask) ? as_truth(mask) : mask);
  }
  return allowed;
}

/// What MultiHeadAttention and GroupedQueryAttention differ in.
struct Heads {
  std::int64_t count = 0;
  std::int64_t key_count = 0;  ///< Each head of the key and value serves a group of the query's.
  std::int64_t key_size = 0;
  std::int64_t value_size = 0;
  Shape output_shape{};
  Integers saved_axes{};
  keras::Quirk consumes_masks = quirk::never;
};

KerasTensors attend_by_heads(LayerCall& call, const Heads& heads) {
  const bool has_dropout = call.options.number("dropout", 0) > 0;
  const bool use_bias = call.options.flag("use_bias", true);
  const bool use_gate = call.options.flag("use_gate");
  const std::int64_t reach = call.options.flag("sliding_window") ? call.options.count("sliding_window") : 0;
  call.options.ignore("flash_attention");

  KerasTensor& query = call.finish_options().only();
  KerasTensor& value = only_tensor(call.arguments.take(1, "value"));
  const Operand& given_key = call.arguments.take(2, "key");
  KerasTensor& key = given_key.is_none() ? value : only_tensor(given_key);
  const bool return_scores = call.arguments.flag(kKeyword, "return_attention_scores");
  const std::int64_t rank = query.value.rank();
  value.value.expect_rank(rank);
  key.value.expect_rank(rank);
  const Integers& saved_axes = heads.saved_axes;
  const Integers attended = saved_axes.empty() ? count_from(1, rank - 1) : query.value.axes(saved_axes);
  if (attended.empty() || attended.back() == rank - 1 || (!saved_axes.empty() && saved_axes != attended)) {
    call.options.refuse_option("attention_axes");
  }

  const bool consumes_masks = call.has(heads.consumes_masks);
  Allowed allowed = read_masks(call, query, value, key, consumes_masks);
  if (reach > 0) allowed.narrow_to_neighbours(query.value, value.value, reach);
  const auto project_for_groups = [&](std::string_view role, const Value& x, std::int64_t size) {
    const Value projected = project(call, role, x, 1, {heads.key_count, size}, use_bias);
    return heads.key_count == heads.count ? projected : repeat_each(projected, -2, heads.count / heads.key_count);
  };
  const Value queries =
      project(call, "query", query.value, 1, {heads.count, heads.key_size}, use_bias) * (1 / std::sqrt(heads.key_size));
  const Value keys = project_for_groups("key", key.value, heads.key_size);
  const HeadAxes axes(queries.rank(), attended);
  const Value scores = einsum({{axes.query, axes.source}, axes.scores}, {queries, keys});
  const Integers source_axes = count_from(-std::ssize(attended), 0);
  Value weights;
  if (allowed.mask) {
    Value mask = *allowed.mask;
    while (mask.rank() < scores.rank()) mask = expand(mask, -2 * std::ssize(attended) - 1);
    const bool fused = !has_dropout && !return_scores && rank == 3 && call.has(quirk::attention_has_fused_path);
    weights = fused || allowed.only_causal ? softmax(select(mask, scores, call.graph.scalar(-1e30)), source_axes)
                                           : masked_softmax(call, scores, source_axes, mask);
  } else {
    weights = softmax(scores, source_axes);
  }
  const Value values = project_for_groups("value", value.value, heads.value_size);
  Value mixed = einsum({{axes.scores, axes.source}, axes.query}, {weights, values});
  if (use_gate) {
    const Value gate = project(call, "gate", query.value, 1, {heads.count, heads.value_size}, use_bias);
    mixed = mixed * unary(gate, UnaryFunction::sigmoid);
  }
  const Shape output_shape = heads.output_shape.empty() ? Shape{query.value.length(-1)} : heads.output_shape;
  KerasTensors results{project(call, "attention_output", mixed, 2, output_shape, use_bias)};
  if (call.has(quirk::attention_uses_input_masks)) results.front().mask = query.mask;
  if (return_scores) results.emplace_back(weights);
  if (consumes_masks) query.mask = key.mask = value.mask = std::nullopt;
  return results;
}

KerasTensors multi_head_attention(LayerCall& call) {
  const std::int64_t count = call.options.count("num_heads");
  const std::int64_t key_size = call.options.count("key_dim");
  call.options.ignore({"query_shape", "key_shape", "value_shape"});
  return attend_by_heads(call, {.count = count,
                                .key_count = count,
                                .key_size = key_size,
                                .value_size = call.options.count("value_dim", key_size),
                                .output_shape = call.options.integers("output_shape", {}),
                                .saved_axes = call.options.integers("attention_axes", {}),
                                .consumes_masks = quirk::attention_consumes_masks});
}

KerasTensors grouped_query_attention(LayerCall& call) {
  const std::int64_t count = call.options.count("num_query_heads");
  const std::int64_t key_count = call.options.count("num_key_value_heads");
  const std::int64_t size = call.options.count("head_dim");
  if (count % key_count != 0) call.options.refuse_option("num_key_value_heads");
  return attend_by_heads(call, {.count = count, .key_count = key_count, .key_size = size, .value_size = size});
}

}  // namespace

LayerClasses attention_classes() {
  return {
      {.names = {"Attention", "AdditiveAttention"},
       .weights = attention_weights,
       .lower = attention,
       .telltale_option = "use_scale"},
      {.names = {"MultiHeadAttention"},
       .lower = multi_head_attention,
       .holds = Holds::projections,
       .telltale_option = "attention_axes"},
      {.names = {"GroupedQueryAttention"},
       .lower = grouped_query_attention,
       .holds = Holds::projections,
       .telltale_option = "head_dim",
       .former_names = {{"GroupQueryAttention", "GroupedQueryAttention"}}},
  };
}

}  // namespace weightmap::converter::lowering
