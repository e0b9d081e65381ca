// The layers that have a vocabulary.
#include "converter/src/operators/text.h"

#include <algorithm>

#include "converter/src/frontends/keras/config/words.h"
#include "converter/src/frontends/keras/layers/consumers.h"
#include "converter/src/frontends/keras/layers/index_lookup.h"
#include "converter/src/frontends/keras/layers/layer_classes.h"
#include "converter/src/operators/arithmetic.h"
#include "converter/src/operators/layout.h"
#include "converter/src/operators/ragged.h"

namespace weightmap::converter::lowering {
namespace {

/// TensorFlow 2.3 and 2.4 speak of an IntegerLookup's values.
void upgrade_integer_lookup(keras::Layer& layer, const keras::Release& /*release*/) {
  for (const auto& [former, current] :
       {std::pair("max_values", "max_tokens"), {"mask_value", "mask_token"}, {"oov_value", "oov_token"}}) {
    if (auto value = layer.options.take(former)) layer.options.set(current, std::move(*value));
  }
}

KerasTensors lookup_layer(LayerCall& call) {
  LayerOptions& options = call.options;
  const VocabularyLayout layout{.of_strings = call.layer.class_name == "StringLookup",
                                .inverted = options.flag("invert"),
                                .mask_token = options.take("mask_token"),
                                .unknown_token = options.take("oov_token"),
                                .unknown_ids = options.integer("num_oov_indices", 1)};
  if (layout.unknown_ids < 0) options.refuse_option("num_oov_indices");
  const DType token_dtype = layout.of_strings ? DType::string : parse_dtype(options.text("vocabulary_dtype", "int64"));
  IndexLookup lookup(call, layout);
  const Value x = call.finish_options().only().value;
  if (layout.of_strings) return {lookup.apply(x)};
  return {layout.inverted ? cast(lookup.apply(x), token_dtype) : lookup.apply(cast(x, token_dtype))};
}

/// One of `built_in`, of which the first is the default, or "" for None.
std::string_view read_text_step(LayerOptions& options, std::string_view key, LayerOptions::Keys built_in) {
  const json::Value& step = options.take(key);
  if (step.is_null()) return options.is_none(key) ? "" : *built_in.begin();
  if (keras::is_one_of(step.text(), built_in)) return step.text();
  const json::Value& name = step.is_string() ? step : step["config"].is_string() ? step["config"] : step["class_name"];
  refuse("its option ", quote(key), " is the Python function ", quote(name.text()), ", whose code is not in the ",
         "config; convert a SavedModel of it, or the live model with weightmap.convert(model, ...)");
}

Integers read_ngram_widths(LayerOptions& options) {
  constexpr std::int64_t kWidest = 64;
  const bool is_range = options.take("ngrams").is_number();
  Integers widths = options.integers("ngrams", {});
  const auto is_impossible = [](std::int64_t width) { return width < 1 || width > kWidest; };
  if (std::ranges::any_of(widths, is_impossible)) options.refuse_option("ngrams");
  return is_range ? count_from(1, widths.front() + 1) : widths;
}

struct Tokenizer {
  explicit Tokenizer(LayerOptions& options)
      : standardize(
            read_text_step(options, "standardize", {"lower_and_strip_punctuation", "lower", "strip_punctuation"})),
        split_at(read_text_step(options, "split", {"whitespace", "character"})),
        widths(read_ngram_widths(options)) {}

  /// The tokens are ragged if the text is split.
  [[nodiscard]] Value apply(Value text) const {
    if (text.dtype != DType::string) refuse("it takes strings, but its input is of ", text.dtype);
    if (standardize.starts_with("lower")) text = lower_case(text);
    if (standardize.ends_with("strip_punctuation")) text = regex_replace(text, "[[:punct:]]", "");
    if (split_at.empty()) return widths.empty() ? text : dense_ngrams(text);
    if (text.rank() > 1) text = squeeze(text, {-1});
    const Value tokens = split_at == "character" ? split_characters(text) : split(text);
    return widths.empty() ? tokens : ngrams(tokens, widths, " ");
  }

  [[nodiscard]] Value dense_ngrams(const Value& tokens) const {
    std::optional<std::int64_t> count;
    for (const std::int64_t width : tokens.length(-1) == kUnknown ? Integers() : widths) {
      count = count.value_or(0) + std::max<std::int64_t>(tokens.length(-1) - width + 1, 0);
    }
    const Value rows = ngrams(to_ragged(tokens), widths, " ");
    return to_dense(rows, string_scalar(*tokens.graph, ""), count);
  }

  std::string_view standardize;
  std::string_view split_at;
  Integers widths;
};

/// With `output_mode=None`, tf.keras gives the tokens themselves.
KerasTensors tokenize_only(LayerCall& call, const Tokenizer& tokenizer) {
  if (!tokenizer.split_at.empty()) expect_consumers_of_ragged(call, "output_mode=None");
  call.options.ignore_all();
  call.ignore_all_weights();
  return {tokenizer.apply(call.finish_options().only().value)};
}

KerasTensors text_vectorization(LayerCall& call) {
  LayerOptions& options = call.options;
  const Tokenizer tokenizer(options);
  if (options.is_none("output_mode")) return tokenize_only(call, tokenizer);
  std::optional<std::int64_t> length;
  if (!options.take("output_sequence_length").is_null()) length = options.count("output_sequence_length");
  const bool ragged = options.flag("ragged");
  if (ragged && length) options.refuse_option("ragged");
  if (ragged && !tokenizer.split_at.empty()) expect_consumers_of_ragged(call, "ragged=True");
  IndexLookup lookup(call, {.of_characters = tokenizer.split_at == "character" && tokenizer.widths.empty(),
                            .mask_token = "",
                            .unknown_token = "[UNK]"});

  const Value ids = lookup.apply(tokenizer.apply(call.finish_options().only().value));
  if (lookup.mode() != OutputMode::ids || ragged || (!ids.ragged && !length)) return {ids};
  const Value rows = ids.ragged ? ids : to_ragged(ids);
  return {to_dense(rows, call.graph.scalar(0, ids.dtype), length)};
}

}  // namespace

LayerClasses text_classes() {
  return {
      {.names = {"TextVectorization"}, .weights = keras::unknown_weights, .lower = text_vectorization},
      {.names = {"StringLookup"}, .weights = keras::unknown_weights, .lower = lookup_layer},
      {.names = {"IntegerLookup"},
       .weights = keras::unknown_weights,
       .lower = lookup_layer,
       .upgrade = upgrade_integer_lookup},
      // These two are read as models. Their tensors keep the names and order of their places in the file.
      {.names = {"Pipeline"}, .weights = keras::unknown_weights, .telltale_option = "layers"},
      {.names = {"FeatureSpace"}, .telltale_option = "features"},
  };
}

}  // namespace weightmap::converter::lowering
