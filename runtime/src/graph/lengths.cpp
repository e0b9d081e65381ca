#include "runtime/src/graph/lengths.h"

#include <algorithm>
#include <limits>
#include <optional>

#include "runtime/src/base/sizes.h"

namespace weightmap::graph {
namespace {

using schema::TermKind;

std::optional<std::int64_t> evaluate_term(const schema::Term& term, const std::vector<std::int64_t>& earlier,
                                          const AxisLength& axis_length) {
  const auto a = [&] { return earlier[term.first()]; };
  const auto b = [&] { return earlier[term.second()]; };
  std::int64_t result = 0;
  const auto unless = [&](bool overflowed) { return overflowed ? std::nullopt : std::optional(result); };
  switch (term.kind()) {
    case TermKind::number:
      return term.first();
    case TermKind::axis:
      return axis_length(term.first(), term.second());
    case TermKind::add:
      return unless(__builtin_add_overflow(a(), b(), &result));
    case TermKind::subtract:
      return unless(__builtin_sub_overflow(a(), b(), &result));
    case TermKind::multiply:
      return unless(__builtin_mul_overflow(a(), b(), &result));
    case TermKind::floor_divide:
      if (b() == 0 || (b() == -1 && a() == std::numeric_limits<std::int64_t>::min())) break;
      return divide_down(a(), b());
    case TermKind::minimum:
      return std::min(a(), b());
    case TermKind::maximum:
      return std::max(a(), b());
  }
  return std::nullopt;
}

}  // namespace

bool references_are_sound(const schema::Lengths& lengths, std::size_t input_count) {
  const auto below = [](std::int64_t position, std::size_t end) { return static_cast<std::uint64_t>(position) < end; };
  std::size_t count = 0;
  for (const schema::Term* term : *lengths.terms()) {
    const bool sound = term->kind() == TermKind::axis ? below(term->first(), input_count)
                                                      : below(term->first(), count) && below(term->second(), count);
    if (!sound && term->kind() != TermKind::number) return false;
    ++count;
  }
  return lengths.elements()->size() > 0 && std::all_of(lengths.elements()->begin(), lengths.elements()->end(),
                                                       [&](std::int32_t element) { return below(element, count); });
}

std::vector<std::int64_t> evaluate_terms(const schema::Lengths& lengths, const AxisLength& axis_length) {
  std::vector<std::int64_t> values;
  values.reserve(lengths.terms()->size());
  for (const schema::Term* term : *lengths.terms()) {
    const std::optional<std::int64_t> value = evaluate_term(*term, values, axis_length);
    if (!value) return {};
    values.push_back(*value);
  }
  return values;
}

}  // namespace weightmap::graph
