// Random matrices of `qint8`, laid out by docs/format.md alone.
#pragma once

#include <cstring>
#include <random>
#include <string>
#include <vector>

#include "schema/quantized.h"

namespace weightmap::test {

struct RandomQuantized {
  schema::QuantizedLayout layout;
  std::string bytes;
  std::vector<float> values;  ///< Row-major, and between -`largest` and `largest`.

  RandomQuantized(bool in_panels, std::int64_t rows, std::int64_t columns, float largest = 1)
      : layout{in_panels ? schema::Layout::scaled_panels : schema::Layout::scaled_rows, rows, columns} {
    std::mt19937 random(7);
    std::vector<int> codes(rows * columns);
    for (int& code : codes) code = static_cast<int>(random() % 255) - 127;
    const auto code = [&](std::int64_t row, std::int64_t column) {
      return row < rows && column < columns ? codes[row * columns + column] : 0;
    };
    const auto scale = [&](std::int64_t channel) { return largest / static_cast<float>(127 + 31 * (channel % 5)); };
    const auto add_float = [&](float value) { bytes.append(reinterpret_cast<const char*>(&value), sizeof value); };
    for (std::int64_t i = 0; i < rows * columns; ++i) {
      values.push_back(static_cast<float>(codes[i]) * scale(in_panels ? i % columns : i / columns));
    }
    for (std::int64_t row = 0; row < rows && !in_panels; ++row) {
      for (std::int64_t column = 0; column < columns || column % 4 != 0; ++column)
        bytes += static_cast<char>(code(row, column));
      add_float(scale(row));
    }
    if (!in_panels) return;
    for (std::int64_t column = 0; column < columns || column % 16 != 0; ++column) add_float(scale(column));
    for (std::int64_t block = 0; block < rows; block += 256) {
      for (std::int64_t panel = 0; panel < columns; panel += 16) {
        float sums[16] = {};
        for (std::int64_t quad = block; quad < std::min(block + 256, rows); quad += 4) {
          for (int i = 0; i < 64; ++i) {
            bytes += static_cast<char>(code(quad + i % 4, panel + i / 4));
            sums[i / 4] += static_cast<float>(code(quad + i % 4, panel + i / 4));
          }
        }
        for (const float sum : sums) add_float(sum);
      }
    }
  }
};

}  // namespace weightmap::test
