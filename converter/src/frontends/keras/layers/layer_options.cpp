#include "converter/src/frontends/keras/layers/layer_options.h"

#include <algorithm>

#include "converter/src/frontends/keras/config/python_values.h"
#include "converter/src/graph/refusal.h"
#include "schema/limits.h"

namespace weightmap::converter::lowering {
namespace {

constexpr std::size_t kMostOptions = 256;  // Keras has about 25 at most, and every look-up scans them all.

/// To Python, True and False are 1 and 0.
std::int64_t python_integer(const json::Value& value) {
  return value.is_bool() ? static_cast<std::int64_t>(value.as_bool()) : narrow(value.as_integer());
}

void collect(const json::Value& nested, std::size_t depth, Numbers& numbers) {
  if (depth < numbers.shape.size()) {
    if (std::ssize(nested.as_array()) != numbers.shape[depth]) refuse("a constant has rows of different lengths");
    for (const json::Value& item : nested.as_array()) collect(item, depth + 1, numbers);
  } else if (nested.is_bool()) {
    numbers.elements.push_back(nested.as_bool() ? 1 : 0);
  } else {
    numbers.elements.push_back(nested.as_number());
    numbers.dtype = nested.is_integer() && numbers.dtype != DType::f32 ? DType::i32 : DType::f32;
  }
}

}  // namespace

Numbers::Numbers(const json::Value& nested) {
  for (const json::Value* row = &nested; row->is_array(); row = row->as_array().data()) {
    shape.push_back(std::ssize(row->as_array()));
    if (shape.back() == 0) break;
  }
  collect(nested, 0, *this);
}

Integers integers_in(const json::Value& value) {
  if (!value.is_array()) return {python_integer(value)};
  Integers integers;
  for (const json::Value& item : value.as_array()) integers.push_back(python_integer(item));
  return integers;
}

LayerOptions::LayerOptions(const json::Value& object)
    : object_(object), read_(object.is_null() ? 0 : object.as_object().size()) {
  if (read_.size() > kMostOptions) refuse("it has ", read_.size(), " options");
}

const json::Value& LayerOptions::take(std::string_view key) {
  for (std::size_t i = 0; i < read_.size(); ++i) {
    if (object_.as_object()[i].key == key) read_[i] = true;
  }
  return object_[key];
}

bool LayerOptions::flag(std::string_view key, bool absent) {
  const json::Value& value = take(key);
  return object_.contains(key) ? keras::is_truthy(value) : absent;
}

double LayerOptions::number(std::string_view key, double otherwise) {
  const json::Value& value = take(key);
  if (value.is_bool()) return value.as_bool() ? 1 : 0;
  if (!value.is_null() && !value.is_number()) refuse_option(key);
  return value.is_null() ? otherwise : value.as_number();
}

std::int64_t LayerOptions::integer(std::string_view key, std::int64_t otherwise) {
  const Integers found = integers(key, {otherwise});
  if (found.size() != 1) refuse_option(key);
  return found.front();
}

std::string_view LayerOptions::text(std::string_view key, std::string_view otherwise) {
  const json::Value& value = take(key);
  if (!value.is_null() && !value.is_string()) refuse_option(key);
  return value.is_null() ? otherwise : value.text();
}

std::string LayerOptions::lowercase_text(std::string_view key, std::string_view otherwise) {
  std::string lower(text(key, otherwise));
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

Integers LayerOptions::integers(std::string_view key, Integers otherwise) {
  const json::Value& value = take(key);
  if (value.is_null()) return otherwise;
  if (value.is_array() && value.as_array().size() > schema::kMaxRank) refuse_option(key);
  try {
    return integers_in(value);
  } catch (const Error&) {
    refuse_option(key);
  }
}

std::int64_t LayerOptions::count(std::string_view key, std::optional<std::int64_t> otherwise) {
  return counts(key, 1, otherwise ? Integers{*otherwise} : Integers()).front();
}

Integers LayerOptions::counts(std::string_view key, std::int64_t rank, Integers otherwise) {
  Integers found = integers(key, std::move(otherwise));
  if (found.size() == 1) found = Integers(rank, found.front());
  if (std::ssize(found) != rank || *std::min_element(found.begin(), found.end()) < 1) refuse_option(key);
  return found;
}

bool LayerOptions::channels_first() {
  const std::string format = lowercase_text("data_format", "channels_last");
  if (format != "channels_last" && format != "channels_first") refuse_option("data_format");
  return format == "channels_first";
}

void LayerOptions::ignore(Keys keys) {
  for (const std::string_view key : keys) take(key);
}

void LayerOptions::ignore_all() { read_.assign(read_.size(), true); }

void LayerOptions::expect_off(Keys keys) {
  for (const std::string_view key : keys) {
    if (keras::is_truthy(take(key))) refuse_option(key);
  }
}

void LayerOptions::refuse_option(std::string_view key) const {
  if (!object_.contains(key)) refuse("option ", quote(key), " is missing");
  refuse("option ", quote(key), " = ", json::excerpt(object_[key]), " is not supported");
}

void LayerOptions::refuse_unread() const {
  for (std::size_t i = 0; i < read_.size(); ++i) {
    if (!read_[i]) refuse_option(object_.as_object()[i].key);
  }
}

}  // namespace weightmap::converter::lowering
