#include "runtime/src/operations/items.h"

#include <optional>

#include "runtime/src/operations/operations.h"
#include "runtime/src/planner/strided.h"

namespace weightmap::executor {
namespace {

/// Operands that are broadcast to a result.
struct ItemLoop {
  static constexpr std::size_t kBatch = 64;  // Enough to hide the call, and for a lookup to overlap its cache misses.
  using Batch = std::array<Item, kBatch>;

  /// `function` gets batches of cells, and what it gives goes into cells.
  void over_cells(const StepContext& context) const {
    std::array<Batch, kMostItemOperands> batches;
    const ItemRuns runs = {{{batches[0].data()}, {batches[1].data()}, {batches[2].data()}}};
    Batch results;
    for (Index first = 0, count = loop.count(); first < count; first += kBatch) {
      std::size_t size = 0;
      loop.for_each({first, std::min<Index>(first + kBatch, count)}, [&](const auto& offsets) {
        for (std::size_t i = 0; i < operands.size(); ++i) batches[i][size] = item_at(context, operands[i], offsets[i]);
        ++size;
      });
      function(context, runs, std::span(results.data(), size));
      if (result.handles != Handles::none) {
        context.arena.add(std::span(results.data(), size), context.data<Handle>(result.buffer) + first);
      } else {
        std::transform(results.data(), results.data() + size, context.data(result.buffer) + first,
                       [](const Item& truth) { return static_cast<float>(truth.number); });
      }
    }
  }

  /// `function` gets the items of each row, and what it gives is a row.
  void over_rows(const StepContext& context) const {
    Handle* output = context.data<Handle>(result.buffer);
    loop.for_each({0, loop.count()}, [&](const auto& offsets) {
      std::array<Item, kMostItemOperands> cells{};
      ItemRuns runs;
      std::optional<std::size_t> size;
      for (std::size_t i = 0; i < operands.size(); ++i) {
        cells[i] = item_at(context, operands[i], offsets[i]);
        runs[i] = {&cells[i], 0};
        if (!are_rows(operands[i].handles)) continue;
        runs[i] = {cells[i].row().data(), 1};
        if (size && *size != cells[i].size()) {
          fail(ErrorCode::invalid_argument, "a row of ", *size, " items meets one of ", cells[i].size());
        }
        size = cells[i].size();
      }
      const std::span<Item> results = context.arena.allocate<Item>(size.value_or(0));
      function(context, runs, results);
      const Item row = Item::of(results);
      context.arena.add({&row, 1}, output++);
    });
  }

  std::vector<PlannedValue> operands;
  PlannedValue result;
  ItemFunction function;
  StridedLoop<kMostItemOperands + 1> loop{};
};

void add_item_step(Planner& planner, ItemLoop items, void (ItemLoop::*run)(const StepContext&) const) {
  std::vector<Buffer> buffers;
  std::array<Shape, kMostItemOperands + 1> shapes;
  for (std::size_t i = 0; i < items.operands.size(); ++i) {
    shapes[i] = items.operands[i].shape;
    buffers.push_back(items.operands[i].buffer);
  }
  const PlannedValue result = items.result;
  shapes.back() = result.shape;
  buffers.push_back(result.buffer);
  items.loop = broadcast_loop(shapes);
  // How long the texts are is not known yet.
  constexpr Cost kItemCost = 20;
  constexpr Cost kRowCost = 50 * kItemCost;
  const Cost cost = static_cast<Cost>(result.shape.count()) * (are_rows(result.handles) ? kRowCost : kItemCost);
  planner.add_step(buffers, result, {cost},
                   [items = std::move(items), run](const StepContext& context) { (items.*run)(context); });
}

}  // namespace

ItemType item_type(const Planner& planner, std::size_t position) {
  if (are_text(planner.handles(position))) return ItemType::string;
  return planner.is_int(position) ? ItemType::integer : ItemType::truth;
}

void require_items(const Planner& planner, std::size_t position, ItemType type) {
  const ItemType found = item_type(planner, position);
  planner.require(found == type || (type == ItemType::truth && found == ItemType::integer), "its input ", position,
                  " must hold ",
                  type == ItemType::string    ? "strings"
                  : type == ItemType::integer ? "integers"
                                              : "numbers");
}

bool has_handles(const Planner& planner) {
  for (std::size_t i = 0; i < planner.input_count(); ++i) {
    if (planner.has_input(i) && planner.handles(i) != Handles::none) return true;
  }
  return false;
}

void map_items(Planner& planner, std::size_t operand_count, ItemType result, ItemFunction function) {
  std::vector<PlannedValue> operands;
  Shape shape;
  bool ragged = false;
  for (std::size_t i = 0; i < operand_count; ++i) {
    operands.push_back(planner.widened(planner.cells(i)));
    shape = broadcast_shapes(planner, shape, operands.back().shape);
    ragged = ragged || are_rows(operands.back().handles);
  }
  Handles handles = ragged ? Handles::long_rows : result == ItemType::truth ? Handles::none : Handles::longs;
  if (result == ItemType::string) handles = ragged ? Handles::string_rows : Handles::strings;
  const PlannedValue y = planner.output(shape, handles == Handles::none ? DType::f32 : DType::i32, handles);
  add_item_step(planner, {std::move(operands), y, std::move(function)},
                ragged ? &ItemLoop::over_rows : &ItemLoop::over_cells);
}

void map_cells(Planner& planner, Handles input, Handles result, ItemFunction function) {
  const PlannedValue x = cells_of_type(planner, 0, input);
  add_item_step(planner, {{x}, planner.output(x.shape, DType::i32, result), std::move(function)},
                &ItemLoop::over_cells);
}

PlannedValue cells_of_type(Planner& planner, std::size_t position, Handles handles) {
  const PlannedValue x = planner.widened(planner.cells(position));
  if (x.handles == handles) return x;
  planner.require(handles == Handles::longs && x.handles == Handles::none && x.dtype == DType::i32, "its input ",
                  position, " must hold ", are_rows(handles) ? "rows of " : "",
                  are_text(handles) ? "strings" : "integers");
  const PlannedValue longs = planner.temporary(x.shape, DType::i32, handles);
  planner.label_next_step("Widen");
  add_item_step(planner, {{x}, longs, for_each_item([](Arena&, const Item& item) { return item.number; })},
                &ItemLoop::over_cells);
  return longs;
}

Item item_at(const StepContext& context, const PlannedValue& value, Index cell) {
  if (value.handles != Handles::none) return context.arena[context.data<Handle>(value.buffer)[cell]];
  if (value.dtype == DType::i32) return Item::of(context.data<std::int32_t>(value.buffer)[cell]);
  return Item::of(context.data(value.buffer)[cell] != 0 ? 1 : 0);
}

std::string_view joined_text(Arena& arena, std::span<const Item> strings, std::string_view separator) {
  if (strings.size() <= 1) return strings.empty() ? "" : strings.front().text();
  std::size_t size = strings.front().size();
  for (const Item& string : strings.subspan(1)) {
    // A row can name one long string so often that the sum would overflow.
    if (__builtin_add_overflow(size, separator.size() + string.size(), &size)) size = SIZE_MAX;
  }
  char* const start = arena.allocate<char>(size).data();
  char* next = std::ranges::copy(strings.front().text(), start).out;
  for (const Item& string : strings.subspan(1)) {
    next = std::ranges::copy(string.text(), std::ranges::copy(separator, next).out).out;
  }
  return {start, size};
}

std::string_view pattern_of(const Planner& planner, const flatbuffers::String* text) {
  if (text == nullptr) return {};
  planner.require(text->size() <= schema::kMaxPatternSize, "a pattern or separator may have ", schema::kMaxPatternSize,
                  " bytes");
  return graph::text_of(text);
}

}  // namespace weightmap::executor
