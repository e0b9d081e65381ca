#include "converter/src/frontends/keras/config/weight_list.h"

#include "converter/src/frontends/keras/config/python_values.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter::keras {
namespace {

std::int64_t weight_length(const json::Value& value) {
  constexpr std::int64_t kLongest = std::int64_t{1} << 48;
  const std::int64_t length = value.as_integer();
  if (length < 0 || length > kLongest) fail(ErrorCode::damaged, "impossible length ", length);
  return length;
}

}  // namespace

bool WeightList::flag(std::string_view key, bool absent) const {
  return layer.options.contains(key) ? is_truthy(option(key)) : absent;
}

std::int64_t WeightList::size(std::string_view key, std::optional<std::int64_t> absent) const {
  return absent && option(key).is_null() ? *absent : weight_length(layer.options.at(key));
}

WeightList::Shape WeightList::window(const Shape& rest) const {
  const json::Value& lengths = layer.options.at("kernel_size");
  Shape shape;
  if (lengths.is_array()) {
    for (const json::Value& item : lengths.as_array()) shape.push_back(weight_length(item));
  } else {
    shape.assign(layer.spatial_rank(), weight_length(lengths));
  }
  shape.insert(shape.end(), rest.begin(), rest.end());
  return shape;
}

Weight& WeightList::add(std::string_view role, std::optional<Shape> shape) {
  Weight& weight = layer.weights.emplace_back();
  weight.role = weight.name = role;
  weight.shape = std::move(shape);
  return weight;
}

void WeightList::add_bias(std::optional<Shape> shape) {
  if (flag("use_bias", true)) add("bias", std::move(shape));
}

void WeightList::add_scale_if_quantised() {
  if (layer.dtype.find("_from_") == std::string::npos) return;
  if (!layer.dtype.starts_with("int8_")) mark_unknown();
  layer.weights.front().trainable = false;
  add(layer.weights.front().role + "_scale").trainable = false;
}

}  // namespace weightmap::converter::keras
