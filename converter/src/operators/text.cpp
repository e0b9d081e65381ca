#include "converter/src/operators/text.h"

#include "converter/src/graph/items.h"
#include "converter/src/operators/arithmetic.h"
#include "converter/src/operators/emit.h"
#include "converter/src/operators/item_checks.h"
#include "converter/src/operators/regex.h"

namespace weightmap::converter::lowering {
namespace {

template <typename Table>
Value emit_on_strings(Table table, const Value& x) {
  expect_strings(x);
  return emit(std::move(table), x, {}, DType::string, lengths_of(x));
}

Value edited(const Value& x, schema::TextFunction function) {
  schema::EditTextT table;
  table.function = function;
  return emit_on_strings(table, x);
}

Value split_by(const Value& x, schema::SplitRule rule, std::string_view separator = {}, std::int64_t max_splits = -1) {
  if (x.ragged) refuse("it splits tokens again, which needs a second ragged axis");
  schema::SplitT table;
  table.rule = rule;
  table.separator = checked_pattern(separator);
  table.max_splits = narrow(max_splits);
  return emit_on_strings(std::move(table), x);
}

}  // namespace

Value strings(GraphBuilder& graph, std::span<const std::string> elements, const Shape& shape) {
  if (element_count(shape) != std::ssize(elements)) {
    refuse(elements.size(), " strings do not make shape ", shape_text(shape));
  }
  MutableGraph::Operation literal = literal_operation(elements, shape);
  constexpr std::size_t kBytesPerStep = 256;
  graph.count_work((literal.kind.AsLiteral()->bytes.size() + elements.size() * sizeof(std::uint32_t)) / kBytesPerStep);
  return graph.add(std::move(literal), DType::string, {as_lengths(shape)}).front();
}

Value string_scalar(GraphBuilder& graph, std::string element) {
  return strings(graph, std::array{std::move(element)}, {});
}

Value lower_case(const Value& x) { return edited(x, schema::TextFunction::lower); }

Value upper_case(const Value& x) { return edited(x, schema::TextFunction::upper); }

Value strip_whitespace(const Value& x) { return edited(x, schema::TextFunction::strip_whitespace); }

Value regex_replace(const Value& x, std::string_view pattern, std::string_view rewrite) {
  return emit_on_strings(replacement_for(pattern, rewrite), x);
}

Value as_string(const Value& integers) {
  expect_integers(integers);
  return emit(schema::AsStringT(), integers, {}, DType::string, lengths_of(integers));
}

Value join(const std::vector<Value>& parts, std::string_view separator) {
  if (parts.empty()) refuse("it has nothing to join");
  schema::JoinT table;
  table.separator = checked_pattern(separator);
  Value result = parts.front();
  expect_strings(result);
  for (const Value& part : std::span(parts).subspan(1)) {
    expect_strings(part);
    result = emit(table, result, {part.id}, DType::string, broadcast(lengths_of(result), lengths_of(part)));
  }
  return result;
}

Value split(const Value& x, std::string_view separator, std::int64_t max_splits) {
  return split_by(x, separator.empty() ? schema::SplitRule::whitespace : schema::SplitRule::separator, separator,
                  max_splits);
}

Value split_at_any(const Value& x, std::string_view delimiters, bool skip_empty) {
  if (delimiters.empty()) return split_by(x, schema::SplitRule::bytes);
  return split_by(x, skip_empty ? schema::SplitRule::delimiter_runs : schema::SplitRule::delimiters, delimiters);
}

Value split_characters(const Value& x) { return split_by(x, schema::SplitRule::characters); }

Value ngrams(const Value& ragged, const Integers& widths, std::string_view separator) {
  expect_ragged(ragged);
  constexpr std::int64_t kMost = schema::kMaxPatternSize;
  if (std::ssize(widths) > kMost) refuse("it asks for n-grams of ", widths.size(), " widths");
  for (const std::int64_t width : widths) {
    if (width < 1 || width > kMost) refuse("it asks for n-grams of width ", width);
  }
  schema::NgramsT table;
  table.widths = narrow(widths);
  table.separator = checked_pattern(separator);
  return emit_on_strings(std::move(table), ragged);
}

Value join_rows(const Value& ragged, std::string_view separator) {
  expect_ragged(ragged);
  schema::JoinRowsT table;
  table.separator = checked_pattern(separator);
  return emit_on_strings(std::move(table), ragged);
}

}  // namespace weightmap::converter::lowering
