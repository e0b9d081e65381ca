#include "converter/src/frontends/tensorflow/evaluation/result_names.h"

#include <algorithm>

namespace weightmap::converter::lowering::tf {
namespace {

struct NamedResults {
  std::vector<std::string_view> operations;
  std::vector<std::string_view> results;
};

// The operations that have several results. Any other has one, which may be a list.
const std::vector<NamedResults>& named_results() {
  static const std::vector<NamedResults> table = {
      {{"BlockLSTM", "BlockLSTMV2", "LSTMBlockCell"}, {"i", "cs", "f", "o", "ci", "co", "h"}},
      {{"DecodeWav"}, {"audio", "sample_rate"}},
      {{"Eig", "SelfAdjointEigV2"}, {"e", "v"}},
      {{"FractionalAvgPool", "FractionalMaxPool"}, {"output", "row_pooling_sequence", "col_pooling_sequence"}},
      {{"FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"},
       {"y", "batch_mean", "batch_variance", "reserve_space_1", "reserve_space_2", "reserve_space_3"}},
      {{"GRUBlockCell"}, {"r", "u", "c", "h"}},
      {{"ListDiff"}, {"out", "idx"}},
      {{"LogMatrixDeterminant"}, {"sign", "log_abs_determinant"}},
      {{"MaxPoolWithArgmax"}, {"output", "argmax"}},
      {{"Merge", "RefMerge"}, {"output", "value_index"}},
      {{"NonMaxSuppressionV4"}, {"selected_indices", "valid_outputs"}},
      {{"Qr"}, {"q", "r"}},
      {{"RaggedTensorToSparse"}, {"sparse_indices", "sparse_values", "sparse_dense_shape"}},
      {{"SoftmaxCrossEntropyWithLogits", "SparseSoftmaxCrossEntropyWithLogits"}, {"loss", "backprop"}},
      {{"SparseCross", "SparseCrossHashed", "SparseCrossV2"}, {"output_indices", "output_values", "output_shape"}},
      {{"StringNGrams"}, {"ngrams", "ngrams_splits"}},
      {{"StringSplit", "StringSplitV2"}, {"indices", "values", "shape"}},
      {{"Svd"}, {"s", "u", "v"}},
      {{"Switch", "RefSwitch"}, {"output_false", "output_true"}},
      {{"TensorArrayConcat", "TensorArrayConcatV2", "TensorArrayConcatV3"}, {"value", "lengths"}},
      {{"TensorArrayV3"}, {"handle", "flow"}},
      {{"TensorListConcat", "TensorListConcatV2"}, {"tensor", "lengths"}},
      {{"TensorListPopBack"}, {"output_handle", "tensor"}},
      {{"TopK", "TopKV2", "ApproxTopK"}, {"values", "indices"}},
      {{"UnicodeDecode"}, {"row_splits", "char_values"}},
      {{"Unique", "UniqueV2", "UniqueWithCounts", "UniqueWithCountsV2"}, {"y", "idx", "count"}},
  };
  return table;
}

}  // namespace

std::optional<std::size_t> port_of(const GraphNode& node, const Edge& edge) {
  if (edge.result.empty()) return edge.index;
  for (const auto& [operations, results] : named_results()) {
    if (std::ranges::find(operations, node.op) == operations.end()) continue;
    const auto result = std::ranges::find(results, edge.result);
    if (result == results.end() || edge.index != 0) return std::nullopt;
    return result - results.begin();
  }
  return edge.index;
}

}  // namespace weightmap::converter::lowering::tf
