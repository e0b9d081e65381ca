#include "converter/src/graph/derived.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "converter/src/graph/refusal.h"
#include "runtime/src/base/half.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter::lowering {
namespace {

constexpr std::size_t kBatch = 16'384;           // Elements widened at a time.
constexpr std::int64_t kSmallestBand = 4 << 20;  // Elements: 16 MiB.
constexpr std::int64_t kMostBands = 32;          // Each band reads the sources again.

template <typename T>
T load(const std::byte* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

template <typename Wide>
Wide widen(DType dtype, const std::byte* bytes) {
  switch (dtype) {
    case DType::f32:
      return static_cast<Wide>(load<float>(bytes));
    case DType::f64:
      return static_cast<Wide>(load<double>(bytes));
    case DType::f16:
      return static_cast<Wide>(to_float(load<Float16>(bytes)));
    case DType::bf16:
      return static_cast<Wide>(to_float(load<BFloat16>(bytes)));
    case DType::i8:
      return load<std::int8_t>(bytes);  // NOLINT(bugprone-signed-char-misuse): it is a number.
    case DType::i16:
      return load<std::int16_t>(bytes);
    case DType::i32:
      return load<std::int32_t>(bytes);
    case DType::i64:
      return static_cast<Wide>(load<std::int64_t>(bytes));
    case DType::u8:
      return load<std::uint8_t>(bytes);
    case DType::u16:
      return load<std::uint16_t>(bytes);
    case DType::u32:
      return load<std::uint32_t>(bytes);
    case DType::u64:
      if (!std::in_range<std::int64_t>(load<std::uint64_t>(bytes))) refuse("an integer does not fit in 63 bits");
      return static_cast<Wide>(load<std::uint64_t>(bytes));
    case DType::boolean:
      return load<std::uint8_t>(bytes) != 0;
    case DType::c64:
    case DType::c128:
    case DType::string:
    case DType::qint8:
      break;
  }
  refuse("a tensor holds ", dtype);
}

/// Feeds a tensor's elements to `sink` in order, wherever its stream happens to cut them.
template <typename Wide = double>
void read_elements(const SourceTensor& tensor,
                   const std::function<void(std::span<const std::type_identity_t<Wide>>)>& sink) {
  const std::size_t width = dtype_size(tensor.dtype);
  std::vector<std::byte> pending;
  std::vector<Wide> elements;
  std::int64_t left = element_count(tensor.shape);
  const auto flush = [&] {
    elements.resize(pending.size() / width);
    left -= std::ssize(elements);
    if (left < 0) fail(ErrorCode::damaged, "tensor ", quote(tensor.source_name), " is longer than its shape");
    for (std::size_t i = 0; i < elements.size(); ++i) elements[i] = widen<Wide>(tensor.dtype, &pending[i * width]);
    sink(elements);
    pending.clear();
  };
  tensor.stream([&](std::span<const std::byte> piece) {
    while (!piece.empty()) {
      const auto part = piece.first(std::min(piece.size(), kBatch * width - pending.size()));
      pending.insert(pending.end(), part.begin(), part.end());
      piece = piece.subspan(part.size());
      if (pending.size() == kBatch * width) flush();
    }
  });
  flush();
  if (left != 0) fail(ErrorCode::damaged, "tensor ", quote(tensor.source_name), " is shorter than its shape");
}

template <typename Wide>
std::vector<Wide> read_whole(const SourceTensor& tensor) {
  std::vector<Wide> all;
  read_elements<Wide>(tensor, [&](std::span<const Wide> part) { all.insert(all.end(), part.begin(), part.end()); });
  return all;
}

SourceTensor float32_tensor(Shape shape, ByteStream stream) {
  SourceTensor tensor;
  tensor.shape = std::move(shape);
  tensor.stream = std::move(stream);
  return tensor;
}

}  // namespace

SourceTensor as_float32(const SourceTensor& tensor) {
  return float32_tensor(tensor.shape, [tensor](const ByteSink& sink) {
    read_elements(tensor, [&](std::span<const double> elements) {
      const std::vector<float> rounded(elements.begin(), elements.end());
      sink(std::as_bytes(std::span(rounded)));
    });
  });
}

SourceTensor as_int32(const SourceTensor& tensor) {
  SourceTensor result;
  result.dtype = DType::i32;
  result.shape = tensor.shape;
  result.stream = [tensor](const ByteSink& sink) {
    read_elements<std::int64_t>(tensor, [&](std::span<const std::int64_t> elements) {
      std::vector<std::int32_t> narrowed;
      for (const std::int64_t element : elements) narrowed.push_back(narrow(element));
      sink(std::as_bytes(std::span(narrowed)));
    });
  };
  return result;
}

std::vector<double> read_numbers(const SourceTensor& tensor) { return read_whole<double>(tensor); }

Integers read_integers(const SourceTensor& tensor) { return read_whole<std::int64_t>(tensor); }

SourceTensor computed(std::vector<SourceTensor> sources, Shape shape, Formula formula) {
  return float32_tensor(std::move(shape),
                        [sources = std::move(sources), formula = std::move(formula)](const ByteSink& sink) {
                          std::vector<std::vector<double>> columns;
                          columns.reserve(sources.size());
                          for (const SourceTensor& source : sources) columns.push_back(read_numbers(source));
                          std::vector<float> result(columns.front().size());
                          std::vector<double> row(columns.size());
                          for (std::size_t i = 0; i < result.size(); ++i) {
                            for (std::size_t source = 0; source < row.size(); ++source)
                              row[source] = columns[source].at(i);
                            result[i] = static_cast<float>(formula(row));
                          }
                          sink(std::as_bytes(std::span(result)));
                        });
}

SourceTensor scattered(std::vector<SourceTensor> sources, Shape shape, Destination destination) {
  const std::int64_t count = element_count(shape);
  auto stream = [sources = std::move(sources), destination = std::move(destination), count](const ByteSink& sink) {
    const std::int64_t band_size = std::max(kSmallestBand, count / kMostBands + 1);
    std::vector<float> band;
    for (std::int64_t start = 0; start < count; start += band_size) {
      band.assign(std::min(band_size, count - start), 0);
      for (std::size_t source = 0; source < sources.size(); ++source) {
        std::int64_t position = 0;
        read_elements(sources[source], [&](std::span<const double> elements) {
          for (const double element : elements) {
            const std::int64_t target = destination(source, position++) - start;
            if (target >= 0 && target < std::ssize(band)) band[target] += static_cast<float>(element);
          }
        });
      }
      sink(std::as_bytes(std::span(band)));
    }
  };
  return float32_tensor(std::move(shape), std::move(stream));
}

SourceTensor permuted(const SourceTensor& tensor, const Integers& order, std::int64_t flipped_axes) {
  Shape shape;
  for (const std::int64_t axis : order) shape.push_back(tensor.shape.at(axis));
  Integers steps(order.size());  // In the result, for each axis of the source.
  std::int64_t origin = 0;
  std::int64_t step = 1;
  for (auto axis = std::ssize(order) - 1; axis >= 0; --axis) {
    steps[order[axis]] = axis < flipped_axes ? -step : step;
    if (axis < flipped_axes) origin += (shape[axis] - 1) * step;
    step *= shape[axis];
  }
  return scattered({tensor}, shape, [lengths = tensor.shape, steps, origin](std::size_t, std::int64_t position) {
    std::int64_t target = origin;
    for (std::size_t axis = lengths.size(); axis-- > 0; position /= lengths[axis]) {
      target += position % lengths[axis] * steps[axis];
    }
    return target;
  });
}

SourceTensor plus_product(const SourceTensor& base, double scale, const SourceTensor& left, const SourceTensor& right) {
  return float32_tensor(base.shape, [=](const ByteSink& sink) {
    const std::vector<double> rows = read_numbers(left);
    const std::vector<double> columns = read_numbers(right);
    const std::int64_t rank = right.shape.front();
    const std::int64_t width = right.shape.back();
    std::int64_t position = 0;
    read_elements(base, [&](std::span<const double> elements) {
      std::vector<float> sums;
      for (const double element : elements) {
        double product = 0;
        for (std::int64_t k = 0; k < rank; ++k) {
          product += rows[position / width * rank + k] * columns[k * width + position % width];
        }
        sums.push_back(static_cast<float>(element + scale * product));
        ++position;
      }
      sink(std::as_bytes(std::span(sums)));
    });
  });
}

SourceTensor interleaved(const std::vector<SourceTensor>& tensors) {
  Shape shape = tensors.front().shape;
  const std::int64_t width = shape.back();
  const std::int64_t row = shape.back() *= std::ssize(tensors);
  return scattered(tensors, shape, [width, row](std::size_t source, std::int64_t position) {
    return position / width * row + static_cast<std::int64_t>(source) * width + position % width;
  });
}

}  // namespace weightmap::converter::lowering
