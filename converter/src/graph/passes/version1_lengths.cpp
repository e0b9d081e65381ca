// Graph version 1 has no Lengths operation. It can still say what most models need, at the price of a few small
// operations, and a container that keeps to it runs in every release.
#include <algorithm>

#include "converter/src/graph/passes/length_encoder.h"
#include "schema/limits.h"

namespace weightmap::converter::lowering {
namespace {

class Version1Writer {
 public:
  Version1Writer(LengthEncoder& encoder, MutableGraph::Operation operation)
      : encoder_(encoder), operation_(std::move(operation)) {}

  bool write() {
    const bool written = (operation_.kind.type == schema::Kind::Reshape && write_reshape()) ||
                         (operation_.kind.type == schema::Kind::Tile && write_tile()) ||
                         (operation_.kind.type == schema::Kind::Lengths && write_elements());
    if (written) encoder_.append(std::move(operation_));
    return written;
  }

 private:
  /// A number times an axis, or just the number where `axis.value` is -1.
  struct Multiple {
    std::int64_t factor = 1;
    LengthEncoder::Axis axis{};
  };

  /// With `pin`, a product may take declared lengths for all its factors but one.
  [[nodiscard]] std::optional<Multiple> as_multiple(const Length& length, bool pin) const {
    const std::int32_t x = operation_.inputs.empty() ? -1 : operation_.inputs.front();
    if (length.number()) return Multiple{length.fixed()};
    if (const auto axis = encoder_.find(length, x)) return Multiple{1, *axis};
    Factors factors({length});
    std::stable_partition(factors.others.begin(), factors.others.end(),
                          [](const Length& factor) { return !factor.known(); });
    while (pin && factors.others.size() > 1 && factors.others.back().known()) {
      factors.number = factors.number * factors.others.back().pinned();
      factors.others.pop_back();
    }
    const std::int64_t factor = std::exchange(factors.number, 1).number().value_or(0);
    if (const auto axis = encoder_.find(factors.product(), x); axis && factor > 0) return Multiple{factor, *axis};
    return pin && length.known() ? std::optional(Multiple{length.fixed()}) : std::nullopt;
  }

  bool write_reshape() {
    const Lengths& lengths = operation_.lengths;
    // One length that is no multiple can be whatever the others leave over.
    const bool pin = std::ranges::count_if(lengths, [&](const Length& length) {
                       return length.is_rest() || !as_multiple(length, false);
                     }) > 1;
    std::vector<schema::Extent> extents;
    std::vector<std::int32_t>& inputs = operation_.inputs;
    for (const Length& length : lengths) {
      const auto [factor, axis] = as_multiple(length, pin).value_or(Multiple{-1});
      if (axis.value >= 0 && std::ranges::count(inputs, axis.value) == 0) inputs.push_back(axis.value);
      extents.emplace_back(factor, axis.value < 0 ? -1 : std::ranges::find(inputs, axis.value) - inputs.begin(),
                           axis.axis);
    }
    operation_.kind.AsReshape()->shape = extents;
    return std::ranges::count(extents, -1, &schema::Extent::size) <= 1;
  }

  /// Repeating by an axis's length is a broadcast against as many true conditions.
  bool write_tile() {
    std::int32_t x = operation_.inputs.front();
    const Lengths own = encoder_.graph.values[x].lengths;
    const auto rank = static_cast<std::int32_t>(own.size());
    for (std::int32_t axis = 0; axis < rank; ++axis) {
      const auto repeats = as_multiple(operation_.lengths[axis], true);
      if (!repeats) return false;
      operation_.kind.AsTile()->repeats.push_back(narrow(repeats->factor));
      if (repeats->axis.value < 0) continue;
      const bool needs_new_axis = own[axis] != 1;
      if (needs_new_axis && own.size() == schema::kMaxGraphRank) return false;
      if (needs_new_axis) x = replace_axes(x, rank, axis, 0, {1});
      const Integers trailing(rank - axis - (needs_new_axis ? 0 : 1), 1);
      const std::int32_t conditions = replace_axes(ones(repeats->axis), 1, 1, 0, trailing);
      x = emit(schema::SelectT(), {conditions, x, x});
      if (needs_new_axis) x = replace_axes(x, rank + 1, axis, 2, {-1});
    }
    operation_.inputs = {x};
    return true;
  }

  bool write_elements() {
    std::vector<std::int32_t> elements;
    for (const Length& length : operation_.lengths) elements.push_back(element(length));
    operation_.inputs = std::move(elements);
    operation_.kind = kind_of(schema::ConcatT());
    return true;
  }

  /// An int vector of one element. An axis's length is the sum of as many ones.
  std::int32_t element(const Length& length) {
    const Length::Term* term = length.term();
    if (term == nullptr) return encoder_.emit_constant(operation_, {length.fixed()});
    if (term->kind == schema::TermKind::axis) {
      schema::CastT to_int;
      to_int.to_int = true;
      schema::ReduceT sum;
      sum.keep_axes = true;
      const auto axis = encoder_.find(length).value_or(LengthEncoder::Axis{term->value, term->axis});
      return emit(sum, {emit(to_int, {ones(axis)})});
    }
    using B = schema::BinaryFunction;
    constexpr B kFunctions[] = {{}, {}, B::add, B::subtract, B::multiply, B::floor_divide, B::minimum, B::maximum};
    static_assert(std::size(kFunctions) == static_cast<std::size_t>(schema::TermKind::MAX) + 1);
    schema::BinaryT binary;
    binary.function = kFunctions[static_cast<std::size_t>(term->kind)];
    return emit(binary, {element(term->left), element(term->right)});
  }

  std::int32_t ones(const LengthEncoder::Axis& axis) {
    schema::PositionsT positions;
    positions.axis = axis.axis;
    schema::UnaryT fill;
    fill.function = schema::UnaryFunction::fill;
    fill.alpha = 1;
    return emit(fill, {emit(positions, {axis.value})});
  }

  /// Reshapes so that `lengths` take the place of `count` axes from `first` on.
  std::int32_t replace_axes(std::int32_t x, std::int32_t rank, std::int32_t first, std::int32_t count,
                            const Integers& lengths) {
    schema::ReshapeT reshape;
    for (std::int32_t axis = 0; axis < first; ++axis) reshape.shape.emplace_back(1, 0, axis);
    for (const std::int64_t length : lengths) reshape.shape.emplace_back(length, -1, 0);
    for (std::int32_t axis = first + count; axis < rank; ++axis) reshape.shape.emplace_back(1, 0, axis);
    return emit(std::move(reshape), {x});
  }

  template <typename Table>
  std::int32_t emit(Table table, const std::vector<std::int32_t>& inputs) {
    return encoder_.emit(operation_, kind_of(std::move(table)), inputs);
  }

  LengthEncoder& encoder_;
  MutableGraph::Operation operation_;
};

}  // namespace

bool encode_for_version1(LengthEncoder& encoder, MutableGraph::Operation operation) {
  return Version1Writer(encoder, std::move(operation)).write();
}

}  // namespace weightmap::converter::lowering
