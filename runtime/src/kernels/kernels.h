// The SIMD kernels, as one table of functions per instruction set.
//
// A kernel runs on the calling thread, never throws or allocates, and touches no byte outside the arrays that
// it is given, since a weight may end where the mapping does. Sizes and strides count elements.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>

#include "runtime/src/kernels/encodings.h"
#include "schema/quantized.h"

namespace weightmap::schema {
enum class UnaryFunction : std::uint8_t;
enum class BinaryFunction : std::uint8_t;
}  // namespace weightmap::schema

namespace weightmap::kernels {

using Index = std::int64_t;

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// Floats of workspace, aligned to 64 bytes, that a kernel may use. Only what it touches takes memory.
inline constexpr Index kWorkspaceSize = Index{1} << 20;
/// `Kernels::product` uses no more than this of it.
inline constexpr Index kProductWorkspaceSize = Index{64} << 10;

/// Splitting a product's columns at multiples of this wastes no lanes on any target.
inline constexpr Index kColumnGrain = 64;

struct Range {
  Index begin = 0;
  Index end = 0;

  [[nodiscard]] Index size() const { return end - begin; }
};

/// See `UnaryFunction` in schema/graph.fbs. The default is the identity.
struct Activation {
  schema::UnaryFunction function{};
  float alpha = 0;
  float beta = 0;
  float gamma = 0;
};

/// What happens to a sum before it leaves the cache, in this order. Null pointers are skipped.
struct Epilogue {
  const float* bias = nullptr;
  const float* scale = nullptr;  ///< Comes with `shift`.
  const float* shift = nullptr;
  const float* residual = nullptr;  ///< Laid out like the output.
  float lowest = -kInfinity;
  float highest = kInfinity;
  Activation activation;

  [[nodiscard]] bool is_empty() const {
    return bias == nullptr && scale == nullptr && residual == nullptr && lowest == -kInfinity && highest == kInfinity &&
           activation.function == Activation{}.function;
  }

  /// The same for an output that starts at `column`.
  [[nodiscard]] Epilogue advanced(Index column) const {
    Epilogue rest = *this;
    for (const float** array : {&rest.bias, &rest.scale, &rest.shift, &rest.residual}) {
      if (*array != nullptr) *array += column;
    }
    return rest;
  }
};

/// Numbers the points of a grid in row-major order, and gives each an offset.
struct Grid {
  std::array<Index, 4> lengths{1, 1, 1, 1};
  std::array<Index, 4> strides{};

  static Grid line(Index length, Index stride) { return {{1, 1, 1, length}, {0, 0, 0, stride}}; }
  [[nodiscard]] Index size() const { return lengths[0] * lengths[1] * lengths[2] * lengths[3]; }
};

/// What stands for the data of `Encoding::int8`: a tensor's elements from position `first` on, in row-major order.
struct QuantizedMatrix {
  const std::byte* data = nullptr;
  schema::QuantizedLayout layout;
  Index first = 0;
};

/// A matrix of weights, read where it lies.
struct Weights {
  const void* data = nullptr;
  Encoding encoding = Encoding::f32;
  Index row_stride = 0;
  Index column_stride = 1;
  Index skipped = 0;  ///< Elements of a `QuantizedMatrix`, which has no address for each.

  [[nodiscard]] Weights advanced(Index elements) const {
    if (encoding == Encoding::int8) return {data, encoding, row_stride, column_stride, skipped + elements};
    return {static_cast<const std::byte*>(data) + elements * traits_of(encoding).element_bytes, encoding, row_stride,
            column_stride};
  }
};

/// output = epilogue(input x weights). Row m of the input starts at point m of `input_rows` and consists of
/// `run_length` consecutive values at each point of `runs`, so a convolution's patches are never copied.
struct Product {
  const float* input = nullptr;
  Grid input_rows;
  Grid runs;
  Index run_length = 0;
  Weights weights;
  Index columns = 0;
  float* output = nullptr;
  Grid output_rows;
  Epilogue epilogue;
  bool accumulate = false;      ///< Starts from the output's values instead of the bias.
  bool finite_weights = false;  ///< So those that meet only zeros may be skipped.
  bool bottom_up = false;       ///< A hint to read the weights last row first.
  bool continues = false;       ///< A hint that the columns after the given ones are computed next.

  [[nodiscard]] Index depth() const { return runs.size() * run_length; }
};

/// One spatial axis of a sliding window.
struct WindowAxis {
  Index input = 1;
  Index output = 1;
  Index size = 1;
  Index stride = 1;
  Index dilation = 1;
  Index before = 0;
};

/// Some of the channels of an input, as [batch, depth, height, width, channels].
struct ChannelSource {
  const float* data = nullptr;
  Index channels = 0;
  Index example_stride = 0;
};

/// A convolution of width 3, or of 5 by 5, without stride along that. Winograd's F(4, 3) gives 4 outputs of 3 taps with
/// 6 products in place of 12, and a square of 16 with 36 in place of 144. F(2, 5) gives a square of 4 with 36 in place
/// of 100. A tile's cells lie as far apart as the taps do. The weights are transformed as they are read.
struct WinogradConvolution {
  std::span<const ChannelSource> sources;  ///< The input is these, joined.
  std::array<WindowAxis, 3> axes;
  Index channels = 0;
  Weights weights;
  Index filters = 0;
  float* output = nullptr;
  Epilogue epilogue;

  [[nodiscard]] Index tile_width() const { return 7 - axes[2].size; }
  [[nodiscard]] Index tile_height() const {
    const WindowAxis& height = axes[1];
    return height.size == axes[2].size && height.stride == 1 && height.output > 2 * height.dilation ? tile_width() : 1;
  }
  [[nodiscard]] Index tiles_across() const { return tiles_along(axes[2], tile_width()); }
  [[nodiscard]] Index tiles_down() const { return tiles_along(axes[1], tile_height()); }

  /// As many tiles as the dilation interleave, and together cover a stretch without gaps.
  static Index tiles_along(const WindowAxis& axis, Index side) {
    const Index stretch = side * axis.dilation;
    return axis.output / stretch * axis.dilation + std::min(axis.output % stretch, axis.dilation);
  }
};

/// A window over [batch, depth, height, width, channels] that treats each channel alone.
/// Kernels take a range of output lines, numbered through batch, depth and height.
struct ChannelWindow {
  const float* input = nullptr;
  float* output = nullptr;
  std::array<WindowAxis, 3> axes;
  Index channels = 0;
  /// The channels in a cell of the output and in a tap of the weights. The input may hold only some of them.
  Index all_channels = channels;
};

/// An operand of `rows` x `columns` values. A `step` of 0 repeats one value along the row.
struct Operand {
  const float* data = nullptr;
  Index row_stride = 0;
  Index step = 1;
};

/// A weighted sum of 1, 2 or 4 cells.
struct Blend {
  std::array<Index, 4> cells{};
  std::array<float, 4> weights{};
  int count = 0;

  void add(Index cell, float weight) {
    cells[count] = cell;
    weights[count++] = weight;
  }
};

struct Kernels {
  const char* name;
  void (*product)(const Product& product, Range rows, Range columns, float* workspace);
  /// Tiles are numbered through batch, depth, height and width.
  void (*winograd)(const WinogradConvolution& convolution, Range tiles, Range filters, float* workspace);
  void (*depthwise)(const ChannelWindow& window, const float* weights, const Epilogue& epilogue, Range lines);
  void (*max_pool)(const ChannelWindow& window, Range lines);
  void (*average_pool)(const ChannelWindow& window, Range lines);
  // In the kernels below, the output may be the same array as an input.
  void (*unary)(const Activation& activation, const float* input, float* output, Index count);
  void (*binary)(schema::BinaryFunction function, Operand a, Operand b, float* output, Index rows, Index columns);
  /// Moves bits, so `a` and `b` may hold ints.
  void (*select)(Operand condition, Operand a, Operand b, float* output, Index rows, Index columns);
  /// The rows of the output lie `output_stride` apart. It takes no residual.
  void (*finish_columns)(const Epilogue& epilogue, const float* input, float* output, Index output_stride, Index rows,
                         Index columns);
  void (*finish_rows)(const Epilogue& epilogue, const float* input, float* output, Index rows, Index columns);
  void (*softmax)(bool logarithm, const float* input, float* output, Index rows, Index columns);
  void (*standardize)(bool center, float epsilon, const float* input, float* output, Index rows, Index columns);
  /// `rows` and `columns` are the input's, which the output must not overlap. Moves bits, as `select` does.
  void (*transpose)(const float* input, Index input_stride, float* output, Index output_stride, Index rows,
                    Index columns);
  /// For each row, writes the weighted sum of the cells that `blend` names. A cell is `columns` values.
  void (*blend)(const Blend& blend, const float* input, Index input_stride, float* output, Index output_stride,
                Index rows, Index columns);
  void (*widen)(Weights input, float* output, Index count);
  /// Adds up a few rows, in order.
  void (*sum_rows)(const float* input, Index row_stride, float* output, Index rows, Index columns);
  double (*sum_of_row)(const float* input, Index columns);
  /// The largest or the smallest value, or NaN if there is one.
  float (*extreme_of_row)(bool maximum, const float* input, Index columns);
};

/// The tables that this CPU can run, fastest first.
std::span<const Kernels* const> supported_kernels();

}  // namespace weightmap::kernels
