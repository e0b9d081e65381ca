// ToRagged, ToDense and RowLengths.
#include <optional>

#include "runtime/src/operations/items.h"
#include "runtime/src/operations/operations.h"

namespace weightmap::executor {
namespace {

Handles ragged_input(const Planner& planner) {
  planner.require(are_rows(planner.handles(0)), "its input must be ragged");
  return planner.handles(0);
}

}  // namespace

void plan(Planner& planner, const schema::ToRagged& /*to_ragged*/) {
  const bool text = are_text(planner.handles(0));
  const PlannedValue x = cells_of_type(planner, 0, text ? Handles::strings : Handles::longs);
  planner.require_rank(x.shape, 1, kAnyRank, "the input");
  const PlannedValue y = planner.output(Shape(std::span(x.shape.begin(), x.shape.end() - 1)), DType::i32,
                                        text ? Handles::string_rows : Handles::long_rows);
  planner.add_step({x.buffer, y.buffer}, y, {}, [=](const StepContext& context) {
    const Handle* next = context.data<Handle>(x.buffer);
    for (Index i = 0, count = y.shape.count(); i < count; ++i) {
      const std::span<Item> items = context.arena.allocate<Item>(x.shape.back());
      for (Item& item : items) item = context.arena[*next++];
      const Item row = Item::of(items);
      context.arena.add({&row, 1}, context.data<Handle>(y.buffer) + i);
    }
  });
}

Followed follow(Tracer& tracer, const schema::ToRagged& /*to_ragged*/) {
  return tracer.first_input_if(!tracer.is_followed(0, -1));
}

void plan(Planner& planner, const schema::ToDense& dense) {
  const Handles handles = are_text(ragged_input(planner)) ? Handles::strings : Handles::longs;
  planner.require_shape(planner.shape(1), {}, "the item to fill with");
  planner.require_rank(planner.shape(0), 0, kAnyRank - 1, "the input");
  const PlannedValue fill = cells_of_type(planner, 1, handles);
  std::optional<std::size_t> measured;
  Index length = dense.length();
  if (measures_rows(planner.operation())) std::tie(measured, length) = planner.next_measured();
  const Buffer input = measured ? Buffer{} : planner.cells(0).buffer;
  Shape shape = planner.shape(0);
  const auto count = static_cast<std::size_t>(shape.count());
  shape.push_back(length);
  const PlannedValue y = planner.output(shape, DType::i32, handles);
  planner.add_step({input, fill.buffer, y.buffer}, y, {}, [=](const StepContext& context) {
    const Handle* rows = measured ? context.arena.take_measured(*measured, count).data() : context.data<Handle>(input);
    Handle* output = context.data<Handle>(y.buffer);
    for (std::size_t i = 0; i < count; ++i, output += length) {
      const std::span<const Item> row = context.arena[rows[i]].row();
      const Index kept = std::min(std::ssize(row), length);
      context.arena.add(row.first(kept), output);
      std::fill(output + kept, output + length, *context.data<Handle>(fill.buffer));
    }
  });
}

// Measured rows are dealt out to the pieces of a batch in order.
Followed follow(Tracer& tracer, const schema::ToDense& /*dense*/) {
  const Trace x = tracer.trace(0);
  const bool in_order = x.state == Trace::present && x.axis == 0 && tracer.shape(0)[0] == tracer.length() * x.inner;
  return tracer.first_input_if(!measures_rows(tracer.operation()) || (in_order && !tracer.in_time()));
}

void plan(Planner& planner, const schema::RowLengths& /*lengths*/) {
  map_cells(planner, ragged_input(planner), Handles::longs,
            for_each_item([](Arena&, const Item& row) { return row.number; }));
}

Followed follow(Tracer& tracer, const schema::RowLengths& /*lengths*/) { return tracer.trace(0); }

}  // namespace weightmap::executor
