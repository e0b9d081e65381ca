#include "converter/src/readers/tensorflow/slices.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <queue>

#include "converter/src/readers/tensorflow/fields.h"
#include "converter/src/readers/tensorflow/parse_error.h"
#include "converter/src/readers/tensorflow/proto.h"
#include "converter/src/source/source_files.h"
#include "runtime/src/base/sizes.h"
#include "schema/limits.h"

namespace weightmap::converter::tensorflow {
namespace {

constexpr std::size_t kReadAheadOfAllSlices = std::size_t{4} << 20;
constexpr std::size_t kLargestElement = 16;

void check_rank(std::size_t rank) {
  if (rank > schema::kMaxRank) refuse(ErrorCode::limit_exceeded, "has more than ", schema::kMaxRank, " axes");
}

// TensorFlow's OrderedCode: as many one bits as the number has bytes, then the number.
void append_ordered(std::string& key, std::int64_t value) {
  if (value == Extent::kWholeAxis) {
    key += '\x7F';
    return;
  }
  const auto bits = static_cast<std::uint64_t>(value);
  const int length = static_cast<int>(std::bit_width(bits)) / 7 + 1;
  for (int byte = 0; byte < length; ++byte) {
    const int shift = 8 * (length - 1 - byte);
    const unsigned marker = 0xFF00U >> std::clamp(length - 8 * byte, 0, 8);
    key += static_cast<char>(marker | (shift < 64 ? bits >> shift : 0));
  }
}

// Read in order, a slice is a series of runs, each contiguous in the whole tensor and later than the one before.
class SliceCursor {
 public:
  SliceCursor(const Slice& slice, const Shape& whole, DType dtype, std::size_t read_ahead) : open_(&slice.open) {
    const Shape shape = slice_shape(slice.extents, whole);
    unread_ = size_of(shape, dtype);
    read_ahead_ = std::min<std::uint64_t>(read_ahead, unread_);
    std::uint64_t stride = dtype_size(dtype);
    run_size_ = stride;
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      const auto length = static_cast<std::uint64_t>(shape[axis]);
      if (run_size_ == stride) {
        run_size_ *= length;
      } else if (length > 1) {
        outer_axes_.push_back({.length = length, .stride = stride});
      }
      offset_ += static_cast<std::uint64_t>(slice.extents[axis].start) * stride;
      stride *= static_cast<std::uint64_t>(whole[axis]);
    }
  }

  [[nodiscard]] bool empty() const { return read_ahead_ == 0; }
  [[nodiscard]] std::uint64_t offset() const { return offset_; }
  [[nodiscard]] std::uint64_t run_size() const { return run_size_; }

  /// The next bytes of the slice: at least one, and at most `wanted`.
  std::span<const std::byte> take(std::uint64_t wanted) {
    if (!reader_) reader_ = (*open_)();
    if (taken_ == buffer_.size()) {
      buffer_.resize(std::min(read_ahead_, unread_));
      reader_(buffer_);
      unread_ -= buffer_.size();
      taken_ = 0;
    }
    const auto bytes = std::span(buffer_).subspan(taken_, std::min<std::uint64_t>(wanted, buffer_.size() - taken_));
    taken_ += bytes.size();
    return bytes;
  }

  bool next_run() {
    for (Axis& axis : outer_axes_) {
      offset_ += axis.stride;
      if (++axis.position < axis.length) return true;
      offset_ -= axis.length * axis.stride;
      axis.position = 0;
    }
    return false;
  }

 private:
  struct Axis {
    std::uint64_t length = 0;
    std::uint64_t stride = 0;
    std::uint64_t position = 0;
  };

  const OpenReader* open_;
  Reader reader_;
  std::vector<Axis> outer_axes_;  // Innermost first.
  std::uint64_t offset_ = 0;
  std::uint64_t run_size_ = 0;
  std::uint64_t unread_ = 0;
  std::uint64_t read_ahead_ = 0;
  std::vector<std::byte> buffer_;
  std::size_t taken_ = 0;
};

void merge_runs(std::vector<SliceCursor>& cursors, const std::string& label, const ByteSink& sink) {
  const auto later = [](const SliceCursor* left, const SliceCursor* right) { return left->offset() > right->offset(); };
  std::priority_queue<SliceCursor*, std::vector<SliceCursor*>, decltype(later)> waiting(later);
  for (SliceCursor& cursor : cursors) {
    if (!cursor.empty()) waiting.push(&cursor);
  }
  std::vector<std::byte> piece;
  for (std::uint64_t position = 0; !waiting.empty();) {
    SliceCursor* cursor = waiting.top();
    waiting.pop();
    if (cursor->offset() != position) fail(ErrorCode::damaged, label, ": its slices overlap and leave a gap");
    for (const std::uint64_t end = position + cursor->run_size(); position < end;) {
      const auto bytes = cursor->take(end - position);
      piece.insert(piece.end(), bytes.begin(), bytes.end());
      position += bytes.size();
      if (piece.size() >= InputFile::kPieceSize) {
        sink(piece);
        piece.clear();
      }
    }
    if (cursor->next_run()) waiting.push(cursor);
  }
  if (!piece.empty()) sink(piece);
}

}  // namespace

Shape parse_shape(std::string_view message) {
  Shape shape;
  for (Fields field(message); field.next();) {
    if (field.number() == number_of(Proto::shape, "unknown_rank") && field.varint() != 0)
      malformed("its rank is unknown");
    if (field.number() != number_of(Proto::shape, "dim")) continue;
    shape.push_back(0);
    check_rank(shape.size());
    for (Fields dim(field.bytes()); dim.next(number_of(Proto::dimension, "size"));) shape.back() = dim.integer();
    if (shape.back() < 0) malformed("an axis has the length ", shape.back());
  }
  return shape;
}

std::uint64_t size_of(const Shape& shape, DType dtype) {
  const auto size = byte_size(shape, dtype_size(dtype));
  if (!size) malformed("the shape ", shape_text(shape), " is impossibly large");
  return *size;
}

std::vector<Extent> parse_extents(std::string_view message) {
  enum { kExtent = 1, kStart = 1, kLength = 2 };
  std::vector<Extent> extents;
  for (Fields field(message); field.next(kExtent);) {
    Extent& extent = extents.emplace_back();
    check_rank(extents.size());
    for (Fields part(field.bytes()); part.next();) {
      if (part.number() == kStart) extent.start = part.integer();
      if (part.number() == kLength) extent.length = part.integer();
    }
    if (extent.start < 0 || extent.length < Extent::kWholeAxis) malformed("a slice has a negative start or length");
  }
  return extents;
}

Shape slice_shape(const std::vector<Extent>& extents, const Shape& whole) {
  if (extents.size() != whole.size()) malformed("has ", whole.size(), " axes, but a slice of it has ", extents.size());
  Shape shape;
  for (std::size_t axis = 0; axis < whole.size(); ++axis) {
    const auto [start, length] = extents[axis];
    shape.push_back(length == Extent::kWholeAxis ? whole[axis] : length);
    if (start > whole[axis] - shape.back()) malformed("a slice lies outside the shape ", shape_text(whole));
  }
  return shape;
}

std::string slice_key(std::string_view name, const std::vector<Extent>& extents) {
  std::string key(1, '\0');
  for (const char letter : name) {
    key += letter;
    if (letter == '\0' || letter == '\xFF') key += static_cast<char>(~letter);
  }
  key += {'\0', '\1'};
  // The rank, after the number of bytes that it takes.
  if (!extents.empty()) key += '\1';
  key += static_cast<char>(extents.size());
  for (const Extent& extent : extents) {
    append_ordered(key, extent.start);
    append_ordered(key, extent.length);
  }
  return key;
}

ByteStream stream_whole(OpenReader open, std::uint64_t size) {
  return [open = std::move(open), size](const ByteSink& sink) {
    const Reader read = open();
    std::vector<std::byte> buffer(std::min<std::uint64_t>(size, InputFile::kPieceSize));
    for (std::uint64_t done = 0; done < size; done += buffer.size()) {
      const std::span piece(buffer.data(), std::min<std::uint64_t>(buffer.size(), size - done));
      read(piece);
      sink(piece);
    }
  };
}

ByteStream stream_slices(std::vector<Slice> slices, const Shape& shape, DType dtype, std::string label) {
  const std::uint64_t size = size_of(shape, dtype);
  std::uint64_t covered = 0;
  for (const Slice& slice : slices) {
    covered += size_of(slice_shape(slice.extents, shape), dtype);
    if (covered > size) malformed("its slices overlap");
  }
  if (covered < size) malformed("its slices hold only ", covered, " of its ", size, " bytes");
  if (slices.size() == 1 || size == 0) {
    return size == 0 ? stream_of({}) : stream_whole(std::move(slices.front().open), size);
  }
  return [slices = std::move(slices), shape, dtype, label = std::move(label)](const ByteSink& sink) {
    const std::size_t read_ahead =
        std::clamp(std::bit_floor(kReadAheadOfAllSlices / slices.size()), kLargestElement, InputFile::kPieceSize);
    std::vector<SliceCursor> cursors;
    cursors.reserve(slices.size());
    for (const Slice& slice : slices) cursors.emplace_back(slice, shape, dtype, read_ahead);
    merge_runs(cursors, label, sink);
  };
}

}  // namespace weightmap::converter::tensorflow
