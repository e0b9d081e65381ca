// Binary, Select and Cast on items, and Require.
#include "runtime/src/operations/item_arithmetic.h"

#include "runtime/src/operations/integers.h"
#include "runtime/src/operations/operations.h"

namespace weightmap::executor {
namespace {

void compare_strings(Planner& planner, schema::BinaryFunction function) {
  const bool equal = function == schema::BinaryFunction::equal;
  planner.require(equal || function == schema::BinaryFunction::not_equal, "it does not take strings");
  require_items(planner, 1, ItemType::string);
  map_items(planner, 2, ItemType::truth, [equal](const StepContext&, const ItemRuns& runs, std::span<Item> results) {
    for (std::size_t i = 0; i < results.size(); ++i) {
      results[i] = Item::of((runs[0][i].text() == runs[1][i].text()) == equal ? 1 : 0);
    }
  });
}

void cast_floats_to_longs(Planner& planner) {
  const PlannedValue x = planner.floats(0);
  const PlannedValue y = planner.output(x.shape, DType::i32, Handles::longs);
  planner.add_step({x.buffer, y.buffer}, y, {}, [=](const StepContext& context) {
    for (Index i = 0, count = x.shape.count(); i < count; ++i) {
      const float value = context.data(x.buffer)[i];
      if (!(value >= -0x1p63F && value < 0x1p63F)) fail(ErrorCode::invalid_argument, value, " is not a 64-bit integer");
      const Item item = Item::of(static_cast<std::int64_t>(value));
      context.arena.add({&item, 1}, context.data<Handle>(y.buffer) + i);
    }
  });
}

void cast_longs_to_floats(Planner& planner) {
  const PlannedValue x = cells_of_type(planner, 0, Handles::longs);
  const PlannedValue y = planner.output(x.shape);
  planner.add_step({x.buffer, y.buffer}, y, {}, [=](const StepContext& context) {
    const Handle* first = context.data<Handle>(x.buffer);
    std::transform(first, first + x.shape.count(), context.data(y.buffer),
                   [&](Handle handle) { return static_cast<float>(context.arena[handle].number); });
  });
}

ItemType chosen_type(const Planner& planner, std::size_t position) {
  const ItemType type = item_type(planner, position);
  planner.require(type != ItemType::truth, "its input ", position, " must hold strings or integers");
  return type;
}

}  // namespace

void plan_item_binary(Planner& planner, schema::BinaryFunction function) {
  if (item_type(planner, 0) == ItemType::string) return compare_strings(planner, function);
  require_items(planner, 0, ItemType::integer);
  require_items(planner, 1, ItemType::integer);
  planner.require(takes_ints(function), "it does not take integers");
  map_items(planner, 2, is_comparison(function) ? ItemType::truth : ItemType::integer,
            [function](const StepContext&, const ItemRuns& runs, std::span<Item> results) {
              for (std::size_t i = 0; i < results.size(); ++i) {
                results[i] = Item::of(apply_to_longs(function, runs[0][i].number, runs[1][i].number));
              }
            });
}

void plan_item_select(Planner& planner) {
  require_items(planner, 0, ItemType::truth);
  const ItemType type = chosen_type(planner, 1);
  require_items(planner, 2, type);
  map_items(planner, 3, type, [](const StepContext&, const ItemRuns& runs, std::span<Item> results) {
    for (std::size_t i = 0; i < results.size(); ++i) results[i] = runs[runs[0][i].number != 0 ? 1 : 2][i];
  });
}

void plan_item_cast(Planner& planner, const schema::Cast& cast) {
  if (!cast.to_int()) return cast_longs_to_floats(planner);
  if (cast.wide()) return cast_floats_to_longs(planner);
  if (planner.handles(0) != Handles::long_rows) return planner.set_output(planner.stored(0));
  map_items(planner, 1, ItemType::integer,
            for_each_item([](Arena&, const Item& item) { return narrow_to_int(item.number); }));
}

void plan(Planner& planner, const schema::Require& require) {
  require_items(planner, 1, ItemType::truth);
  const bool shows_text = chosen_type(planner, 2) == ItemType::string;
  map_items(planner, 3, chosen_type(planner, 0),
            [shows_text, complaint = pattern_of(planner, require.complaint())](const StepContext&, const ItemRuns& runs,
                                                                               std::span<Item> results) {
              for (std::size_t i = 0; i < results.size(); ++i) {
                if (runs[1][i].number == 0) {
                  const Item& shown = runs[2][i];
                  fail(ErrorCode::invalid_argument, shows_text ? quote(shown.text()) : std::to_string(shown.number),
                       ' ', printable(complaint));
                }
                results[i] = runs[0][i];
              }
            });
}

Followed follow(Tracer& tracer, const schema::Require& /*require*/) { return tracer.broadcast(); }

}  // namespace weightmap::executor
