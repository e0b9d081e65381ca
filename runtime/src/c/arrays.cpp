#include "runtime/src/c/arrays.h"

using namespace weightmap;
using namespace weightmap::c;

GivenArrays::GivenArrays(const weightmap_array* arrays, std::size_t count) {
  for (const weightmap_array& array : std::span(count == 0 ? arrays : given(arrays, "inputs"), count)) {
    try {
      array.name != nullptr ? named_.push_back({array.name, view_of(array)}) : unnamed_.push_back(view_of(array));
    } catch (const Error& error) {
      fail(error.code(), "inputs[", &array - arrays, "]: ", error.what());
    }
  }
  if (are_named() && !unnamed_.empty()) fail(ErrorCode::invalid_argument, "give every input a name, or none");
}

ArrayView GivenArrays::view_of(const weightmap_array& array) {
  if (array.dtype < 0 || array.dtype > WEIGHTMAP_STRING) {
    fail(ErrorCode::invalid_argument, array.dtype, " is no dtype that an input can have");
  }
  const std::span shape(array.rank == 0 ? array.shape : given(array.shape, "shape"), array.rank);
  const std::span<const std::byte> bytes = bytes_at(array.data, array.size);
  if (array.dtype != WEIGHTMAP_STRING) return {static_cast<DType>(array.dtype), shape, bytes};
  static_assert(sizeof(weightmap_string) == sizeof(std::string_view));
  const ArrayView checked(DType::string, shape, bytes);
  std::vector<std::string_view>& views = strings_.emplace_back();
  for (const weightmap_string& text :
       std::span(static_cast<const weightmap_string*>(array.data), checked.bytes().size() / sizeof(weightmap_string))) {
    views.emplace_back(text.size == 0 ? "" : given(text.data, "data"), text.size);
  }
  return {views, shape};
}

weightmap_outputs::weightmap_outputs(Outputs results) : outputs(std::move(results)), strings(outputs.size()) {
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].dtype() != DType::string) continue;
    for (const std::string_view text : outputs[i].values<std::string_view>())
      strings[i].push_back({text.data(), text.size()});
  }
}

weightmap_array weightmap_outputs::at(std::size_t position) const {
  const ArrayView& array = outputs[position];
  const auto bytes = array.dtype() == DType::string ? std::as_bytes(std::span(strings[position])) : array.bytes();
  return {outputs.name(position).c_str(),
          static_cast<std::int32_t>(array.dtype()),
          array.shape().size(),
          array.shape().data(),
          bytes.data(),
          bytes.size()};
}

size_t weightmap_outputs_count(const weightmap_outputs* outputs) {
  return outputs != nullptr ? outputs->outputs.size() : 0;
}

weightmap_error* weightmap_outputs_get(const weightmap_outputs* outputs, size_t position, weightmap_array* result) {
  return produce(result, [&] {
    check_position(position, given(outputs, "outputs")->outputs.size(), "output");
    return outputs->at(position);
  });
}

weightmap_error* weightmap_outputs_find(const weightmap_outputs* outputs, const char* name, weightmap_array* result) {
  return produce(result, [&] {
    const std::size_t position = given(outputs, "outputs")->outputs.position_of(given(name, "name"));
    return outputs->at(position);
  });
}

void weightmap_outputs_free(weightmap_outputs* outputs) { delete outputs; }
