#include "converter/src/frontends/keras/layers/index_lookup.h"

#include <algorithm>
#include <numeric>

#include "converter/src/operators/arithmetic.h"
#include "converter/src/operators/layout.h"
#include "converter/src/operators/tables.h"
#include "converter/src/operators/text.h"

namespace weightmap::converter::lowering {
namespace {

constexpr std::int64_t kAbsentId = -1;
constexpr std::int64_t kUncountedId = -2;  // That of the mask, where ids are counted.
constexpr std::int64_t kMostWeightedUnknownIds = std::int64_t{1} << 24;

Value exact_integer(GraphBuilder& graph, std::int64_t number) {
  return graph.integers({Length(number)}, {}, DType::i64);
}

template <typename Token>
void set_id(std::vector<Token>& tokens, Integers& ids, const Token& token, std::int64_t id, bool inverted) {
  // The mask overrides what the table says of the token. But an inverted table may have the token under two ids.
  const auto found = inverted ? tokens.end() : std::find(tokens.begin(), tokens.end(), token);
  if (found != tokens.end()) {
    ids[found - tokens.begin()] = id;
  } else {
    tokens.push_back(token);
    ids.push_back(id);
  }
}

}  // namespace

IndexLookup::IndexLookup(LayerCall& call, VocabularyLayout layout)
    : call_(call),
      layout_(std::move(layout)),
      mode_(read_output_mode(call, OutputMode::ids)),
      salt_(read_salt(call)),
      hashes_integers_(call.options.text("oov_method") == "farmhash") {
  if (!hashes_integers_ && call.options.text("oov_method", "floormod") != "floormod") {
    call.options.refuse_option("oov_method");
  }
  if (layout_.inverted && mode_ != OutputMode::ids) call.options.refuse_option("invert");
  layout_.first_unknown_id = !layout_.mask_token.is_null() && mode_ == OutputMode::ids ? 1 : 0;
  vocabulary_ = read_vocabulary(call, layout_);
  const bool pads = call.options.flag("pad_to_max_tokens") && !call.options.is_none("max_tokens");
  depth_ = pads ? call.options.count("max_tokens") : vocabulary_.size;
  call.options.ignore({"max_tokens", "idf_weights"});
  call.ignore_all_weights();  // Beside the frequencies, they are what adapting had counted.
}

Value IndexLookup::apply(const Value& keys) {
  const bool takes_strings = layout_.of_strings && !layout_.inverted;
  if (takes_strings != (keys.dtype == DType::string)) {
    refuse("it takes ", takes_strings ? "strings" : "integers", ", but its input is of ", keys.dtype);
  }
  if (!layout_.mask_token.is_null() && call_.has(quirk::lookup_applies_mask_token)) add_mask();
  if (layout_.inverted) return tokens_of(cast(keys, DType::i64));
  const Value ids = ids_of(takes_strings ? keys : cast(keys, DType::i64));
  if (mode_ == OutputMode::tf_idf) {
    const Value counts = encode_ids(call_, ids, mode_, depth_);
    return counts * inverse_document_frequencies();
  }
  if (mode_ != OutputMode::ids && call_.has(quirk::lookup_counts_in_int64)) {
    return cast(encode_ids(call_, ids, mode_, depth_), DType::i64);
  }
  return in_output_mode(call_, ids, mode_, depth_);
}

void IndexLookup::add_mask() {
  const std::int64_t id = mode_ == OutputMode::ids ? 0 : kUncountedId;
  if (auto* integers = std::get_if<Integers>(&vocabulary_.tokens)) {
    set_id(*integers, vocabulary_.ids, layout_.mask_token.as_integer(), id, layout_.inverted);
  } else {
    auto& strings = std::get<std::vector<std::string>>(vocabulary_.tokens);
    set_id(strings, vocabulary_.ids, token_text(layout_.mask_token), id, layout_.inverted);
  }
}

Value IndexLookup::ids_of(const Value& tokens) {
  const HashTable table = hash_table(call_.graph, vocabulary_.tokens, std::move(vocabulary_.ids));
  Value ids = look_up(table, tokens, unknown_ids_of(tokens));
  if (layout_.unknown_ids > 0 || !call_.has(quirk::lookup_rejects_unknown_tokens)) return ids;
  return require_that(ids, binary(BinaryFunction::not_equal, ids, kAbsentId), tokens,
                      "is not in the vocabulary, and num_oov_indices is 0");
}

Value IndexLookup::unknown_ids_of(const Value& tokens) {
  const std::int64_t count = layout_.unknown_ids;
  if (count <= 1) return exact_integer(call_.graph, count == 0 ? kAbsentId : layout_.first_unknown_id);
  const Value buckets = layout_.of_strings ? hash_bucket(tokens, count, salt_)
                        : hashes_integers_ ? hash_bucket(as_string(tokens), count, salt_)
                                           : binary(BinaryFunction::modulo, tokens, static_cast<double>(count));
  return layout_.first_unknown_id == 0 ? buckets : buckets + 1;
}

Value IndexLookup::tokens_of(const Value& ids) {
  const json::Value& unknown = layout_.unknown_token;
  if (unknown.is_null()) call_.options.refuse_option("oov_token");
  const HashTable table = hash_table(call_.graph, std::move(vocabulary_.ids), vocabulary_.tokens);
  return look_up(table, ids,
                 layout_.of_strings ? string_scalar(call_.graph, token_text(unknown))
                                    : exact_integer(call_.graph, unknown.as_integer()));
}

Value IndexLookup::inverse_document_frequencies() {
  if (const auto stored = find_adapted_floats(call_, 1)) {
    const SourceTensor& tensor = call_.graph.source(*stored);
    if (tensor.shape.front() != depth_) {
      refuse("tensor ", quote(tensor.name), " has ", tensor.shape.front(), " frequencies for ", depth_, " tokens");
    }
    return call_.graph.stored(*stored);
  }
  // The config has them as the user gave them: for the special tokens too, or else those get the mean.
  const json::Value& listed = call_.options.take("idf_weights");
  if (!listed.is_array()) refuse("its inverse document frequencies are not in this source; convert its .keras file");
  std::vector<double> frequencies = Numbers(listed).elements;
  const auto count = std::ssize(frequencies);
  if (layout_.unknown_ids > kMostWeightedUnknownIds) call_.options.refuse_option("num_oov_indices");
  if (count + layout_.first_token_id() == vocabulary_.size) {
    const double mean = std::accumulate(frequencies.begin(), frequencies.end(), 0.0) / static_cast<double>(count);
    frequencies.insert(frequencies.begin(), layout_.first_token_id(), mean);
  }
  if (std::ssize(frequencies) != vocabulary_.size) call_.options.refuse_option("idf_weights");
  const Value known = call_.graph.literal(frequencies, {vocabulary_.size});
  return depth_ > vocabulary_.size ? pad(known, {0}, {depth_ - vocabulary_.size}) : known;
}

}  // namespace weightmap::converter::lowering
