#include "converter/src/readers/tensorflow/attribute.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "converter/src/readers/tensorflow/fields.h"
#include "converter/src/readers/tensorflow/parse_error.h"
#include "converter/src/readers/tensorflow/proto.h"
#include "schema/limits.h"

namespace weightmap::converter::tensorflow {
namespace {

// The members of a `oneof` are written even where they are zero, so an absent one means another type.
Fields member(const Attribute& attribute, std::uint32_t number, std::string_view expected) {
  Fields field(attribute.message);
  if (!field.next(number)) malformed("its attribute ", quote(attribute.name), " is not ", expected);
  return field;
}

// Old writers leave an empty list out.
std::string_view list_in(const Attribute& attribute) {
  if (attribute.message.empty()) return {};
  return member(attribute, number_of(Proto::attribute, "list"), "a list").bytes();
}

std::string_view function_name(std::string_view reference) {
  return bytes_field(reference, number_of(Proto::function_reference, "name"));
}

Attribute parse_entry(std::string_view entry) {
  return {bytes_field(entry, number_of(Proto::attribute_entry, "key")),
          bytes_field(entry, number_of(Proto::attribute_entry, "value"))};
}

}  // namespace

PartialShape parse_partial_shape(std::string_view message) {
  if (varint_field(message, number_of(Proto::shape, "unknown_rank")) != 0) return std::nullopt;
  Shape shape;
  for (Fields axis(message); axis.next(number_of(Proto::shape, "dim"));) {
    if (shape.size() == schema::kMaxRank) malformed("a shape has more than ", schema::kMaxRank, " axes");
    const auto length = static_cast<std::int64_t>(varint_field(axis.bytes(), number_of(Proto::dimension, "size")));
    shape.push_back(std::max<std::int64_t>(length, -1));
  }
  return shape;
}

std::string_view Attribute::text() const { return member(*this, number_of(Proto::attribute, "s"), "a string").bytes(); }

std::int64_t Attribute::integer() const {
  return member(*this, number_of(Proto::attribute, "i"), "an integer").integer();
}

double Attribute::number() const {
  const std::uint64_t bits = member(*this, number_of(Proto::attribute, "f"), "a number").scalar(Fields::Wire::fixed32);
  return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
}

bool Attribute::flag() const { return member(*this, number_of(Proto::attribute, "b"), "true or false").varint() != 0; }

std::uint64_t Attribute::type() const { return member(*this, number_of(Proto::attribute, "type"), "a dtype").varint(); }

PartialShape Attribute::shape() const {
  return parse_partial_shape(member(*this, number_of(Proto::attribute, "shape"), "a shape").bytes());
}

TensorProto Attribute::tensor() const {
  return parse_tensor(member(*this, number_of(Proto::attribute, "tensor"), "a tensor").bytes());
}

std::string_view Attribute::function() const {
  return function_name(member(*this, number_of(Proto::attribute, "func"), "a function").bytes());
}

std::vector<std::string_view> Attribute::texts() const {
  return repeated_bytes(list_in(*this), number_of(Proto::attribute_list, "s"));
}

std::vector<std::int64_t> Attribute::integers() const {
  const std::vector<std::uint64_t> items = repeated_varints(list_in(*this), number_of(Proto::attribute_list, "i"));
  return {items.begin(), items.end()};
}

std::vector<double> Attribute::numbers() const {
  std::vector<double> items;
  for (Fields field(list_in(*this)); field.next(number_of(Proto::attribute_list, "f"));) {
    if (field.wire() != Fields::Wire::bytes) {
      items.push_back(std::bit_cast<float>(static_cast<std::uint32_t>(field.scalar(Fields::Wire::fixed32))));
      continue;
    }
    for (std::string_view run = field.bytes(); !run.empty(); run.remove_prefix(sizeof(float))) {
      float item = 0;
      if (run.size() < sizeof item) malformed("its attribute ", quote(name), " ends in the middle of a number");
      std::memcpy(&item, run.data(), sizeof item);
      items.push_back(item);
    }
  }
  return items;
}

std::vector<PartialShape> Attribute::shapes() const {
  std::vector<PartialShape> items;
  for (Fields field(list_in(*this)); field.next(number_of(Proto::attribute_list, "shape"));) {
    items.push_back(parse_partial_shape(field.bytes()));
  }
  return items;
}

std::vector<std::uint64_t> Attribute::types() const {
  const std::string_view list = bytes_field(message, number_of(Proto::attribute, "list"));
  return list.empty() ? repeated_varints(message, number_of(Proto::attribute, "type"))
                      : repeated_varints(list, number_of(Proto::attribute_list, "type"));
}

std::vector<std::string_view> Attribute::functions() const {
  const std::string_view list = bytes_field(message, number_of(Proto::attribute, "list"));
  std::vector<std::string_view> names = list.empty() ? repeated_bytes(message, number_of(Proto::attribute, "func"))
                                                     : repeated_bytes(list, number_of(Proto::attribute_list, "func"));
  for (std::string_view& reference : names) reference = function_name(reference);
  return names;
}

std::vector<Attribute> parse_attributes(std::string_view message, std::uint32_t number) {
  std::vector<Attribute> attributes;
  for (Fields entry(message); entry.next(number);) attributes.push_back(parse_entry(entry.bytes()));
  return attributes;
}

std::optional<Attribute> find_attribute(std::string_view message, std::uint32_t number, std::string_view name) {
  std::optional<Attribute> last;
  for (Fields entry(message); entry.next(number);) {
    if (const Attribute attribute = parse_entry(entry.bytes()); attribute.name == name) last = attribute;
  }
  return last;
}

}  // namespace weightmap::converter::tensorflow
