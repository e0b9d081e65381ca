#include <weightmap/tensor.h>

#include <algorithm>

#include "runtime/src/base/dtype_traits.h"
#include "runtime/src/base/message.h"
#include "runtime/src/base/sizes.h"
#include "runtime/src/base/visit_dtype.h"
#include "runtime/src/container/container.h"
#include "runtime/src/container/verify.h"

namespace weightmap {
namespace {

ByteRange range_of(const schema::TensorEntry& entry) { return {entry.offset(), entry.size()}; }

}  // namespace

std::string_view Tensor::name() const noexcept {
  const Index& index = container_->index();
  return index.text(index.entry(position_).name());
}

std::string_view Tensor::source_name() const noexcept {
  const Index& index = container_->index();
  return index.text(index.entry(position_).source_name());
}

DType Tensor::dtype() const noexcept { return static_cast<DType>(container_->index().entry(position_).dtype()); }

DType Tensor::source_dtype() const noexcept {
  return static_cast<DType>(container_->index().entry(position_).source_dtype());
}

std::span<const std::int64_t> Tensor::shape() const noexcept {
  const Index& index = container_->index();
  return index.shape(index.entry(position_));
}

std::span<const std::byte> Tensor::bytes() const noexcept {
  return container_->storage().bytes(range_of(container_->index().entry(position_)));
}

void Tensor::read_floats(std::span<float> target, std::uint64_t first) const {
  if (dtype() != DType::qint8 && !dtype_traits(dtype()).is_float()) expect(DType::f32);
  const std::uint64_t count = byte_size(shape(), 1).value_or(0);
  if (!range_fits(first, target.size(), count)) {
    fail(ErrorCode::invalid_argument, printable(container_->storage().path()), ": tensor ", quote(name()), " has ",
         count, " elements, and not ", target.size(), " from position ", first, " on");
  }
  const std::byte* const data = bytes().data();
  if (dtype() != DType::qint8) {
    return visit_dtype(dtype(), [&]<typename T>(T) {
      const T* const from = reinterpret_cast<const T*>(data) + first;
      std::transform(from, from + target.size(), target.begin(), [](T x) { return static_cast<float>(to_double(x)); });
    });
  }
  const schema::QuantizedLayout layout = container_->index().quantized_layout(container_->index().entry(position_));
  std::int64_t row = static_cast<std::int64_t>(first) / layout.columns;
  std::int64_t column = static_cast<std::int64_t>(first) % layout.columns;
  for (float& value : target) {
    value = layout.element(data, row, column);
    if (++column < layout.columns) continue;
    column = 0;
    ++row;
  }
}

std::uint64_t Tensor::hash() const noexcept { return container_->index().entry(position_).hash(); }

std::uint64_t Tensor::source_hash() const noexcept { return container_->index().entry(position_).source_hash(); }

void Tensor::verify() const { verify_tensor(*container_, position_); }

void Tensor::prefetch() const { container_->storage().prefetch(range_of(container_->index().entry(position_))); }

void Tensor::evict() const noexcept { container_->storage().evict(range_of(container_->index().entry(position_))); }

std::optional<std::uint64_t> Tensor::resident_bytes() const {
  return container_->storage().resident_bytes(range_of(container_->index().entry(position_)));
}

void Tensor::expect(DType wanted) const {
  if (dtype() != wanted) {
    fail(ErrorCode::invalid_argument, printable(container_->storage().path()), ": tensor ", quote(name()), " holds ",
         dtype(), ", not ", wanted);
  }
}

}  // namespace weightmap
