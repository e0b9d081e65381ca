// Nodes that read or change shapes, or make a value of a given shape.
#include <cmath>

#include "converter/src/frontends/tensorflow/nodes/common.h"
#include "converter/src/operators/categories.h"
#include "converter/src/operators/shaping.h"

namespace weightmap::converter::lowering::tf {
namespace {

/// Without the axis that holds the parts of a complex number.
Lengths own_lengths(const NodeCall& call, std::size_t position) {
  const Operand x = call.dense(position);
  return lengths_of(x.value, 0, x.value.rank() - (x.complex ? 1 : 0));
}

Results shape_node(NodeCall& call) {
  Results shapes;
  for (std::size_t i = 0; i < call.input_count(); ++i) {
    const Lengths lengths = own_lengths(call, i);
    shapes.emplace_back(
        call.graph().integers(lengths, {std::ssize(lengths)}, call.attributes.dtype("out_type", DType::i32)));
  }
  return shapes;
}

Results variable_shape_node(NodeCall& call) {
  return {shape_of(call.variable_value(0), call.attributes.dtype("out_type", DType::i32))};
}

Results size_node(NodeCall& call) { return {reduce(ReduceFunction::product, shape_node(call).at(0).value, {0})}; }

Results rank_node(NodeCall& call) { return {call.graph().integers({std::ssize(own_lengths(call, 0))}, {})}; }

Results broadcast_shapes_node(NodeCall& call) {
  const Lengths first = input_lengths(call, 0);
  const Lengths second = input_lengths(call, 1);
  const Lengths both = broadcast(first, second);
  Lengths lengths;
  for (auto back = std::ssize(both); back > 0; --back) {
    const Length& length = both.end()[-back];
    lengths.push_back(length.is_opaque() && back <= std::ssize(first) && back <= std::ssize(second)
                          ? maximum(first.end()[-back], second.end()[-back])
                          : length);
  }
  return {call.graph().integers(lengths, {std::ssize(lengths)}, call.input(0).dtype)};
}

Results reshape_node(NodeCall& call) {
  const Value x = call.input(0);
  Lengths lengths = input_lengths(call, 1);
  // Steps that the target merely repeats stay free to change in a stream.
  if (x.rank() > 2 && lengths.size() > 2 && x.shape[1] > 0 && lengths[1] == x.shape[1]) {
    const auto step_size = [](const Lengths& all) { return Factors({all.begin() + 2, all.end()}).product(); };
    if (step_size(lengths) == step_size(lengths_of(x))) lengths[1] = Length(x, 1);
  }
  return {reshape(x, lengths)};
}

Results ensure_shape_node(NodeCall& call) {
  const Value x = call.input(0);
  const auto declared = call.attributes.required("shape").shape();
  if (!declared) return {x};
  x.expect_rank(std::ssize(*declared));
  Lengths lengths = lengths_of(x);
  for (std::size_t axis = 0; axis < lengths.size(); ++axis) {
    if (same_length(x.shape[axis], (*declared)[axis]) != x.shape[axis]) lengths[axis] = (*declared)[axis];
  }
  return {reshape(x, lengths)};
}

Results expand_dims_node(NodeCall& call) { return {expand(call.input(0), call.integer(1))}; }

Results squeeze_node(NodeCall& call) {
  const Integers axes = call.attributes.integers("squeeze_dims", {});
  return {axes.empty() ? squeeze_all(call.input(0)) : squeeze(call.input(0), axes)};
}

Results transpose_node(NodeCall& call) { return {transpose(call.input(0), call.integers(1))}; }

Results invert_permutation_node(NodeCall& call) {
  const Integers order = call.integers(0);
  if (!std::ranges::is_permutation(order, count_from(0, std::ssize(order)))) refuse("its input is no permutation");
  return {call.graph().integers(as_lengths(inverse_of(order)), {std::ssize(order)}, call.input(0).dtype)};
}

/// Only of constants, as when `tf.tensordot` lists the axes that it does not sum over.
Results list_diff_node(NodeCall& call) {
  const Integers all = call.integers(0);
  Integers removed = call.integers(1);
  std::ranges::sort(removed);
  Lengths kept;
  Lengths places;
  for (std::int64_t i = 0; i < std::ssize(all); ++i) {
    if (std::ranges::binary_search(removed, all[i])) continue;
    kept.emplace_back(all[i]);
    places.emplace_back(i);
  }
  return {call.graph().integers(kept, {std::ssize(kept)}, call.input(0).dtype),
          call.graph().integers(places, {std::ssize(kept)}, call.attributes.dtype("out_idx", DType::i32))};
}

Results fill_node(NodeCall& call) {
  call.attributes.ignore({"index_type"});
  return {full(input_lengths(call, 0), reshape(call.input(1), {}))};
}
Results tile_node(NodeCall& call) { return {tile(call.input(0), input_lengths(call, 1))}; }
Results broadcast_to_node(NodeCall& call) { return {broadcast_to(call.input(0), input_lengths(call, 1))}; }

Results range_node(NodeCall& call) {
  GraphBuilder& graph = call.graph();
  const Value limit = call.input(1);
  if (is_integer(limit.dtype)) {
    return {cast(range(graph, input_length(call, 0), input_length(call, 1), call.integer(2)), limit.dtype)};
  }
  const auto start = static_cast<float>(call.number(0));
  const auto step = static_cast<float>(call.number(2));
  Length count = 0;
  if (graph.can_read(limit)) {
    const float steps = std::ceil((static_cast<float>(call.number(1)) - start) / step);
    if (!(steps >= 0 && steps < 0x1p31F)) refuse("it counts too far, or the wrong way");
    count = static_cast<std::int64_t>(steps);
  } else {
    const Value distance = start == 0 ? limit : limit + -start;
    count =
        lengths_in(cast(unary(step == 1 ? distance : distance / graph.scalar(step), UnaryFunction::ceil), DType::i32))
            .at(0);
  }
  return {as_float(positions(graph, count)) * step + start};
}

Results lin_space_node(NodeCall& call) {
  const std::int64_t count = call.integer(2);
  const Value fractions =
      as_float(positions(call.graph(), count)) / call.graph().scalar(std::max<double>(count - 1, 1));
  return {call.input(0) + fractions * (call.input(1) - call.input(0))};
}

Results one_hot_node(NodeCall& call) {
  call.attributes.ignore({"TI"});
  const Length depth = input_length(call, 1).pinned();
  const Value ids = expand(call.input(0), -1);
  // Comparing ids of 64 bits with every class would be slow for a large vocabulary.
  const Value hits = call.graph().may_be_wide(ids) && depth.number() > 0
                         ? multi_hot(ids, depth.fixed())
                         : binary(BinaryFunction::equal, ids, positions(call.graph(), depth));
  return {select(move_axis(hits, -1, call.attributes.integer("axis", -1)), call.input(2), call.input(3))};
}

Results band_part_node(NodeCall& call) {
  call.attributes.ignore({"Tindex"});
  Value x = call.input(0);
  const Value diagonals = diagonal_numbers(call.graph(), Length(x, -2), Length(x, -1));
  // A negative bound keeps that whole side.
  const auto keep_within = [&](std::size_t bound, const Value& distances) {
    const Value limit = call.input(bound);
    const bool is_known = call.graph().can_read(limit);
    if (is_known && call.integer(bound) < 0) return;
    const Value within = binary(BinaryFunction::less_equal, distances, reshape(limit, {}));
    x = zero_unless(is_known ? within : logical_or(within, binary(BinaryFunction::less, limit, 0)), x);
  };
  keep_within(1, diagonals * -1);
  keep_within(2, diagonals);
  return {x};
}

/// Later versions of the nodes name their diagonals in input `position`.
void expect_main_diagonal(NodeCall& call, std::size_t position) {
  call.attributes.ignore({"align"});  // It concerns several diagonals.
  if (call.input_count() > position && call.integers(position) != Integers{0}) refuse("it is no main diagonal");
}

Results matrix_diag_part_node(NodeCall& call) {
  expect_main_diagonal(call, 1);
  const Value x = call.input(0);
  const Length columns(x, -1);
  const Value steps = positions(call.graph(), minimum(Length(x, -2), columns));
  return {gather(merge_axes(x, x.axis(-2), 2), steps * call.graph().integers({columns + 1}, {}), -1, false)};
}

Results matrix_set_diag_node(NodeCall& call) {
  expect_main_diagonal(call, 2);
  const Value x = call.input(0);
  const Length rows(x, -2);
  const Length columns(x, -1);
  const Length size = minimum(rows, columns);
  const Value diagonal = reshape(call.input(1), joined(lengths_of(x, 0, x.rank() - 2), {size}));
  const Value places =
      binary(BinaryFunction::minimum, positions(call.graph(), rows), call.graph().integers({size - 1}, {}));
  const Value on_diagonal = binary(BinaryFunction::equal, diagonal_numbers(call.graph(), rows, columns), 0);
  return {select(on_diagonal, expand(gather(diagonal, places, -1, false), -1), x)};
}

Results matrix_diag_node(NodeCall& call) {
  call.attributes.ignore({"align"});  // It concerns several diagonals.
  const Value diagonal = call.input(0);
  const Length size(diagonal, -1);
  const bool general = call.input_count() > 1;
  const auto is_size = [&](std::size_t i) {
    return input_length(call, i).is_rest() || input_length(call, i).pinned() == size.pinned();
  };
  if (general && (call.integers(1) != Integers{0} || !is_size(2) || !is_size(3)))
    refuse("it is no main diagonal of a square");
  const Value on_diagonal = binary(BinaryFunction::equal, diagonal_numbers(call.graph(), size, size), 0);
  return {select(on_diagonal, expand(diagonal, -1), general ? call.input(4) : call.graph().scalar(0, diagonal.dtype))};
}

constexpr Rule kShapeRules[] = {
    {"Shape", shape_node},
    {"ShapeN", shape_node},
    {"VariableShape", variable_shape_node},
    {"Size", size_node},
    {"Rank", rank_node},
    {"BroadcastArgs", broadcast_shapes_node},
    {"Reshape", reshape_node},
    {"EnsureShape", ensure_shape_node},
    {"ExpandDims", expand_dims_node},
    {"Squeeze", squeeze_node},
    {"Transpose", transpose_node},
    {"InvertPermutation", invert_permutation_node},
    {"ListDiff", list_diff_node},
    {"Fill", fill_node},
    {"Tile", tile_node},
    {"BroadcastTo", broadcast_to_node},
    {"Range", range_node},
    {"LinSpace", lin_space_node},
    {"OneHot", one_hot_node},
    {"MatrixBandPart", band_part_node},
    {"MatrixDiag", matrix_diag_node},
    {"MatrixDiagV2", matrix_diag_node},
    {"MatrixDiagV3", matrix_diag_node},
    {"MatrixDiagPart", matrix_diag_part_node},
    {"MatrixDiagPartV2", matrix_diag_part_node},
    {"MatrixDiagPartV3", matrix_diag_part_node},
    {"MatrixSetDiag", matrix_set_diag_node},
    {"MatrixSetDiagV2", matrix_set_diag_node},
    {"MatrixSetDiagV3", matrix_set_diag_node},
};

}  // namespace

Rules shape_rules() { return kShapeRules; }

}  // namespace weightmap::converter::lowering::tf
