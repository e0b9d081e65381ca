#include "converter/src/operators/table_layout.h"

#include <algorithm>
#include <cstring>
#include <memory>

#include "converter/src/graph/refusal.h"
#include "runtime/src/base/hash.h"
#include "runtime/src/base/sizes.h"
#include "schema/hash_table.h"

namespace weightmap::converter::lowering {
namespace {

std::size_t column_size(const Column& column) {
  return std::visit([](const auto& elements) { return elements.size(); }, column);
}

std::span<const std::byte> element_bytes(const Column& column, std::size_t row) {
  if (const auto* integers = std::get_if<Integers>(&column)) return std::as_bytes(std::span(&(*integers)[row], 1));
  return std::as_bytes(std::span(std::get<0>(column)[row]));
}

std::string element_text(const Column& column, std::size_t row) {
  const auto* integers = std::get_if<Integers>(&column);
  return integers != nullptr ? std::to_string((*integers)[row]) : quote(std::get<0>(column)[row]);
}

void append_element(std::vector<std::uint32_t>& words, const Column& column, std::size_t row) {
  const std::span<const std::byte> bytes = element_bytes(column, row);
  if (!std::holds_alternative<Integers>(column)) words.push_back(narrow(std::ssize(bytes)));
  const std::size_t start = words.size();
  words.resize(start + divide_up(bytes.size(), sizeof(std::uint32_t)));
  std::ranges::copy(bytes, reinterpret_cast<std::byte*>(words.data() + start));
}

/// It has a checksum, by which the writer finds equal tensors and stores them once.
template <typename T>
SourceTensor tensor_of_words(std::vector<T> elements, const Shape& shape) {
  const auto owner = std::make_shared<const std::vector<T>>(std::move(elements));
  SourceTensor tensor;
  tensor.dtype = DType::i32;
  tensor.shape = shape;
  tensor.stream = [owner](const ByteSink& sink) { sink(std::as_bytes(std::span(*owner))); };
  tensor.checksum = static_cast<std::uint32_t>(hash_bytes(std::as_bytes(std::span(*owner))));
  return tensor;
}

}  // namespace

TableTensors lay_out_table(const Column& keys, const Column& values) {
  const std::size_t count = column_size(keys);
  if (column_size(values) != count) refuse("its table has ", count, " keys and ", column_size(values), " values");
  const std::int64_t slot_count = narrow(static_cast<std::int64_t>(2 * count + 1));
  std::vector<schema::TableSlot> slots(slot_count);
  std::vector<std::uint32_t> rows(slot_count);
  std::vector<std::uint32_t> entries;
  for (std::size_t row = 0; row < count; ++row) {
    const std::span<const std::byte> key = element_bytes(keys, row);
    const std::uint64_t hash = hash_bytes(key);
    std::size_t slot = schema::home_slot(hash, slots.size());
    for (std::size_t probes = 1; slots[slot].entry != 0; slot = (slot + 1) % slots.size()) {
      if (slots[slot].tag == schema::tag_of(hash) && std::ranges::equal(key, element_bytes(keys, rows[slot]))) break;
      if (++probes > schema::kMaxProbes) refuse("the hashes of too many of its keys collide");
    }
    if (slots[slot].entry == 0) {
      slots[slot] = {schema::tag_of(hash), static_cast<std::uint32_t>(narrow(std::ssize(entries) + 1))};
      rows[slot] = static_cast<std::uint32_t>(row);
      append_element(entries, keys, row);
      append_element(entries, values, row);
    } else if (!std::ranges::equal(element_bytes(values, row), element_bytes(values, rows[slot]))) {
      refuse("its table has the key ", element_text(keys, row), " twice");
    }
  }
  if (entries.empty()) entries.push_back(0);  // No value of a graph is empty.
  const std::int64_t words = narrow(std::ssize(entries));
  return {tensor_of_words(std::move(slots), {slot_count, 2}), tensor_of_words(std::move(entries), {words})};
}

}  // namespace weightmap::converter::lowering
