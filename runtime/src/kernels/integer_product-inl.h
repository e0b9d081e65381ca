// A matrix product on 8-bit weights in panels, which it reads where they lie.
//
// The inputs are quantized as they come: each row's stretch that meets one block of weights gets 256 even steps from
// its lowest value to its highest, with 0 among them. So a result does not depend on the other rows.
#pragma once

#include "runtime/src/kernels/paired_tile-inl.h"
#include "runtime/src/kernels/product-inl.h"

namespace weightmap::kernels::HWY_NAMESPACE {

/// `count` is a multiple of the lanes. A value that is not finite makes the scale NaN.
template <typename Dot>
InputSteps quantize(const float* values, Index count, typename Dot::Code* codes) {
  Vector lowest = zeros();
  Vector highest = zeros();
  Vector poison = zeros();
  for (Index i = 0; i < count; i += kLanes) {
    const Vector x = load(values + i);
    lowest = hn::Min(lowest, x);
    highest = hn::Max(highest, x);
    poison = hn::Or(poison, hn::Sub(x, x));
  }
  const float low = hn::GetLane(hn::MinOfLanes(kTag, lowest)) * (1.0F / 255);
  const float scale = hn::GetLane(hn::MaxOfLanes(kTag, highest)) * (1.0F / 255) - low;
  if (!hn::AllTrue(kTag, hn::Eq(poison, zeros())) || scale < std::numeric_limits<float>::min()) {
    std::fill_n(codes, count, 0);
    return {sum_of(poison), 0};
  }
  const Vector factor = splat(1 / scale);
  const IntVector zero =
      hn::Add(hn::NearestInt(hn::Mul(splat(-low * 255), factor)), hn::Set(kIntTag, Dot::kLowestCode));
  const IntVector last = hn::Set(kIntTag, Dot::kLowestCode + 255);
  const IntVector first = hn::Set(kIntTag, Dot::kLowestCode);
  for (Index i = 0; i < count; i += kLanes) {
    const IntVector code = hn::Add(hn::NearestInt(hn::Mul(load(values + i), factor)), zero);
    Dot::store_codes(hn::Max(hn::Min(code, last), first), codes + i);
  }
  return {scale, static_cast<float>(hn::GetLane(zero))};
}

template <typename Dot>
class IntegerProduct {
 public:
  IntegerProduct(const Product& product, const QuantizedPlace& place, Range columns, float* workspace)
      : product_(product), place_(place), columns_(columns), codes_(reinterpret_cast<typename Dot::Code*>(workspace)) {}

  void run(Range rows) {
    const Index tile = kPaired ? kPairedTileRows : Dot::kRows;
    const Index band = even_part(rows.size(), kMostRows, rows.size() > kMostRows ? tile : 1);
    GridWalker input_rows(product_.input_rows, rows.begin);
    GridWalker output_rows(product_.output_rows, rows.begin);
    Epilogue epilogue = product_.epilogue;
    if (product_.accumulate) epilogue.bias = nullptr;
    const Index first_block = place_.row / kBlock;
    for (Index left = rows.size(); left > 0; left -= count_) {
      count_ = std::min(band, left);
      input_rows.take(count_, input_offsets_);
      output_rows.take(count_, output_offsets_);
      for (Index block = first_block; block * kBlock < place_.row + product_.depth(); ++block) {
        quantize_band(block);
        multiply_block(block, product_.accumulate || block > first_block);
      }
      for (Index row = 0; row < count_ && !epilogue.is_empty(); ++row) {
        finish_row(epilogue, product_.output, product_.output, output_offsets_[row], columns_);
      }
    }
  }

 private:
  static constexpr Index kBlock = Quantized::kBlockRows;
  static constexpr bool kPaired = kHasPairedTiles<Dot>;
  static constexpr Index kMostRows = kPaired ? kMostPairedRows : 60;
  static_assert(kMostRows * kBlock * sizeof(typename Dot::Code) <= kProductWorkspaceSize * sizeof(float));

  /// The block's rows of weights that are no part of the product meet zeros.
  void quantize_band(Index block) {
    const Index first = block * kBlock - place_.row;
    const Range terms{std::max<Index>(first, 0), std::min(first + kBlock, product_.depth())};
    const Index count = round_up(place_.layout.quads_in(block) * Quantized::kQuadRows, kLanes);
    Run runs[kBlock];
    const std::span listed(runs, list_runs(product_, {.terms = terms}, runs));
    const bool in_place = listed.size() == 1 && terms.size() == count;
    float gathered[kBlock];
    if (!in_place) std::fill_n(gathered, count, 0.0F);
    for (Index row = 0; row < count_; ++row) {
      const float* const input = product_.input + input_offsets_[row];
      float* next = gathered + (terms.begin - first);
      for (std::size_t i = 0; !in_place && i < listed.size(); ++i) {
        next = std::copy(input + listed[i].begin, input + listed[i].end, next);
      }
      steps_[row] = quantize<Dot>(in_place ? input + runs[0].begin : gathered, count, codes_ + row * kBlock);
    }
  }

  void multiply_block(Index block, bool resume) const {
    constexpr Index kWidth = Quantized::kPanelColumns;
    constexpr auto kHeights = std::make_integer_sequence<int, Dot::kRows>();
    IntegerTiles tiles{.codes = codes_,
                       .steps = steps_,
                       .output_offsets = output_offsets_,
                       .output = product_.output,
                       .quads = place_.layout.quads_in(block),
                       .columns = columns_,
                       .resume = resume};
    const Index end = divide_up(place_.column + columns_.end, kWidth);
    Index panel = (place_.column + columns_.begin) / kWidth;
    const auto go_to_panel = [&] {
      tiles.panels = place_.data + place_.layout.panel_offset(block, panel);
      tiles.scales = place_.column_scales() + panel * kWidth;
      tiles.column = panel * kWidth - place_.column;
    };
    if constexpr (kPaired) {
      if (count_ >= kFewestPairedRows) {
        for (PairedTiles<Dot> paired(tiles, count_); panel < end; ++panel) {
          go_to_panel();
          paired.multiply();
        }
      }
    }
    while (panel < end) {
      go_to_panel();
      if (panel + Dot::kPanels <= end) {
        multiply_integer_panels<Dot, Dot::kPanels>(tiles, count_, kHeights);
        panel += Dot::kPanels;
      } else {
        multiply_integer_panels<Dot, 1>(tiles, count_, kHeights);
        ++panel;
      }
    }
  }

  const Product& product_;
  QuantizedPlace place_;
  Range columns_;
  typename Dot::Code* codes_;
  Index count_ = 0;  // Of the band's rows.
  Index input_offsets_[kMostRows] = {};
  Index output_offsets_[kMostRows] = {};
  InputSteps steps_[kMostRows] = {};
};

/// Weights of 8 bits that do not lie as the integer product needs them are widened, as those of 16 bits are.
template <typename Dot>
void any_product(const Product& whole, Range rows, Range columns, float* workspace) {
  if (whole.weights.encoding == Encoding::int8) {
    const QuantizedPlace place(whole.weights);
    if (place.follows_panels(whole.weights, whole.columns)) {
      return IntegerProduct<Dot>(whole, place, columns, workspace).run(rows);
    }
  }
  product(whole, rows, columns, workspace);
}

}  // namespace weightmap::kernels::HWY_NAMESPACE
