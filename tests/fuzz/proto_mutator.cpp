#include "tests/fuzz/proto_mutator.h"

#include <weightmap/error.h>

#include <algorithm>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "tests/fuzz/json_mutator.h"

namespace weightmap::fuzz {
namespace {

struct Field {
  std::string_view whole;
  std::uint32_t number = 0;
  protozero::pbf_wire_type wire{};
  std::string_view bytes;
  std::int64_t varint = 0;
};

// Empty if this is no message.
std::vector<Field> fields_of(std::string_view message) {
  std::vector<Field> fields;
  try {
    for (protozero::pbf_reader reader(message.data(), message.size()); reader.next();) {
      Field field{.number = reader.tag(), .wire = reader.wire_type()};
      if (field.wire == protozero::pbf_wire_type::length_delimited) {
        const protozero::data_view view = reader.get_view();
        field.bytes = {view.data(), view.size()};
      } else if (field.wire == protozero::pbf_wire_type::varint) {
        field.varint = reader.get_int64();
      } else {
        reader.skip();
      }
      field.whole = message.substr(0, message.size() - reader.length());
      message.remove_prefix(field.whole.size());
      fields.push_back(field);
    }
  } catch (const protozero::exception&) {
    fields.clear();
  }
  return fields;
}

std::string mutate_leaf(std::string_view bytes, std::string_view donor, Random& random) {
  if (bytes.starts_with("{\"") && donor.starts_with("{\"")) return mutate_json(bytes, donor, random);
  return bytes != donor && random() % 2 == 0 ? std::string(donor) : mutate_bytes(bytes);
}

}  // namespace

std::string mutate_proto(std::string_view input, std::string_view donor, Random& random) {
  const std::vector<Field> fields = fields_of(input);
  if (fields.empty() || random() % 64 == 0) return mutate_leaf(input, donor, random);
  // The larger of two, so that a message's one long list is not passed over for its many scalars.
  const Field& field = std::max(pick(fields, random), pick(fields, random), [](const Field& left, const Field& right) {
    return left.whole.size() < right.whole.size();
  });
  std::vector<Field> alike = fields_of(donor);
  std::erase_if(alike, [&](const Field& other) { return other.number != field.number; });
  const Field& other = alike.empty() ? field : pick(alike, random);

  std::string changed;
  if (random() % 16 == 0) {
    if (random() % 2 == 0) changed.append(field.whole).append(other.whole);
  } else if (field.wire == protozero::pbf_wire_type::varint) {
    protozero::pbf_writer(changed).add_int64(field.number,
                                             random() % 4 == 0 ? other.varint : mutate_number(field.varint, random));
  } else if (field.wire == protozero::pbf_wire_type::length_delimited) {
    changed = proto_field(field.number, mutate_proto(field.bytes, other.bytes, random));
  } else {
    changed = mutate_bytes(field.whole);
  }
  return std::string(input).replace(field.whole.data() - input.data(), field.whole.size(), changed);
}

std::string proto_field(std::uint32_t number, std::string_view bytes) {
  std::string field;
  protozero::pbf_writer(field).add_bytes(number, bytes.data(), bytes.size());
  return field;
}

}  // namespace weightmap::fuzz
