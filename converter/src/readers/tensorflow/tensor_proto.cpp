#include "converter/src/readers/tensorflow/tensor_proto.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "converter/src/readers/tensorflow/fields.h"
#include "converter/src/readers/tensorflow/parse_error.h"
#include "converter/src/readers/tensorflow/proto.h"

namespace weightmap::converter::tensorflow {
namespace {

using Wire = Fields::Wire;

// The repeated field that lists a dtype's values. A complex element takes two.
struct ValueField {
  std::uint32_t number;
  Wire wire;
  std::size_t size;
};

ValueField value_field(DType dtype) {
  switch (dtype) {
    case DType::f32:
      return {number_of(Proto::tensor, "float_val"), Wire::fixed32, 4};
    case DType::f64:
      return {number_of(Proto::tensor, "double_val"), Wire::fixed64, 8};
    case DType::c64:
      return {number_of(Proto::tensor, "scomplex_val"), Wire::fixed32, 4};
    case DType::i64:
      return {number_of(Proto::tensor, "int64_val"), Wire::varint, 8};
    case DType::boolean:
      return {number_of(Proto::tensor, "bool_val"), Wire::varint, 1};
    case DType::c128:
      return {number_of(Proto::tensor, "dcomplex_val"), Wire::fixed64, 8};
    case DType::f16:
    case DType::bf16:
      return {number_of(Proto::tensor, "half_val"), Wire::varint, 2};
    case DType::u32:
      return {number_of(Proto::tensor, "uint32_val"), Wire::varint, 4};
    case DType::u64:
      return {number_of(Proto::tensor, "uint64_val"), Wire::varint, 8};
    default:
      return {number_of(Proto::tensor, "int_val"), Wire::varint, dtype_size(dtype)};
  }
}

class ValueReader {
 public:
  ValueReader(Blob blob, const TensorProto& tensor, DType dtype)
      : blob_(std::move(blob)),
        dtype_(dtype),
        field_(value_field(dtype)),
        fields_(tensor.content.empty() ? tensor.message : std::string_view()),
        run_(tensor.content),
        run_is_raw_(!tensor.content.empty() || field_.wire != Wire::varint) {}

  void operator()(std::span<std::byte> into) {
    const std::size_t element_size = dtype_size(dtype_);
    std::size_t filled = 0;
    while (filled < into.size() && (!run_.empty() || fields_.next(field_.number))) {
      filled += take(into.subspan(filled));
    }
    if (filled > 0) std::memcpy(last_.data(), &into[filled - element_size], element_size);
    for (; filled < into.size(); filled += element_size) std::memcpy(&into[filled], last_.data(), element_size);
  }

 private:
  // Takes from the current run of packed values or, if that is used up, from the field just reached.
  std::size_t take(std::span<std::byte> into) {
    if (run_.empty()) {
      if (fields_.wire() != Wire::bytes) return store(fields_.scalar(field_.wire), into);
      run_ = fields_.bytes();
      return 0;
    }
    if (!run_is_raw_) return store(take_varint(run_), into);
    const std::string_view part = run_.substr(0, into.size());
    blob_.copy(part, into.data());
    run_.remove_prefix(part.size());
    return part.size();
  }

  [[nodiscard]] std::size_t store(std::uint64_t value, std::span<std::byte> into) const {
    if (dtype_ == DType::boolean) value = value != 0 ? 1 : 0;
    std::memcpy(into.data(), &value, field_.size);
    return field_.size;
  }

  Blob blob_;
  DType dtype_;
  ValueField field_;
  Fields fields_;
  std::string_view run_;
  bool run_is_raw_;
  std::array<std::byte, 16> last_{};
};

}  // namespace

TensorProto parse_tensor(std::string_view message) {
  TensorProto tensor{.message = message};
  for (Fields field(message); field.next();) {
    if (field.number() == number_of(Proto::tensor, "dtype")) tensor.data_type = field.varint();
    if (field.number() == number_of(Proto::tensor, "tensor_shape")) tensor.shape = field.bytes();
    if (field.number() == number_of(Proto::tensor, "tensor_content")) tensor.content = field.bytes();
  }
  return tensor;
}

std::uint64_t stored_size(const TensorProto& tensor, DType dtype) {
  const ValueField values = value_field(dtype);
  std::uint64_t size = tensor.content.size();
  for (Fields field(tensor.message); tensor.content.empty() && field.next(values.number);) {
    if (field.wire() == values.wire) {
      size += values.size;
    } else if (values.wire == Wire::varint) {
      for (std::string_view run = field.bytes(); !run.empty(); take_varint(run)) size += values.size;
    } else {
      if (field.bytes().size() % values.size != 0) malformed("its values end in the middle of a number");
      size += field.bytes().size();
    }
  }
  if (size % dtype_size(dtype) != 0) malformed("its values end in the middle of an element");
  return size;
}

OpenReader open_values(const Blob& blob, const TensorProto& tensor, DType dtype) {
  return [blob, tensor, dtype] { return ValueReader(blob, tensor, dtype); };
}

}  // namespace weightmap::converter::tensorflow
