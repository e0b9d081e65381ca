// How a `qint8` tensor is laid out. It is a matrix of signed 8-bit codes, and an element is its code times a scale.
//
// `scaled_rows` has a scale for each row, and suits tables. A row is its codes, zeros up to a multiple of 4 bytes, and
// its float scale.
//
// `scaled_panels` has a scale for each column, and suits integer dot products. The matrix is padded with zeros to whole
// quads of 4 rows and panels of 16 columns. First come the columns' float scales. Then comes each block of 256 rows,
// and within it each panel: a line of 64 bytes for each quad, with the 4 codes of each column together, and then a line
// with each column's sum of codes in that block, as a float.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "schema/index_generated.h"

namespace weightmap::schema {

struct QuantizedLayout {
  static constexpr std::int64_t kQuadRows = 4;
  static constexpr std::int64_t kBlockRows = 256;
  static constexpr std::int64_t kPanelColumns = 16;
  static constexpr std::int64_t kLineBytes = 64;
  /// Offsets then stay within 63 bits, whatever the padding.
  static constexpr std::int64_t kMostElements = std::int64_t{1} << 50;

  Layout layout = Layout::scaled_rows;
  std::int64_t rows = 1;
  std::int64_t columns = 1;

  /// The shape must have from 1 to `kMostElements` elements, and at least `row_axes` axes.
  static QuantizedLayout of(Layout layout, std::span<const std::int64_t> shape, std::size_t row_axes) {
    QuantizedLayout result{layout};
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
      (axis < row_axes ? result.rows : result.columns) *= shape[axis];
    return result;
  }

  [[nodiscard]] bool in_panels() const { return layout == Layout::scaled_panels; }
  [[nodiscard]] std::int64_t row_bytes() const { return (columns + 3) / 4 * 4 + 4; }
  [[nodiscard]] std::int64_t panels() const { return (columns + kPanelColumns - 1) / kPanelColumns; }
  [[nodiscard]] std::int64_t blocks() const { return (rows + kBlockRows - 1) / kBlockRows; }
  [[nodiscard]] std::int64_t quads_in(std::int64_t block) const {
    return (std::min(rows - block * kBlockRows, kBlockRows) + kQuadRows - 1) / kQuadRows;
  }
  [[nodiscard]] std::int64_t panel_offset(std::int64_t block, std::int64_t panel) const {
    return (panels() * (1 + block * (kBlockRows / kQuadRows + 1)) + panel * (quads_in(block) + 1)) * kLineBytes;
  }
  [[nodiscard]] std::int64_t size() const {
    return in_panels() ? panel_offset(blocks() - 1, panels()) : rows * row_bytes();
  }

  [[nodiscard]] std::int64_t code_offset(std::int64_t row, std::int64_t column) const {
    if (!in_panels()) return row * row_bytes() + column;
    return panel_offset(row / kBlockRows, column / kPanelColumns) + row % kBlockRows / kQuadRows * kLineBytes +
           column % kPanelColumns * kQuadRows + row % kQuadRows;
  }
  [[nodiscard]] std::int64_t scale_offset(std::int64_t row, std::int64_t column) const {
    return in_panels() ? 4 * column : (row + 1) * row_bytes() - 4;
  }

  [[nodiscard]] float element(const std::byte* data, std::int64_t row, std::int64_t column) const {
    float scale = 0;
    std::memcpy(&scale, data + scale_offset(row, column), sizeof scale);
    return scale * static_cast<float>(static_cast<std::int8_t>(data[code_offset(row, column)]));
  }
};

}  // namespace weightmap::schema
