// Nodes that edit, join, hash or split strings.
#include <array>
#include <string>
#include <vector>

#include "converter/src/frontends/tensorflow/evaluation/constants.h"
#include "converter/src/frontends/tensorflow/nodes/common.h"
#include "converter/src/frontends/tensorflow/nodes/ragged.h"
#include "converter/src/operators/ragged.h"
#include "converter/src/operators/tables.h"
#include "converter/src/operators/text.h"

namespace weightmap::converter::lowering::tf {
namespace {

constexpr std::int64_t kReplacementCharacter = 0xFFFD;

template <Value (*function)(const Value&)>
Results case_changing_node(NodeCall& call) {
  if (!call.attributes.text("encoding", "").empty()) refuse("it changes the case of letters beyond ASCII");
  return {function(call.input(0))};
}

Results strip_node(NodeCall& call) { return {strip_whitespace(call.input(0))}; }

Results replaced(NodeCall& call, std::string_view pattern, std::string_view rewrite) {
  if (!call.attributes.flag("replace_global", true)) refuse("it replaces only the first match");
  return {regex_replace(call.input(0), pattern, rewrite)};
}

Results static_regex_replace_node(NodeCall& call) {
  const std::string_view pattern = call.attributes.text("pattern");
  return replaced(call, pattern, call.attributes.text("rewrite"));
}

Results regex_replace_node(NodeCall& call) {
  const std::string pattern = call.text(1);
  return replaced(call, pattern, call.text(2));
}

Results as_string_node(NodeCall& call) {
  const Value x = call.input(0);
  if (call.attributes.integer("precision", -1) != -1 || call.attributes.integer("width", -1) != -1 ||
      call.attributes.flag("scientific", false) || call.attributes.flag("shortest", false) ||
      !call.attributes.text("fill", "").empty() || x.dtype == DType::f32) {
    refuse("it formats numbers, and only plain integers are supported");
  }
  if (x.dtype != DType::boolean) return {x.dtype == DType::string ? x : as_string(x)};
  const Value yes = string_scalar(call.graph(), "true");
  return {select(x, yes, string_scalar(call.graph(), "false"))};
}

Results string_join_node(NodeCall& call) {
  return {join(call.inputs(0, call.input_count()), call.attributes.text("separator", ""))};
}

Results reduce_join_node(NodeCall& call) {
  const std::string_view separator = call.attributes.text("separator", "");
  Value x = call.input(0);
  const Integers axes = call.integers(1);
  for (const std::int64_t axis : axes)
    x = expand(join_rows(to_ragged(move_axis(x, axis, -1)), separator), x.axis(axis));
  return {call.attributes.flag("keep_dims", false) ? x : squeeze(x, axes)};
}

Results fast_hash_node(NodeCall& call) { return {hash_bucket(call.input(0), call.attributes.integer("num_buckets"))}; }

Results strong_hash_node(NodeCall& call) {
  const Integers key = call.attributes.integers("key");
  if (key.size() != 2) refuse("its key is not two numbers");
  return {hash_bucket(call.input(0), call.attributes.integer("num_buckets"),
                      std::array{static_cast<std::uint64_t>(key[0]), static_cast<std::uint64_t>(key[1])})};
}

Value vector_input(const NodeCall& call) {
  Value x = call.input(0);
  x.expect_rank(1);
  return x;
}

Results split_at_separator_node(NodeCall& call) {
  const Value x = vector_input(call);
  const std::int64_t max_splits = call.attributes.integer("maxsplit", -1);
  return RaggedPart(split(x, call.text(1), max_splits > 0 ? max_splits : -1)).sparse();
}

Results split_at_any_node(NodeCall& call) {
  const Value x = vector_input(call);
  return RaggedPart(split_at_any(x, call.text(1), call.attributes.flag("skip_empty", true))).sparse();
}

void expect_utf8(NodeCall& call, std::string_view attribute) {
  const std::string_view encoding = call.attributes.text(attribute);
  if (encoding != "UTF-8" && encoding != "utf-8" && encoding != "UTF8" && encoding != "utf8") {
    refuse("the encoding ", quote(encoding), " is not supported");
  }
}

Results unicode_decode_node(NodeCall& call) {
  expect_utf8(call, "input_encoding");
  if (call.attributes.text("errors", "replace") != "replace" ||
      call.attributes.integer("replacement_char", kReplacementCharacter) != kReplacementCharacter ||
      call.attributes.flag("replace_control_characters", false)) {
    refuse("only its default treatment of invalid text is supported");
  }
  const RaggedPart characters(split_characters(reshape(call.input(0), {Length::rest()})));
  return {characters.splits(call.attributes.dtype("Tsplits", DType::i64)),
          characters.as(RaggedPart::Kind::code_points)};
}

/// Only as in `tf.strings.unicode_split`, which makes a string of each code point that it has decoded.
Results unicode_encode_node(NodeCall& call) {
  expect_utf8(call, "output_encoding");
  call.attributes.ignore({"errors", "replacement_char"});  // What was decoded is valid.
  const Origin points = call.origin(0).before({"Reshape", "ExpandDims"});
  const Operand decoded = points ? call.scope.evaluate(points.edge()) : call.operand(0);
  if (decoded.is_refused()) throw InheritedRefusal{decoded.refusal};
  const RaggedPart* characters = part_in(decoded, RaggedPart::Kind::code_points);
  const Origin splits = call.origin(1);
  if (characters == nullptr || !splits.input("Mul", 0).range_limit() || !splits.input("Mul", 1).holds({1})) {
    refuse("code points are supported only within tf.strings.unicode_split");
  }
  return {characters->as(RaggedPart::Kind::values)};
}

Results ngrams_node(NodeCall& call) {
  call.attributes.ignore({"left_pad", "right_pad"});
  if (call.attributes.integer("pad_width") != 0 || call.attributes.flag("preserve_short_sequences")) {
    refuse("it pads its rows or keeps short ones");
  }
  const RaggedPart tokens = ragged_input(call, 0, 1);
  const Integers widths = call.attributes.integers("ngram_widths");
  RaggedPart grams(ngrams(tokens.values, widths, call.attributes.text("separator")));
  if (tokens.width) {
    std::int64_t count = 0;
    for (const std::int64_t width : widths) count += std::max<std::int64_t>(*tokens.width - width + 1, 0);
    grams.width = count;
  }
  return {grams.as(RaggedPart::Kind::values), grams.splits(call.input(1).dtype)};
}

constexpr Rule kStringRules[] = {
    {"StringLower", case_changing_node<lower_case>},
    {"StringUpper", case_changing_node<upper_case>},
    {"StringStrip", strip_node},
    {"StaticRegexReplace", static_regex_replace_node},
    {"RegexReplace", regex_replace_node},
    {"AsString", as_string_node},
    {"StringJoin", string_join_node},
    {"ReduceJoin", reduce_join_node},
    {"StringToHashBucketFast", fast_hash_node},
    {"StringToHashBucketStrong", strong_hash_node},
    {"StringSplit", split_at_any_node},
    {"StringSplitV2", split_at_separator_node},
    {"UnicodeDecode", unicode_decode_node},
    {"UnicodeEncode", unicode_encode_node, Rule::Takes::refusals},
    {"StringNGrams", ngrams_node},
};

}  // namespace

Rules string_rules() { return kStringRules; }

}  // namespace weightmap::converter::lowering::tf
