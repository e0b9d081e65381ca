// One row for each operation of graph.fbs. The runtime's declarations, dispatch and checks all come from it.
#pragma once

#include <cstddef>
#include <span>

#include "schema/header.h"
#include "schema/versions.h"

// The columns: the table's name; the fewest and the most inputs; the most outputs; the first graph version; the
// `OperationClass`; and every field or use that may need a later version, which includes each field of an enum type.
// There, `op` is the table, and `inputs` and `outputs` are how many the operation has.
// clang-format off
#define WEIGHTMAP_OPERATIONS(ROW)                                                                                      \
  ROW(Dense,         2, 3,    1, 1, other,       needs())                                                              \
  ROW(MatMul,        2, 2,    1, 1, other,       needs())                                                              \
  ROW(Conv,          2, 3,    1, 1, other,       needs(op.window()->padding()))                                        \
  ROW(DepthwiseConv, 2, 3,    1, 1, other,       needs(op.window()->padding()))                                        \
  ROW(ConvTranspose, 2, 3,    1, 1, other,       needs(Since{kUnknownVersion,                                          \
                                                             op.window()->padding() != Padding::listed}))              \
  ROW(Pool,          1, 1,    1, 1, other,       needs(op.function(), op.window()->padding()))                         \
  ROW(Resize,        1, 2,    1, 1, other,       needs(op.interpolation(), op.sampling(), Since{2, inputs > 1}))       \
  ROW(ScaleShift,    3, 3,    1, 1, elementwise, needs())                                                              \
  ROW(LayerNorm,     1, 3,    1, 1, elementwise, needs())                                                              \
  ROW(Softmax,       1, 1,    1, 1, other,       needs())                                                              \
  ROW(Unary,         1, 1,    1, 1, elementwise, needs(op.function()))                                                 \
  ROW(Binary,        2, 2,    1, 1, elementwise, needs(op.function()))                                                 \
  ROW(Select,        3, 3,    1, 1, elementwise, needs())                                                              \
  ROW(Cast,          1, 1,    1, 1, other,       needs(Since{2, op.wide()}))                                           \
  ROW(Reduce,        1, 1,    1, 1, other,       needs(op.function()))                                                 \
  ROW(Reshape,       1, kAny, 1, 1, rearranging, needs(Since{2, op.computed()}))                                       \
  ROW(Transpose,     1, 1,    1, 1, rearranging, needs())                                                              \
  ROW(Slice,         1, 2,    1, 1, rearranging, needs(Since{2, inputs > 1}))                                          \
  ROW(Pad,           1, 2,    1, 1, other,       needs(op.mode(), Since{2, inputs > 1}))                               \
  ROW(Tile,          1, 2,    1, 1, rearranging, needs(Since{2, inputs > 1}))                                          \
  ROW(Concat,        1, kAny, 1, 1, other,       needs())                                                              \
  ROW(Gather,        2, 2,    1, 1, other,       needs(Since{2, op.batch_axes() != 0}))                                \
  ROW(Positions,     1, 1,    1, 1, other,       needs())                                                              \
  ROW(Recurrent,     3, 10,   4, 1, other,       needs(op.cell(), op.activation(), op.gate_activation(),               \
                                                       op.gate_order(), Since{2, inputs > 7 || outputs > 3},           \
                                                       Since{2, op.forget_bias() != 0 || op.cell_clip() > 0},          \
                                                       Since{2, op.softmax() || op.gate_softmax() || op.window()},     \
                                                       op.window() ? op.window()->padding() : Padding::listed))        \
  ROW(Lengths,       1, kAny, 1, 2, other,       needs(op.terms()))                                                    \
  ROW(ReadState,     1, 1,    1, 2, state,       needs())                                                              \
  ROW(WriteState,    1, 1,    1, 2, state,       needs())                                                              \
  ROW(Cumulative,    1, 1,    1, 2, other,       needs())                                                              \
  ROW(GatherNd,      2, 2,    1, 2, other,       needs())                                                              \
  ROW(TopK,          1, 1,    2, 2, other,       needs())                                                              \
  ROW(Fourier,       1, 2,    1, 2, other,       needs(op.transform()))                                                \
  ROW(Literal,       0, 0,    1, 2, text,        needs())                                                              \
  ROW(EditText,      1, 1,    1, 2, text,        needs(op.function()))                                                 \
  ROW(Replace,       1, 1,    1, 2, text,        needs())                                                              \
  ROW(AsString,      1, 1,    1, 2, text,        needs())                                                              \
  ROW(Join,          2, 2,    1, 2, text,        needs())                                                              \
  ROW(Split,         1, 1,    1, 2, text,        needs(op.rule()))                                                     \
  ROW(Ngrams,        1, 1,    1, 2, text,        needs())                                                              \
  ROW(JoinRows,      1, 1,    1, 2, text,        needs())                                                              \
  ROW(ToRagged,      1, 1,    1, 2, text,        needs())                                                              \
  ROW(ToDense,       2, 2,    1, 2, text,        needs())                                                              \
  ROW(RowLengths,    1, 1,    1, 2, text,        needs())                                                              \
  ROW(Lookup,        4, 4,    1, 2, text,        needs())                                                              \
  ROW(Hash,          1, 2,    1, 2, text,        needs(op.function()))                                                 \
  ROW(Require,       3, 3,    1, 2, text,        needs())                                                              \
  ROW(Count,         1, 2,    1, 2, other,       needs())                                                              \
  ROW(Bucketize,     2, 2,    1, 2, other,       needs())
// clang-format on

namespace weightmap::schema {

enum class OperationClass : std::uint8_t {
  elementwise,  ///< Each element of a constant reaches the result by itself, so rounding errors do not average out.
  rearranging,  ///< Only moves or repeats the elements of its first input.
  state,        ///< Reads or writes what lasts between runs, so it cannot be folded to a constant.
  text,         ///< Gives strings or longs, which no tensor can hold, so it cannot be folded either.
  other,
};

struct OperationTraits {
  /// As `most_inputs`: a list of any length, in which no input may be -1.
  static constexpr std::size_t kAny = std::numeric_limits<std::size_t>::max();

  std::size_t fewest_inputs = 0;
  std::size_t most_inputs = 0;
  std::size_t most_outputs = 0;
  std::uint32_t first_version = kUnknownVersion;
  OperationClass operation_class = OperationClass::other;
};

constexpr OperationTraits traits_of(Kind kind) {
  constexpr std::size_t kAny = OperationTraits::kAny;
  switch (kind) {
#define WEIGHTMAP_ROW(Name, fewest, most, outputs, version, its_class, fields) \
  case Kind::Name:                                                             \
    return {fewest, most, outputs, version, OperationClass::its_class};
    WEIGHTMAP_OPERATIONS(WEIGHTMAP_ROW)  // NOLINT(bugprone-branch-clone)
#undef WEIGHTMAP_ROW
    case Kind::NONE:
      break;
  }
  return {};
}

static_assert(traits_of(Kind::MAX).first_version <= kNewestGraphVersion, "the last operation needs a row");

constexpr OperationClass class_of(Kind kind) { return traits_of(kind).operation_class; }

/// The lowest graph version that has the operation as it is used here, or `kUnknownVersion`. It must have its table.
inline std::uint32_t lowest_version(const Operation& operation) {
  const std::size_t inputs = operation.inputs()->size();
  const std::size_t outputs = operation.outputs()->size();
  switch (operation.kind_type()) {
#define WEIGHTMAP_ROW(Name, fewest, most, most_outputs, version, its_class, fields) \
  case Kind::Name: {                                                                \
    [[maybe_unused]] const auto& op = *operation.kind_as_##Name();                  \
    return std::max<std::uint32_t>(version, fields);                                \
  }
    WEIGHTMAP_OPERATIONS(WEIGHTMAP_ROW)
#undef WEIGHTMAP_ROW
    case Kind::NONE:
      break;
  }
  return kUnknownVersion;
}

/// What a writer stamps on a graph, so that the oldest release that can run it does.
inline std::uint32_t lowest_version(const Graph& graph) {
  std::uint32_t version = needs(Since{2, graph.inputs()->size() == 0});
  for (const auto* ports : {graph.inputs(), graph.outputs()}) {
    for (const Port* port : *ports) {
      version = std::max(version, needs(Since{2, port->dtype() == DType::string || port->wide()}));
    }
  }
  for (const Operation* operation : *graph.operations()) version = std::max(version, lowest_version(*operation));
  return version;
}

/// Overwrites the version of a serialised graph, which must not be 0, with the lowest that it needs.
inline void stamp_lowest_version(std::span<std::uint8_t> graph) {
  flatbuffers::GetMutableRoot<flatbuffers::Table>(graph.data())
      ->SetField(Graph::VT_VERSION, lowest_version(*GetGraph(graph.data())));
}

/// Whether it reads or writes what lasts from one run to the next, even if the predictor does not stream.
inline bool keeps_state(const Operation& operation) {
  const Recurrent* recurrent = operation.kind_as_Recurrent();
  return class_of(operation.kind_type()) == OperationClass::state || (recurrent != nullptr && recurrent->stateful());
}

/// Whether the operation's shape depends on the elements of its first input, which is then computed before planning.
inline bool measures_rows(const Operation& operation) {
  const ToDense* dense = operation.kind_as_ToDense();
  return dense != nullptr && dense->length() == 0;
}

enum class InputUse : std::uint8_t {
  data,
  shape,    ///< Only its shape is read.
  planned,  ///< It comes from `Lengths`, and is read while planning.
};

inline InputUse input_use(const Operation& operation, std::size_t position) {
  const Kind kind = operation.kind_type();
  const Unary* unary = operation.kind_as_Unary();
  if (kind == Kind::Lengths || kind == Kind::Positions) return InputUse::shape;
  if (unary != nullptr && unary->function() == UnaryFunction::fill) return InputUse::shape;
  if (position == 0) return InputUse::data;
  if (const Reshape* reshape = operation.kind_as_Reshape()) {
    return reshape->computed() ? InputUse::planned : InputUse::shape;
  }
  const bool planned =
      kind == Kind::Slice || kind == Kind::Pad || kind == Kind::Tile || kind == Kind::Resize || kind == Kind::Fourier;
  return planned ? InputUse::planned : InputUse::data;
}

}  // namespace weightmap::schema
