// A convolution by Winograd's method: a band of tiles, a chunk of terms and a panel of filters at a time.
//
// Within a tile, the rounding errors follow the largest output. Beside a raster's mark for no data, such as -9999, 1e20
// or NaN, they swamp the outputs whose windows do not hold it, so those are computed again directly. They are told by
// the outputs rather than the inputs: only there do the channels count by their weights, and the activation has not yet
// made zeros of half the values. A mark that meets only a masked kernel's zeros cancels out of every output and leaves
// its errors behind, so the sums at a few points are looked at too.
#pragma once

#include "runtime/src/kernels/direct_cells-inl.h"
#include "runtime/src/kernels/winograd_transforms-inl.h"

namespace weightmap::kernels::HWY_NAMESPACE {

inline constexpr Index kWinogradPanel = 2 * kLanes;

/// The matrix products at all points, for a few tiles and one panel.
struct PointProducts {
  const float* inputs = nullptr;  ///< [tile, point, term]
  const float* panel = nullptr;
  float* sums = nullptr;  ///< [tile, point, filter]
  Index points = 0;
  Index terms = 0;
  Index padded_terms = 0;  ///< From one point's inputs to the next's.
  Index point_stride = 0;  ///< In the panel, as is the next.
  Index term_stride = 0;
  bool resume = false;
  Prefetcher prefetcher;

  [[nodiscard]] Index tile_stride() const { return points * padded_terms; }
};

template <int kRows, int kVectors>
void multiply_points(PointProducts& products, Index first_tile) {
  const Index sums_stride = products.points * kWinogradPanel;
  const Index stride = products.term_stride;
  const float* inputs[kRows];
  WEIGHTMAP_UNROLL
  for (int row = 0; row < kRows; ++row) inputs[row] = products.inputs + (first_tile + row) * products.tile_stride();
  for (Index point = 0; point < products.points; ++point) {
    float* const output = products.sums + first_tile * sums_stride + point * kWinogradPanel;
    Vector sums[kRows][kVectors];
    const auto for_each = [&](const auto& body) WEIGHTMAP_INLINE_LAMBDA {
      WEIGHTMAP_UNROLL
      for (int i = 0; i < kRows * kVectors; ++i) {
        body(sums[i / kVectors][i % kVectors], output + i / kVectors * sums_stride + i % kVectors * kLanes);
      }
    };
    for_each([](Vector& sum, float*) WEIGHTMAP_INLINE_LAMBDA { sum = zeros(); });
    const float* panel = products.panel + point * products.point_stride;
    std::uintptr_t upcoming = products.prefetcher.position;
    for (Index k = point * products.padded_terms, end = k + products.terms; k < end; k += 4) {
      asm("" : "+r"(k));  // Or the compiler keeps several offsets, and runs out of registers.
      products.prefetcher.step(upcoming);
      WEIGHTMAP_UNROLL
      for (int i = 0; i < 4; ++i, panel += stride) {
        Vector weights[kVectors];
        WEIGHTMAP_UNROLL
        for (int v = 0; v < kVectors; ++v) weights[v] = load(panel + v * kLanes);
        add_outer_product(sums, inputs, k + i, weights);
      }
    }
    products.prefetcher.position = upcoming;
    if (products.resume) {
      for_each([](Vector& sum, float* place) WEIGHTMAP_INLINE_LAMBDA { sum = hn::Add(sum, load(place)); });
    }
    for_each([](Vector& sum, float* place) WEIGHTMAP_INLINE_LAMBDA { store(sum, place); });
  }
}

inline void multiply_points(PointProducts& products, Index tiles, Index filters) {
  static constexpr void (*kKernels[2][6])(PointProducts&, Index) = {
      {multiply_points<1, 1>, multiply_points<2, 1>, multiply_points<3, 1>, multiply_points<4, 1>,
       multiply_points<5, 1>, multiply_points<6, 1>},
      {multiply_points<1, 2>, multiply_points<2, 2>, multiply_points<3, 2>, multiply_points<4, 2>,
       multiply_points<5, 2>, multiply_points<6, 2>}};
  for (Index groups = divide_up<Index>(tiles, 6), done = 0; groups > 0; --groups) {
    const Index rows = divide_up(tiles - done, groups);
    kKernels[filters > kLanes ? 1 : 0][rows - 1](products, done);
    done += rows;
  }
}

/// For a kernel of width `kSize`. A tile is a square with `kSquare`, and otherwise a line. The kernel's taps along the
/// remaining axes count as further channels, which makes the terms.
template <int kSize, bool kSquare>
class WinogradRun {
 public:
  WinogradRun(const WinogradConvolution& convolution, Index tiles, Range filters, float* workspace)
      : convolution_(convolution),
        filters_(filters),
        depth_(convolution.axes[0].size * (kSquare ? 1 : convolution.axes[1].size) * convolution.channels),
        has_few_tiles_(tiles <= 18),
        chunk_(even_part(depth_, depth_ * filters.size() * kPoints > kKeptSize ? kMostTerms / 2 : kMostTerms, 4)),
        panels_(divide_up(filters.size(), kWinogradPanel)),
        panel_size_(chunk_ * kPoints * kWinogradPanel + 16 * std::max<Index>(chunk_, kPoints)),
        keeps_panels_(divide_up(depth_, chunk_) * panels_ * panel_size_ <= kKeptSize),
        panels_start_(workspace),
        sizes_(workspace + (keeps_panels_ ? divide_up(depth_, chunk_) * panels_ : 1) * panel_size_) {}

  void run(Range tiles) {
    // Enough tiles to pay for transforming the weights, if that is done for each band.
    const Index most =
        keeps_panels_ ? Index{12} : std::min(kMostTiles, kSumsSize / (kPoints * panels_ * kWinogradPanel));
    const Index band = even_part(tiles.size(), most, tiles.size() > most ? 6 : 1);
    inputs_ = sizes_ + band * kSizesPerTile;
    sums_ = inputs_ + band * kPoints * padded(chunk_);
    for (Index first = tiles.begin; first < tiles.end; first += band) {
      count_ = std::min(band, tiles.end - first);
      for (Index i = 0; i < count_; ++i) places_[i] = place_of(first + i);
      run_band(first == tiles.begin);
      mend_swamped_cells();
    }
  }

 private:
  static constexpr int kWidth = 7 - kSize;
  static constexpr int kHeight = kSquare ? kWidth : 1;
  static constexpr int kCells = kWidth * kHeight;
  static constexpr int kPoints = kSquare ? 36 : 6;
  static constexpr int kTaps = kSquare ? kSize * kSize : kSize;
  static constexpr Index kSizesPerTile = (kCells + 1) * kLanes;
  static constexpr Index kMostTerms = kSquare ? 64 : 256;
  static constexpr Index kMostTiles = 60;
  static constexpr Index kKeptSize = Index{160} << 10;
  static constexpr Index kSumsSize = Index{384} << 10;
  static_assert(kKeptSize + kMostTiles * (kSizesPerTile + kPoints * (kMostTerms + 16)) + kSumsSize +
                    kDirectWorkspaceSize <=
                kWorkspaceSize);

  struct Place {
    Index example, plane, y, x;
    Index cell;           ///< The first of the output.
    Index height, width;  ///< Of the part that lies inside the output.
  };

  /// The spare line keeps the points from falling into the same few sets of the cache.
  static Index padded(Index terms) { return round_up(terms, kLanes) + (terms % 64 == 0 ? 16 : 0); }

  [[nodiscard]] Place place_of(Index tile) const {
    const auto& [depth, height, width] = convolution_.axes;
    const Index line = tile / convolution_.tiles_across();
    const Index plane = line / convolution_.tiles_down();
    const auto first_cell = [](Index i, const WindowAxis& axis, Index side) {
      return i / axis.dilation * side * axis.dilation + i % axis.dilation;
    };
    const Index x = first_cell(tile % convolution_.tiles_across(), width, kWidth);
    const Index y = first_cell(line % convolution_.tiles_down(), height, kHeight);
    return {.example = plane / depth.output,
            .plane = plane % depth.output,
            .y = y,
            .x = x,
            .cell = (plane * height.output + y) * width.output + x,
            .height = std::min<Index>(kHeight, divide_up(height.output - y, height.dilation)),
            .width = std::min<Index>(kWidth, divide_up(width.output - x, width.dilation))};
  }

  void run_band(bool is_first) {
    std::fill_n(sizes_, count_ * kSizesPerTile, 0.0F);
    float* panel = panels_start_;
    for (Index term = 0; term < depth_; term += chunk_) {
      const Range terms{term, std::min(term + chunk_, depth_)};
      PointProducts products{.inputs = inputs_,
                             .points = kPoints,
                             .terms = round_up<Index>(terms.size(), 4),
                             .padded_terms = padded(chunk_),
                             // The spare line spreads them over the sets of the cache.
                             .point_stride = has_few_tiles_ ? kWinogradPanel : chunk_ * kWinogradPanel + 16,
                             .term_stride = has_few_tiles_ ? kPoints * kWinogradPanel + 16 : kWinogradPanel,
                             .resume = term > 0,
                             .prefetcher = Prefetcher::idle(inputs_)};
      for (Index i = 0; i < count_; ++i)
        transform_inputs(places_[i], terms, products, inputs_ + i * products.tile_stride());
      for (Index position = 0; position < panels_; ++position, panel += keeps_panels_ ? panel_size_ : 0) {
        const Index first = filters_.begin + position * kWinogradPanel;
        const Range filters{first, std::min(first + kWinogradPanel, filters_.end)};
        if (is_first || !keeps_panels_) transform_filters(terms, filters, products, panel);
        if (is_first && terms.end < depth_ && convolution_.weights.encoding != Encoding::int8)
          products.prefetcher = prefetcher_for(terms.end, position);
        products.panel = panel;
        products.sums = sums_ + (chunk_ < depth_ ? position * count_ * kPoints * kWinogradPanel : 0);
        multiply_points(products, count_, filters.size());
        for (Index i = 0; terms.end == depth_ && i < count_; ++i) {
          transform_outputs(i, filters, products.sums + i * kPoints * kWinogradPanel);
        }
      }
    }
  }

  /// The row of weights of a term's first tap. Its other taps follow, `channels` rows apart.
  [[nodiscard]] Index first_row_of(Index term) const {
    const Index channels = convolution_.channels;
    return term / channels * kTaps * channels + term % channels;
  }

  /// Each panel asks for its share of the next chunk's rows, at every tap.
  [[nodiscard]] Prefetcher prefetcher_for(Index next_term, Index position) const {
    const Weights& weights = convolution_.weights;
    const Index row_bytes = weights.row_stride * traits_of(weights.encoding).element_bytes;
    const Index rows = divide_up(chunk_, panels_);
    const Index term = std::min(next_term + position * rows, depth_ - 1);
    return Prefetcher::over(weights.advanced(first_row_of(term) * weights.row_stride).data, kTaps, rows * row_bytes,
                            convolution_.channels * row_bytes, divide_up<Index>(count_, 6) * kPoints * chunk_ / 4);
  }

  /// `read(row, column, lanes)` gives weights.
  template <typename Read>
  HWY_INLINE void transform_rows(Range terms, Range filters, const PointProducts& products, float* panel,
                                 const Read& read) const {
    const Index channels = convolution_.channels;
    const Index point_stride = products.point_stride;
    const Index first_lanes = std::min(filters.size(), kLanes);
    const bool whole = filters.size() == kWinogradPanel;
    for (Index term = terms.begin, tap_end = term, row = 0; term < terms.end;
         ++term, ++row, panel += products.term_stride) {
      if (term == tap_end) {
        row = first_row_of(term);
        tap_end = round_up(term + 1, channels);
      }
      // Taps that lie a power of two apart evict each other, so each line is read in one go.
      Vector taps[2][kTaps];
      if (HWY_LIKELY(whole)) {
        WEIGHTMAP_UNROLL
        for (int i = 0; i < 2 * kTaps; ++i)
          taps[i % 2][i / 2] = read(row + i / 2 * channels, filters.begin + i % 2 * kLanes, kLanes);
      } else {
        for (int i = 0; i < (filters.size() > kLanes ? 2 : 1) * kTaps; ++i) {
          taps[i / kTaps][i % kTaps] = read(row + i % kTaps * channels, filters.begin + i / kTaps * kLanes,
                                            i < kTaps ? first_lanes : filters.size() - kLanes);
        }
      }
      for (int v = 0; v * kLanes < filters.size(); ++v) {
        transform_tile<FilterTransform<kSize>, kSquare>(
            [&](int y, int x) WEIGHTMAP_INLINE_LAMBDA { return taps[v][kSize * y + x]; },
            [&](int y, int x, Vector value)
                WEIGHTMAP_INLINE_LAMBDA { store(value, panel + (6 * y + x) * point_stride + v * kLanes); });
      }
    }
    for (Index i = 0; i < (products.terms - terms.size()) * kPoints; ++i) {
      std::fill_n(panel + i / kPoints * products.term_stride + i % kPoints * point_stride, kWinogradPanel, 0.0F);
    }
  }

  HWY_NOINLINE void transform_filters(Range terms, Range filters, const PointProducts& products, float* panel) const {
    const Weights weights = convolution_.weights;
    with_elements(weights, [&](const auto* first) WEIGHTMAP_INLINE_LAMBDA {
      transform_rows(terms, filters, products, panel,
                     [&](Index row, Index column, Index lanes) WEIGHTMAP_INLINE_LAMBDA {
                       return load_first(first + row * weights.row_stride + column, lanes);
                     });
    });
    if (weights.encoding != Encoding::int8) return;
    const QuantizedPlace place(weights);
    const bool aligned =
        place.follows_panels(weights, convolution_.filters) && (place.column + filters.begin) % kLanes == 0;
    transform_rows(terms, filters, products, panel, [&](Index row, Index column, Index lanes) WEIGHTMAP_INLINE_LAMBDA {
      if (HWY_LIKELY(aligned && lanes == kLanes)) return place.load_from_panel(place.row + row, place.column + column);
      float values[kLanes] = {};
      widen(weights.advanced(row * weights.row_stride + column), values, lanes);
      return load(values);
    });
  }

  HWY_NOINLINE void transform_inputs(const Place& place, Range terms, const PointProducts& products,
                                     float* points) const {
    static constexpr float kPadding[kMostTerms] = {};
    const Index point_stride = products.padded_terms;
    const auto& axes = convolution_.axes;
    const Index left = place.x - axes[2].before;
    const auto within = [](Index position, const WindowAxis& axis) { return position >= 0 && position < axis.input; };
    for_each_stretch(
        convolution_, terms,
        [&](Index tap, const ChannelSource& source, Index channel, Index term, Index count) WEIGHTMAP_INLINE_LAMBDA {
          const Index plane =
              place.plane * axes[0].stride - axes[0].before + (kSquare ? tap : tap / axes[1].size) * axes[0].dilation;
          const Index top =
              place.y * axes[1].stride - axes[1].before + (kSquare ? 0 : tap % axes[1].size * axes[1].dilation);
          const float* cells[kPoints];
          for (int y = 0; y < kPoints / 6; ++y) {
            const Index row = top + y * axes[1].dilation;
            const bool inside = within(plane, axes[0]) && within(row, axes[1]);
            const Index line = inside ? (plane * axes[1].input + row) * axes[2].input : 0;
            const float* const start =
                source.data + place.example * source.example_stride + line * source.channels + channel;
            WEIGHTMAP_UNROLL
            for (int x = 0; x < 6; ++x) {
              const Index column = left + x * axes[2].dilation;
              cells[6 * y + x] = inside && within(column, axes[2]) ? start + column * source.channels : kPadding;
            }
          }
          for_vectors(count, [&](Index start, Index lanes) WEIGHTMAP_INLINE_LAMBDA {
            float* const target = points + (term - terms.begin) + start;
            transform_tile<InputTransform, kSquare>(
                [&](int y, int x) WEIGHTMAP_INLINE_LAMBDA { return load_first(cells[6 * y + x] + start, lanes); },
                [&](int y, int x, Vector value)
                    WEIGHTMAP_INLINE_LAMBDA { store_first(value, target + (6 * y + x) * point_stride, lanes); });
          });
        });
    for (Index point = 0; point < kPoints && terms.size() < products.terms; ++point) {
      std::fill(points + point * point_stride + terms.size(), points + point * point_stride + products.terms, 0.0F);
    }
  }

  /// The magnitudes at a near and a far point of the tile's middle and of each edge. Between them they hold every input
  /// but the corners, which need no cancelling.
  HWY_INLINE static Vector size_of_sums(const float* sums) {
    const auto at = [&](int y, int x)
                        WEIGHTMAP_INLINE_LAMBDA { return hn::Abs(load(sums + (6 * y + x) * kWinogradPanel)); };
    const auto around = [&](int i) WEIGHTMAP_INLINE_LAMBDA {
      if constexpr (!kSquare) return at(0, i);
      return hn::Add(at(i, i), hn::Add(hn::Add(at(0, i), at(5, i)), hn::Add(at(i, 0), at(i, 5))));
    };
    return hn::Add(around(1), around(4));
  }

  /// Also adds to the tile's `sizes_`.
  HWY_NOINLINE void transform_outputs(Index tile, Range filters, const float* sums) const {
    const Place& place = places_[tile];
    const Epilogue epilogue = convolution_.epilogue;
    float* const output = convolution_.output;
    float* const sizes = sizes_ + tile * kSizesPerTile;
    const auto& axes = convolution_.axes;
    const Index cell_stride = axes[2].dilation * convolution_.filters;
    const Index line_stride = axes[1].dilation * axes[2].output * convolution_.filters;
    const Index height = place.height;
    const Index width = place.width;
    const Index origin = place.cell * convolution_.filters + filters.begin;
    for_vectors(filters.size(), [&](Index start, Index lanes) WEIGHTMAP_INLINE_LAMBDA {
      const Vector bias = bias_of(epilogue, filters.begin + start, lanes);
      const Finisher finisher(epilogue, filters.begin + start, lanes);
      store(hn::Add(load(sizes + kCells * kLanes), size_of_sums(sums + start)), sizes + kCells * kLanes);
      transform_tile<OutputTransform<kWidth>, kSquare>(
          [&](int y, int x) WEIGHTMAP_INLINE_LAMBDA { return load(sums + (6 * y + x) * kWinogradPanel + start); },
          [&](int y, int x, Vector value) WEIGHTMAP_INLINE_LAMBDA {
            value = hn::Add(value, bias);
            float* const size = sizes + (kWidth * y + x) * kLanes;
            store(hn::Add(load(size), hn::Abs(value)), size);
            if (HWY_LIKELY(y < height && x < width))
              finisher.store(value, output, origin + y * line_stride + x * cell_stride + start);
          });
    });
    if (epilogue.activation.function == schema::UnaryFunction::identity) return;
    Index offsets[kCells];
    for (Index i = 0; i < height * width; ++i) offsets[i] = origin + i / width * line_stride + i % width * cell_stride;
    activate(epilogue, output, std::span(offsets, height * width), filters.size());
  }

  /// Those that in every filter are far smaller than their tile or its sums, and all of a tile with any not finite.
  void mend_swamped_cells() const {
    // Below an eighth of the mean, a cell's error could pass about 1e-5 of its size.
    constexpr float kSmallestShare = 1.0F / 8 / kCells;
    // Where nothing cancels, `size_of_sums` is about 48 times a cell's size, or 6 in a line.
    constexpr float kTotalPerSums = static_cast<float>(kCells) / (kSquare ? 48 : 6);
    const auto& axes = convolution_.axes;
    Index swamped[kMostTiles * kCells];
    std::size_t count = 0;
    for (Index tile = 0; tile < count_; ++tile) {
      const float* const sizes = sizes_ + tile * kSizesPerTile;
      Vector total = zeros();
      WEIGHTMAP_UNROLL
      for (int i = 0; i < kCells; ++i) total = hn::Add(total, load(sizes + i * kLanes));
      const bool finite = hn::AllTrue(kTag, hn::Lt(total, splat(kInfinity)));
      const Vector scale = hn::Max(total, hn::Mul(load(sizes + kCells * kLanes), splat(kTotalPerSums)));
      const Vector least = hn::Mul(hn::MaxOfLanes(kTag, scale), splat(kSmallestShare));
      const Place& place = places_[tile];
      for (int i = 0; i < kCells; ++i) {
        if (HWY_LIKELY(finite && !hn::AllTrue(kTag, hn::Lt(load(sizes + i * kLanes), least)))) continue;
        const Index y = i / kWidth;
        const Index x = i % kWidth;
        if (y >= place.height || x >= place.width) continue;
        swamped[count++] = place.cell + y * axes[1].dilation * axes[2].output + x * axes[2].dilation;
      }
    }
    if (count > 0) compute_directly(convolution_, {swamped, count}, filters_, inputs_);
  }

  const WinogradConvolution& convolution_;
  Range filters_;
  Index depth_;
  bool has_few_tiles_;  // Then writing the panel costs more than reading it, and it is laid out for that.
  Index chunk_;
  Index panels_;
  Index panel_size_;
  bool keeps_panels_;  // All the transformed weights fit in the cache, so later bands use them again.
  float* panels_start_;
  float* sizes_;  // [tile, cell, lane]: magnitudes, summed over vectors of filters. A tile's last is `size_of_sums`.
  float* inputs_ = nullptr;
  float* sums_ = nullptr;
  Index count_ = 0;  // Of the band's tiles.
  Place places_[kMostTiles] = {};
};

inline void winograd(const WinogradConvolution& convolution, Range tiles, Range filters, float* workspace) {
  const Index width = even_part(filters.size(), kMostDirectColumns, kWinogradPanel);
  for (Index first = filters.begin; first < filters.end; first += width) {
    const Range some{first, std::min(first + width, filters.end)};
    if (convolution.axes[2].size == 5) {
      WinogradRun<5, true>(convolution, tiles.size(), some, workspace).run(tiles);
    } else if (convolution.tile_height() > 1) {
      WinogradRun<3, true>(convolution, tiles.size(), some, workspace).run(tiles);
    } else {
      WinogradRun<3, false>(convolution, tiles.size(), some, workspace).run(tiles);
    }
  }
}

}  // namespace weightmap::kernels::HWY_NAMESPACE
