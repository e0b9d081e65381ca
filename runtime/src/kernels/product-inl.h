// Matrix products on weights as they are stored, cut into blocks that suit the caches.
#pragma once

#include "runtime/src/kernels/narrow_product-inl.h"
#include "runtime/src/kernels/product_block-inl.h"
#include "runtime/src/kernels/thin_product-inl.h"
#include "runtime/src/kernels/transposed_product-inl.h"

namespace weightmap::kernels::HWY_NAMESPACE {

inline void product(const Product& product, Range rows, Range columns, float* workspace) {
  if (product.weights.encoding != Encoding::int8) {
    if (is_thin(product, rows)) return thin_product(product, rows, columns);
    if (suits_dot_products(product, rows)) return transposed_product(product, rows, columns);
    if (is_narrow(product, rows, columns)) return narrow_product(product, rows, workspace);
  }
  const Index depth = product.depth();
  const Index padded_columns = round_up(columns.size(), kPanelWidth);

  // With few rows, memory bandwidth is the limit, and favours long stretches of each row of weights. Many rows make the
  // partial sums the larger traffic, which deep blocks avoid.
  const Index shallowest = rows.size() <= 32 ? kBlockSize / 512 : rows.size() <= 96 ? 128 : 384;
  const Index deepest = std::clamp(kBlockSize / padded_columns, shallowest, kMaxBlockDepth);
  const Index block_depth = even_part(depth, deepest, kTermsPerTurn);
  const Index block_width = even_part(columns.size(), kBlockSize / block_depth, kPanelWidth);

  // Several blocks go over the same rows, so take only as many as stay cached, but enough to pay for packing.
  const bool one_block = block_depth >= depth && block_width >= columns.size();
  const Index cached_rows = std::max<Index>(3 * kBlockSize / (product.run_length + block_width), 384);
  const Index band_height = one_block ? rows.size() : even_part(rows.size(), cached_rows, 24);

  const auto block_at = [&](Index term, Index column) {
    return Block{{term, std::min(term + block_depth, depth)}, {column, std::min(column + block_width, columns.end)}};
  };
  for (Index row = rows.begin; row < rows.end; row += band_height) {
    const Range band{row, std::min(row + band_height, rows.end)};
    for (Block block = block_at(0, columns.begin); block.columns.size() > 0;) {
      const Block next =
          block.terms.end < depth ? block_at(block.terms.end, block.columns.begin) : block_at(0, block.columns.end);
      Block wanted = next;
      if (next.columns.size() == 0 && product.continues) {
        wanted.columns.end = std::min(next.columns.begin + block_width, product.columns);
      }
      block.upcoming = {
          product.weights.advanced(wanted.terms.begin * product.weights.row_stride + wanted.columns.begin).data,
          wanted.terms.size(), wanted.columns.size()};
      multiply_block(product, band, block, workspace);
      block = next;
    }
  }
}

}  // namespace weightmap::kernels::HWY_NAMESPACE
