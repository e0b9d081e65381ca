#include "converter/src/readers/tensorflow/proto.h"

#include <protozero/pbf_reader.hpp>

#include "converter/src/readers/tensorflow/parse_error.h"

namespace weightmap::converter::tensorflow {

bool Fields::next() {
  if (rest_.empty()) return false;
  try {
    protozero::pbf_reader reader(rest_.data(), rest_.size());
    reader.next();
    number_ = reader.tag();
    switch (reader.wire_type()) {
      case protozero::pbf_wire_type::varint:
        wire_ = Wire::varint;
        scalar_ = reader.get_uint64();
        break;
      case protozero::pbf_wire_type::fixed64:
        wire_ = Wire::fixed64;
        scalar_ = reader.get_fixed64();
        break;
      case protozero::pbf_wire_type::fixed32:
        wire_ = Wire::fixed32;
        scalar_ = reader.get_fixed32();
        break;
      default: {
        wire_ = Wire::bytes;
        const protozero::data_view view = reader.get_view();
        bytes_ = {view.data(), view.size()};
      }
    }
    rest_.remove_prefix(rest_.size() - reader.length());
  } catch (const protozero::end_of_buffer_exception&) {
    malformed("a protobuf message is cut off");
  } catch (const protozero::exception& error) {
    malformed("a protobuf message is damaged (", error.what(), ")");
  }
  return true;
}

bool Fields::next(std::uint32_t number) {
  while (next()) {
    if (number_ == number) return true;
  }
  return false;
}

void Fields::expect(Wire wire) const {
  if (wire_ != wire) malformed("a protobuf message is damaged (field ", number_, " has the wrong type)");
}

std::string_view Fields::bytes() const {
  expect(Wire::bytes);
  return bytes_;
}

std::uint64_t Fields::scalar(Wire wire) const {
  expect(wire);
  return scalar_;
}

std::string_view bytes_field(std::string_view message, std::uint32_t number) {
  std::string_view last;
  for (Fields field(message); field.next(number);) last = field.bytes();
  return last;
}

std::uint64_t varint_field(std::string_view message, std::uint32_t number) {
  std::uint64_t last = 0;
  for (Fields field(message); field.next(number);) last = field.varint();
  return last;
}

std::vector<std::string_view> repeated_bytes(std::string_view message, std::uint32_t number) {
  std::vector<std::string_view> items;
  for (Fields field(message); field.next(number);) items.push_back(field.bytes());
  return items;
}

std::vector<std::uint64_t> repeated_varints(std::string_view message, std::uint32_t number) {
  std::vector<std::uint64_t> items;
  for (Fields field(message); field.next(number);) {
    if (field.wire() != Fields::Wire::bytes) {
      items.push_back(field.varint());
      continue;
    }
    for (std::string_view run = field.bytes(); !run.empty();) items.push_back(take_varint(run));
  }
  return items;
}

std::uint64_t take_varint(std::string_view& bytes) {
  const char* position = bytes.data();
  try {
    const std::uint64_t value = protozero::decode_varint(&position, bytes.data() + bytes.size());
    bytes.remove_prefix(static_cast<std::size_t>(position - bytes.data()));
    return value;
  } catch (const protozero::exception&) {
    malformed("a variable-length integer is cut off or too long");
  }
}

}  // namespace weightmap::converter::tensorflow
