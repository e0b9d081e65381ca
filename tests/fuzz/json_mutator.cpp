#include "tests/fuzz/json_mutator.h"

#include <cmath>

#include "converter/src/io/json/json.h"

namespace weightmap::fuzz {
namespace {

namespace json = converter::json;

struct Place {
  std::string_view key;  // Of the nearest member that holds it.
  json::Value* value;
};

void list_places(std::string_view key, json::Value& value, std::vector<Place>& places) {
  places.push_back({key, &value});
  if (value.is_array()) {
    for (json::Value& item : value.as_array()) list_places(key, item, places);
  } else if (value.is_object()) {
    for (json::Member& member : value.as_object()) list_places(member.key, member.value, places);
  }
}

template <typename List>
void add_or_remove(List& list, const List& others, Random& random) {
  if (!others.empty() && random() % 2 == 0) {
    auto copy = pick(others, random);
    list.push_back(std::move(copy));
  } else if (!list.empty()) {
    list.erase(list.begin() + static_cast<std::ptrdiff_t>(random() % list.size()));
  }
}

void change(json::Value& value, const json::Value& other, Random& random) {
  if (random() % 6 == 0) {
    const json::Array oddities = {
        {}, true, -1, 0.5, 1e300, NAN, "", json::Array(), json::Object(), json::Array(1, value)};
    value = pick(oddities, random);
  } else if (value.is_integer() && random() % 4 != 0) {
    value = mutate_number(value.as_integer(), random);
  } else if (value.is_bool()) {
    value = !value.as_bool();
  } else if (value.is_string() && random() % 4 == 0) {
    value = mutate_bytes(value.text());
  } else if (value.is_array() && random() % 4 != 0) {
    add_or_remove(value.as_array(), (other.is_array() ? other : value).as_array(), random);
  } else if (value.is_object() && random() % 4 != 0) {
    add_or_remove(value.as_object(), (other.is_object() ? other : value).as_object(), random);
  } else {
    value = other;
  }
}

}  // namespace

std::string mutate_json(std::string_view input, std::string_view donor, Random& random) {
  json::Value root = json::parse(input, "input");
  json::Value donor_root = json::parse(donor, "donor");
  std::vector<Place> places;
  std::vector<Place> others;
  list_places("", root, places);
  list_places("", donor_root, others);
  const Place place = pick(places, random);
  // A value from under the same key is likely to mean something here.
  std::vector<Place> alike = others;
  std::erase_if(alike, [&](const Place& other) { return other.key != place.key || *other.value == *place.value; });
  change(*place.value, *pick(alike.empty() || random() % 8 == 0 ? others : alike, random).value, random);
  return json::write(root);
}

}  // namespace weightmap::fuzz
