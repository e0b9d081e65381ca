// Reshape.
#include "runtime/src/operations/matrix_stages.h"
#include "runtime/src/operations/operations.h"

namespace weightmap::executor {
namespace {

// With -1 for the axis that takes what is left over.
Shape requested_shape(Planner& planner, const schema::Reshape& reshape) {
  if (reshape.computed()) {
    planner.require(planner.input_count() == 2 && reshape.shape()->size() == 0, "it needs just one list of lengths");
    planner.require(planner.shape(1).count() <= kAnyRank, "the result would have more than ", kAnyRank, " axes");
    return Shape(planner.planned(1, planner.shape(1).count()));
  }
  planner.require(reshape.shape()->size() <= kAnyRank, "the result would have more than ", kAnyRank, " axes");
  Shape shape;
  for (const schema::Extent* extent : *reshape.shape()) {
    Index length = extent->size();
    if (extent->input() >= 0) {
      planner.require(planner.has_input(extent->input()), "it refers to an input that it does not have");
      const Shape& other = planner.shape(extent->input());
      length = planner.times(length, other[planner.axis(extent->axis(), other.rank())]);
      planner.require(length > 0, "a length of ", length, " is not possible");
    }
    shape.push_back(length);
  }
  return shape;
}

// The same, with how each length grows.
std::vector<TracedLength> requested_lengths(const Tracer& tracer, const schema::Reshape& reshape) {
  if (reshape.computed()) return tracer.planned(1);
  std::vector<TracedLength> lengths;
  for (const schema::Extent* extent : *reshape.shape()) {
    const TracedLength unit =
        extent->input() < 0 ? TracedLength{1} : tracer.axis_length(extent->input(), extent->axis());
    lengths.push_back({extent->size() * unit.value, unit.growth, extent->size() * unit.offset});
  }
  return lengths;
}

}  // namespace

void plan(Planner& planner, const schema::Reshape& reshape) {
  Shape shape = requested_shape(planner, reshape);
  int open_axis = -1;
  Index known = 1;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == -1 && open_axis < 0) {
      open_axis = axis;
      continue;
    }
    planner.require(shape[axis] > 0, "a length of ", shape[axis], " is not possible");
    known = planner.times(known, shape[axis]);
  }
  const Index count = planner.shape(0).count();
  if (open_axis >= 0 ? count % known != 0 : count != known) {
    planner.reject(concat("cannot reshape ", shape_text(planner.shape(0)), " to ", shape_text(shape)));
  }
  if (open_axis >= 0) shape[open_axis] = count / known;
  if (!join_reshape(planner, shape)) planner.set_output(planner.cells(0).with_shape(shape));
}

// The followed axis must land within one axis of the result. That one must grow with it, rather than match it by
// chance, and no other may.
Followed follow(Tracer& tracer, const schema::Reshape& reshape) {
  const std::vector<TracedLength> lengths = requested_lengths(tracer, reshape);
  const auto growing = std::count_if(lengths.begin(), lengths.end(),
                                     [](const TracedLength& length) { return length.growth != TracedLength::fixed; });
  const Trace x = tracer.trace(0);
  if (x.state != Trace::present) return follow_if(growing == 0, x);
  const Index stride = x.inner * tracer.shape(0).stride(x.axis);
  const Shape& result = tracer.output_shape();
  const TracedLength own = tracer.axis_length(0, x.axis);
  for (int axis = 0; axis < result.rank(); ++axis) {
    // With an overlap it must stay an axis of its own.
    const bool lands =
        x.overlap > 0 ? result[axis] == own.value && result.stride(axis) == tracer.shape(0).stride(x.axis)
                      : stride % result.stride(axis) == 0 && result.stride(axis - 1) % (stride * tracer.length()) == 0;
    if (!lands) continue;
    const bool grows_alike = lengths[axis].growth == own.growth && lengths[axis].offset == own.offset;
    const bool grows_alone = grows_alike ? growing == 1 : growing == 0 && lengths[axis].value == -1;
    return follow_if(grows_alone, {Trace::present, axis, stride / result.stride(axis), x.overlap});
  }
  return std::nullopt;
}

}  // namespace weightmap::executor
