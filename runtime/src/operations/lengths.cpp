// Lengths and Positions, which read only shapes.
#include "runtime/src/graph/lengths.h"

#include <numeric>

#include "runtime/src/operations/operations.h"

namespace weightmap::executor {
namespace {

// Of the sum or difference `value`.
TracedLength combined_linearly(Index value, const TracedLength& a, const TracedLength& b, bool subtract) {
  const auto offset_of = [](const TracedLength& x) { return x.growth == TracedLength::fixed ? x.value : x.offset; };
  Index offset = 0;
  if (subtract ? __builtin_sub_overflow(offset_of(a), offset_of(b), &offset)
               : __builtin_add_overflow(offset_of(a), offset_of(b), &offset)) {
    return {value, TracedLength::other};
  }
  if (offset == value) return {value};
  return {value, offset == 0 ? TracedLength::proportional : TracedLength::shifted, offset};
}

TracedLength traced_term(const Tracer& tracer, const schema::Term& term, Index value,
                         std::span<const TracedLength> earlier) {
  using schema::TermKind;
  if (term.kind() == TermKind::number) return {value};
  if (term.kind() == TermKind::axis) return tracer.axis_length(term.first(), term.second());
  const TracedLength& a = earlier[term.first()];
  const TracedLength& b = earlier[term.second()];
  const auto either_is = [&](TracedLength::Growth growth) { return a.growth == growth || b.growth == growth; };
  if (either_is(TracedLength::other)) return {value, TracedLength::other};
  if (a.growth == TracedLength::fixed && b.growth == TracedLength::fixed) return {value};
  if (term.kind() == TermKind::add || term.kind() == TermKind::subtract) {
    return combined_linearly(value, a, b, term.kind() == TermKind::subtract);
  }
  if (either_is(TracedLength::shifted)) return {value, TracedLength::other};
  const bool both_grow = a.growth == b.growth;
  if (term.kind() == TermKind::multiply) return {value, both_grow ? TracedLength::other : TracedLength::proportional};
  if (term.kind() != TermKind::floor_divide)
    return {value, both_grow ? TracedLength::proportional : TracedLength::other};
  if (both_grow) return {value};
  // Nothing may be rounded away at any length, so the divisor must divide the share of one cell.
  const bool exact = b.growth == TracedLength::fixed && a.value / tracer.length() % b.value == 0;
  return {value, exact ? TracedLength::proportional : TracedLength::other};
}

}  // namespace

void plan(Planner& planner, const schema::Lengths& lengths) {
  const std::vector<Index> terms = graph::evaluate_terms(lengths, [&](std::size_t input, std::int32_t axis) {
    return planner.shape(input)[planner.axis(axis, planner.shape(input).rank())];
  });
  planner.require(!terms.empty(), "a length overflows 64 bits or is divided by zero");
  std::vector<Index> elements;
  for (const std::int32_t term : *lengths.elements()) elements.push_back(terms[term]);
  planner.set_planned_output(std::move(elements));
}

Followed follow(Tracer& tracer, const schema::Lengths& lengths) {
  const std::vector<Index> values = graph::evaluate_terms(
      lengths, [&](std::size_t input, std::int32_t axis) { return tracer.axis_length(input, axis).value; });
  std::vector<TracedLength> terms;
  for (const schema::Term* term : *lengths.terms()) {
    terms.push_back(traced_term(tracer, *term, values[terms.size()], terms));
  }
  std::vector<TracedLength> elements;
  bool varies = false;
  for (const std::int32_t term : *lengths.elements()) {
    varies |= elements.emplace_back(terms[term]).growth != TracedLength::fixed;
  }
  tracer.set_planned(std::move(elements));
  return Trace{varies ? Trace::varying_lengths : Trace::absent};
}

void plan(Planner& planner, const schema::Positions& positions) {
  const Shape& shape = planner.shape(0);
  const PlannedValue y = planner.output({shape[planner.axis(positions.axis(), shape.rank())]}, DType::i32);
  planner.add_step({y.buffer}, y, {}, [y](const StepContext& context) {
    auto* output = context.data<std::int32_t>(y.buffer);
    std::iota(output, output + y.shape[0], 0);
  });
}

// Version 1 broadcasts to the batch size by way of Positions, whose elements a `fill` then ignores.
Followed follow(Tracer& tracer, const schema::Positions& positions) {
  if (!tracer.is_followed(0, positions.axis())) return Trace{};
  return Trace{Trace::shape_only, 0, tracer.trace(0).inner, tracer.trace(0).overlap};
}

}  // namespace weightmap::executor
